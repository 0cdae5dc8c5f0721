"""Time and peak memory of the tools, at a usual size and at ten times that.

Each measurement runs in a process of its own, so that its peak is its own. Search programs are
children of that process, and their memory is not counted.
"""

import asyncio
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.bench import Bench

MB = 1024 * 1024
LINE = "a line of a log, as long as such lines usually are, give or take.\n"
SCALES = (1, 10)


def prepare(bench, scale):
    for name, piece in (("lines", LINE), ("one-line", "x")):
        block = (piece * (MB // len(piece))).encode()
        with bench.put(name).open("wb") as file:
            file.writelines(block for _ in range(100 * scale))
    bench.put("source", "".join(f"value_{n} = {n}\n" for n in range(5000 * scale)))
    bench.put(".gitignore", "*.pyc\nbuild/\n")
    for n in range(10_000 * scale):
        bench.put(f"tree/{n // 100}/{n}.py", LINE * 5)


async def judge(bench, scale):
    command = " && ".join(["make test 2>&1 | tail -5"] * 10 * scale)
    bench.decide("bash", command=command)


async def edit(bench, scale):
    await bench.edit("source", "value_", "value__", replaceAll=True)


def calling(tool, **arguments):
    return lambda bench, scale: bench.call(tool, **arguments)


SEARCHES = {
    "grep 10,000 files": calling("grep", pattern="absent", path="tree"),
    "glob 10,000 files": calling("glob", pattern="tree/**/*.py"),
}
JOBS = {
    "read the head of 100 MB": calling("read", path="lines"),
    "read one line of 100 MB": calling("read", path="one-line"),
    "bash, 100 MB of output": calling("bash", command="cat lines"),
    "edit all of 5,000 lines": edit,
    "judge 20 commands": judge,
    **SEARCHES,
    **{f"{name}, no rg": job for name, job in SEARCHES.items()},
}


async def measure(name, scale, root):
    bench = Bench(root, path="" if name.endswith("no rg") else None)
    bench.wiring.shared.secrets().add("sk-0123456789abcdefghijklmnop")
    await bench.call("ls", path="tree/0")
    started = time.perf_counter()
    await JOBS[name](bench, scale)
    elapsed_ms = (time.perf_counter() - started) * 1000
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{elapsed_ms:7.0f} ms {peak / (MB if sys.platform == 'darwin' else 1024):4.0f} MB")


def main():
    rows = {name: [] for name in JOBS if shutil.which("rg") or name not in SEARCHES}
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as root:
            prepare(Bench(Path(root)), scale)
            for name, cells in rows.items():
                argv = [sys.executable, "-m", __spec__.name, name, str(scale), root]
                cells.append(subprocess.check_output(argv, text=True).rstrip())
    print(f"{'':28}{'usual':>18}{'ten times':>20}")
    for name, cells in rows.items():
        print(f"{name:28}{'  '.join(cells)}")


if __name__ == "__main__":
    if sys.argv[1:]:
        asyncio.run(measure(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])))
    else:
        main()
