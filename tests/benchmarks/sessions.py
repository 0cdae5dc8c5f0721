"""Stats over 1,000 sessions beside the first release, a listing of 2,000, and opening 50 MB.

Run with `python -m tests.benchmarks.sessions`. Each figure is a whole process, start included.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from ama.adapters.sessions import layout
from ama.adapters.sessions.codec import to_json_line
from ama.domain.cache.record import Miss
from ama.domain.conversation.messages import Text, ToolCall, ToolResultMessage
from tests.benchmarks.bill.agents import FIRST_RELEASE, export_release
from tests.support.command import Ama
from tests.support.sessions import NOON_MS, chain, header, reply, user

STATS_ROUNDS = 7
OPEN = """
import sys
from ama.container.startup import StartupOptions
from ama.container import Container
Container(StartupOptions()).agent.session_store().open(sys.argv[1])[0].close()
"""


def conversation(entries, chance):
    """Replies and 1 kB tool results in turn, with a pause of up to 50 minutes every sixth."""
    yield user("Fix the failing test.")
    at_s, size = 0, 8000
    for turn in range(entries // 2):
        gap_s = chance.randint(60, 3000) if turn % 6 == 5 else chance.randint(2, 40)
        at_s, size = at_s + gap_s, size + 1200
        miss = Miss(size - 1200, "idle", gap_s * 1000, size * 3.45e-6) if gap_s > 300 else None
        read = 0 if miss else size - 1200
        said = reply(at_s, read=read, write=size - read, miss=miss, after_pause=turn % 6 == 5)
        call = ToolCall(f"call_{turn}", "read", {"path": "src/shop/cart.py"})
        yield replace(said, content=(Text("Let me look at the cart. " * 6), call))
        yield ToolResultMessage(call.id, "read", (Text("    total += item.price\n" * 42),))


def write_sessions(root, numbers, entries):
    bodies = [chain(*conversation(entries, random.Random(n)))[:entries] for n in range(5)]
    bodies = [b"".join(map(to_json_line, body)) for body in bodies]
    for number in numbers:
        start = header(f"s{number}", f"/srv/project{number % 20}", NOON_MS + number)
        path = root / layout.folder_name(start.cwd) / layout.file_name(start)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Ids of its own, or it would count as a fork.
        body = bodies[number % 5].replace(b'd":"0000', b'd":"%04x' % number)
        path.write_bytes(to_json_line(start) + body)
    return path


def run_once(ama, argv, env=None):
    """Seconds, seconds of CPU and peak megabytes."""
    started, env = time.perf_counter(), ama.env | (env or {})
    child = subprocess.Popen(argv, cwd=ama.cwd, env=env, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    assert status == 0, argv
    peak_mb = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - started, used.ru_utime + used.ru_stime, peak_mb


def report(label, runs):
    """Print the median run, and return its seconds."""
    median = sorted(runs)[len(runs) // 2]
    print("{:<44}{:6.2f} s{:6.2f} s CPU{:6.0f} MB".format(label, *median))
    return median[0]


def measure(label, ama, argv):
    report(label, [run_once(ama, argv) for _ in range(3)])


def compare_stats(label, ama, release):
    """The three take turns, so that a busy moment slows them alike."""
    argv, rounds = ama.argv("stats"), []
    for _ in range(1 + STATS_ROUNDS):
        (ama.data_dir / "stats-cache.jsonl").unlink(missing_ok=True)
        old = run_once(ama, argv, {"PYTHONPATH": str(release)})
        rounds.append((run_once(ama, argv), run_once(ama, argv), old))
    # The first round also compiles the modules.
    labels = (label, "the same, run again", f"the same, by {FIRST_RELEASE}")
    first_s, again_s, old_s = map(report, labels, zip(*rounds[1:], strict=True))
    print(f"beside {FIRST_RELEASE}: {first_s / old_s:.2f}×, and {again_s / old_s:.3f}× run again")


def write_large_session(root):
    start = header("large")
    path = root / layout.file_name(start)
    with path.open("wb") as file:
        file.write(to_json_line(start))
        body = b"".join(map(to_json_line, chain(*conversation(200, random.Random(0)))))
        for number in range(50_000_000 // len(body) + 1):
            file.write(body.replace(b'd":"0000', b'd":"%04x' % number))
    return path


def main():
    with tempfile.TemporaryDirectory() as scratch:
        ama = Ama(Path(scratch))
        root = ama.data_dir / "sessions"
        size_mb = write_sessions(root, range(1000), 200).stat().st_size / 1e3
        release = Path(scratch, "release")
        export_release(release)
        compare_stats(f"stats, 1,000 x 200 entries, {size_mb:.0f} MB", ama, release)
        write_sessions(root, range(1000, 2000), 200)
        measure("sessions list, 2,000 x 200 entries", ama, ama.argv("sessions", "list", "--all"))
        large = write_large_session(Path(scratch))
        measure("open a session of 50 MB", ama, [sys.executable, "-c", OPEN, large])
        measure("sessions show --cache, 50 MB", ama, ama.argv("sessions", "show", large, "--cache"))
        measure("sessions show --json, 50 MB", ama, ama.argv("sessions", "show", large, "--json"))


if __name__ == "__main__":
    main()
