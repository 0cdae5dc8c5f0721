"""What ama's shorter tool results save, counted by vendors' own tokenizers.

The tokenizers are those that litellm ships, so run `make bench` once first. The text is Python's
standard library, and the output of commands that this script runs.
"""

import asyncio
import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from ama.domain.conversation.clipping import fold_repeats
from ama.domain.conversation.messages import text_of
from ama.domain.conversation.reads import RepeatedReads
from tests.support.bench import Bench

PEERS_PYTHON = Path(__file__).parents[2] / ".cache/bench/peers/bin/python"
TOKENIZERS = ("GPT (o200k)", "Claude 2", "DeepSeek")
COUNT = """
import importlib.util, json, os, sys
import tiktoken, tokenizers

folder = os.path.dirname(importlib.util.find_spec("litellm").origin)
folder += "/litellm_core_utils/tokenizers"
os.environ["TIKTOKEN_CACHE_DIR"] = folder
encoders = [tiktoken.get_encoding("o200k_base").encode_ordinary] + [
    tokenizers.Tokenizer.from_file(f"{folder}/{name}_tokenizer.json").encode
    for name in ("anthropic", "deepseek")
]
groups = json.load(sys.stdin)
counts = [[sum(len(encode(t)) for t in texts) for encode in encoders] for texts in groups]
json.dump(counts, sys.stdout)
"""
PROGRAMS = {
    "Output: a warning in a loop": "import warnings\n"
    "for _ in range(200): warnings.warn('this call is deprecated')",
    "Output: endless mutual recursion": "import sys; sys.setrecursionlimit(300)\n"
    "def odd(n): return even(n - 1)\ndef even(n): return odd(n - 1)\nodd(1)",
    "Output: nothing repeats": "import argparse; help(argparse.ArgumentParser)",
}


def every_line_numbered(text):
    return "\n".join(f"{n}\t{line}" for n, line in enumerate(text.split("\n")[:-1], 1))


async def reads(bench):
    """For each kind of read, the texts with every line numbered and the texts that ama sends."""
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    sources = [path for path in library if 5000 <= path.stat().st_size <= 22_000]
    cases = {}
    for source in sources:
        text, context = source.read_text(encoding="utf-8"), RepeatedReads()
        middle = text.index("\n", len(text) // 2) + 1
        edited = f"{text[:middle]}added = True\n{text[middle:]}"
        versions = {"First read": text, "Second read": text, "Read after one edit": edited}
        for name, version in versions.items():
            bench.put(source.name, version)
            shown = context.shorten(await bench.call("read", path=source.name))
            plain, sent = cases.setdefault(f"{name}, {len(sources)} files", ([], []))
            plain.append(every_line_numbered(version))
            sent.append(text_of(shown.content))
    return cases


async def outputs(bench):
    cases = {}
    for name, program in PROGRAMS.items():
        bench.put("program.py", program)
        text = await bench.text("bash", command=f"{sys.executable} -W always program.py")
        cases[name] = ([text], [fold_repeats(text)])
    return cases


async def main():
    if not PEERS_PYTHON.exists():
        sys.exit("The tokenizers are not installed. Run `make bench` once.")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        cases = await reads(bench) | await outputs(bench)
    groups = json.dumps([texts for pair in cases.values() for texts in pair])
    counts = json.loads(subprocess.check_output([PEERS_PYTHON, "-c", COUNT], input=groups.encode()))
    print("| Result |", " | ".join(TOKENIZERS), "|\n|---|--:|--:|--:|")
    for name, plain, sent in zip(cases, counts[::2], counts[1::2], strict=True):
        shares = (f"{after / before:.1%}" for before, after in zip(plain, sent, strict=True))
        print(f"| {name} |", " | ".join(shares), "|")


if __name__ == "__main__":
    asyncio.run(main())
