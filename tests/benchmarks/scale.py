"""Whole runs of each command and face, at a usual size and at ten times that.

Figures are CPU (children included, so ripgrep too) and peak memory, start-up included. The relay
runs in another process than the one measured. It fails if any run takes over 250 MB.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

from ama.adapters.sessions import layout
from ama.adapters.sessions.codec import to_json_line
from ama.domain.conversation.messages import Text, ToolCall, ToolResultMessage
from tests.benchmarks.sessions import write_sessions
from tests.support.command import Ama
from tests.support.live import CHANNELS, relay_config
from tests.support.relay import Call, Relay, Reply
from tests.support.sessions import chain, header, reply, user

MB = 1_000_000
MEMORY_LIMIT_MB = 250
# A child's peak memory starts at its parent's, so a small process does the spawning.
METER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
peak_mb = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(status, used.ru_utime + used.ru_stime, peak_mb)
"""
SDK = "import sys, ama; ama.run('go', resume=sys.argv[1] or None, save=True)"
PROMPT_LINE = '{"type": "prompt", "message": "go"}\n'


class Bench:
    def __init__(self, root, relay, scale):
        self.ama, self.relay, self.scale = Ama(root), relay, scale
        self._copies = count()
        # The model's window is unknown, so that a long history is sent whole, not compacted.
        models = [{"id": "unlimited", "maxTokens": MB}, *(f"model-{n}" for n in range(500 * scale))]
        priced = {"id": "priced", "cost": {"input": 3, "output": 15, "cacheRead": 0.3}}
        config = relay_config(relay, *models, priced)
        self.ama.configure(**config, permission={"mode": "full-auto"})
        self.session = self._write_session(root / "saved.jsonl", 5 * MB * scale)

    def _write_session(self, path, size):
        chance, items = random.Random(0), [user("Fix the failing test.")]
        for turn in range(size // 5000):
            call = ToolCall(f"call_{turn}", "read", {"path": f"src/{turn}.py"})
            items.append(replace(reply(turn, read=turn), content=(Text("Looking."), call)))
            lines = "".join(f"    total += {chance.random():.12f}\n" for _ in range(140))
            items.append(ToolResultMessage(call.id, "read", (Text(lines),)))
        start = header("large", str(self.ama.cwd))
        path.write_bytes(b"".join(map(to_json_line, (start, *chain(*items)))))
        return path

    def copy_of_session(self):
        folder = self.ama.home / str(next(self._copies))
        folder.mkdir()
        return shutil.copy(self.session, folder / layout.file_name(header("large")))

    def measure(self, argv, stdin="", replies=()):
        self.relay.script(*replies)
        self.relay.evict()
        done = subprocess.run(
            [sys.executable, "-S", "-c", METER, *map(str, argv)],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self.ama.cwd,
            env=self.ama.env,
            check=True,
        )
        status, cpu_s, peak_mb = map(float, done.stdout.split())
        assert (status, self.relay.rejections) == (0, []), done.stderr
        return cpu_s, peak_mb

    def command(self, *args, **more):
        return self.measure(self.ama.argv(*args), **more)

    def tool(self, name, **arguments):
        cost = self.command("-p", "go", replies=[Reply(calls=[Call(name, arguments)])])
        # The relay keeps no content, but a failed call would have left a much shorter prompt.
        before, after = self.relay.requests[-2:]
        assert after.usage.prompt - before.usage.prompt > 100, name
        return cost

    def long_reply(self):
        return [Reply("A sentence of a reply, which goes on for a while.\n\n" * 4000 * self.scale)]


def resumed(channel):
    flags = ("--model", f"relay/unlimited@{channel}")
    return lambda b: b.command("-p", "go", "-r", b.copy_of_session(), *flags)


def asked(command):
    line = json.dumps({"type": command}) + "\n"
    return lambda b: b.command("--mode", "rpc", "-r", b.copy_of_session(), stdin=line)


def listing(b):
    shutil.rmtree(b.ama.data_dir / "sessions", ignore_errors=True)
    write_sessions(b.ama.data_dir / "sessions", range(200 * b.scale), 200)
    return b.command("sessions", "list", "--all")


def searching(tool, **arguments):
    def search(b):
        for folder in range(100 * b.scale):
            place = b.ama.cwd / "tree" / str(folder)
            if not place.exists():
                place.mkdir(parents=True)
                # Fewer matches than the tool's limit, so that it has to search every file.
                marked = 7 if folder % (2 * b.scale) == 0 else None
                for n in range(100):
                    (place / f"{n}.py").write_text("total = 0\n" * 40 + "needle\n" * (n == marked))
        return b.tool(tool, **arguments)

    return search


def reading(b):
    with (b.ama.cwd / "large.log").open("w") as file:
        file.write("a line of a log\n" * 10_000)
        file.truncate(100 * MB * b.scale)
    return b.tool("read", path="large.log")


JOBS = {
    **{f"5 MB session, resumed and sent: `-p` on {name}": resumed(name) for name in CHANNELS},
    "the same: SDK": lambda b: b.measure([sys.executable, "-c", SDK, b.copy_of_session()]),
    "the same: RPC": lambda b: b.command(
        "--mode", "rpc", "-r", b.copy_of_session(), stdin=PROMPT_LINE
    ),
    "the same: plain terminal": lambda b: b.command("-r", b.copy_of_session(), stdin="go\n"),
    "the same: `--fork`": lambda b: b.command("-p", "go", "--fork", b.session),
    "5 MB session: RPC `get_messages`": asked("get_messages"),
    "5 MB session: RPC `get_tree`": asked("get_tree"),
    "5 MB session: `sessions show`": lambda b: b.command("sessions", "show", b.session),
    "200 KB reply: `-p`": lambda b: b.command("-p", "go", replies=b.long_reply()),
    "200 KB reply: RPC": lambda b: b.command(
        "--mode", "rpc", stdin=PROMPT_LINE, replies=b.long_reply()
    ),
    "200 KB reply: SDK": lambda b: b.measure(
        [sys.executable, "-c", SDK, ""], replies=b.long_reply()
    ),
    "3 MB piped prompt": lambda b: b.command("-p", stdin="a log line\n" * 270_000 * b.scale),
    "`grep` over 10,000 files": searching("grep", pattern="needle"),
    "`glob` over 10,000 files": searching("glob", pattern="7.py"),
    "`read` the head of 100 MB": reading,
    "100 MB of `bash` output": lambda b: b.tool(
        "bash", command=f"seq {20 * MB * b.scale} | head -c {100 * MB * b.scale}"
    ),
    "200 sessions: `sessions list`": listing,
    "200 sessions: `stats`": lambda b: b.command("stats"),
    "500 models: `-p`": lambda b: b.command("-p", "go"),
    "500 models: `models list`": lambda b: b.command("models", "list"),
    "500 models: `providers list`": lambda b: b.command("providers", "list"),
    "500 models: `config show`": lambda b: b.command("config", "show"),
    "500 models: `doctor`": lambda b: b.command("doctor"),
}


def compare(jobs, wanted="", *, limit_mb=MEMORY_LIMIT_MB):
    print("| Work | CPU | Ten times the size | Growth | Peak memory there |")
    print("|---|--:|--:|--:|--:|")
    heaviest_mb = 0
    with (
        tempfile.TemporaryDirectory() as one,
        tempfile.TemporaryDirectory() as ten,
        Relay(keep_content=False, cache="none") as relay,
    ):
        benches = Bench(Path(one), relay, 1), Bench(Path(ten), relay, 10)
        for label in (label for label in jobs if wanted in label):
            (usual_s, _), (large_s, peak_mb) = map(jobs[label], benches)
            times = f"{usual_s:.2f} s | {large_s:.2f} s | {large_s / usual_s:.1f}×"
            print(f"| {label} | {times} | {peak_mb:.0f} MB |", flush=True)
            heaviest_mb = max(heaviest_mb, peak_mb)
    return heaviest_mb > limit_mb


if __name__ == "__main__":
    sys.exit(compare(JOBS, *sys.argv[1:]))
