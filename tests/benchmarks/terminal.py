"""The terminal's costs: time to the prompt, CPU while idle, and CPU for a long reply.

python -m tests.benchmarks.terminal     (Linux: CPU time is read from /proc)
"""

import statistics
import tempfile
import time
from pathlib import Path

from tests.support.command import Ama
from tests.support.live import relay_config
from tests.support.relay import Relay, Reply
from tests.support.terminal import ENTER, PseudoTerminal

PROMPT, STATUS_BAR, END = "Ask anything", "ctx ", "FINIS"
IDLE_S = 10
SHAPES = {
    "mixed": (
        "",
        "## Step\n\nSome **bold** words and `code`, enough of them to fill most of a row.\n\n"
        "- one\n- two\n\n```python\ndef total(items):\n    return sum(items)  # cents\n```\n\n",
    ),
    "one code block": ("```python\n", "total = sum(item.price for item in items)  # cents\n"),
    "one paragraph": ("", "Some **bold** words and `code` that never reach a line's end. "),
}


def wait_for(terminal, text):
    """Until the program writes that text, which must have no change of style inside it."""
    wanted, recent, deadline = text.encode(), b"", time.monotonic() + 120
    while wanted not in recent:
        if time.monotonic() > deadline:
            raise TimeoutError(f"{text!r} never came. The terminal got:\n{terminal.text}")
        recent = recent[-len(wanted) :] + terminal.read(1)


def time_to_prompt_s(argv, env, text, cwd=None):
    """From starting any program in a terminal until it has written `text`."""
    began = time.perf_counter()
    with PseudoTerminal(argv, env, cwd, rows=40) as terminal:
        wait_for(terminal, text)
        return time.perf_counter() - began


def cpu_s(terminal):
    threads = Path(f"/proc/{terminal.process.pid}/task").glob("*/schedstat")
    return sum(int(stat.read_text().split()[0]) for stat in threads) / 1e9


def drain(terminal, quiet_s=0.5):
    while terminal.read(quiet_s):
        pass


def turn_cpu_s(terminal, relay, text):
    relay.script(Reply(f"{text}\n\n{END}\n"))
    before = cpu_s(terminal)
    terminal.type("go" + ENTER)
    wait_for(terminal, END)
    drain(terminal)
    return cpu_s(terminal) - before


def warmed_up(ama, relay):
    """After one turn, so that loading modules is not counted as the cost of a reply."""
    terminal = PseudoTerminal(ama.argv(), ama.env, ama.cwd, rows=40)
    wait_for(terminal, STATUS_BAR)
    turn_cpu_s(terminal, relay, SHAPES["mixed"][1] * 100)
    return terminal


def main():
    with tempfile.TemporaryDirectory() as root, Relay() as relay:
        ama = Ama(Path(root))
        ama.configure(**relay_config(relay))
        for name, text in (("prompt", PROMPT), ("status bar", STATUS_BAR)):
            times = [time_to_prompt_s(ama.argv(), ama.env, text, ama.cwd) for _ in range(9)]
            median_ms, best_ms = 1000 * statistics.median(times), 1000 * min(times)
            print(f"time to {name}: median {median_ms:.0f} ms, best {best_ms:.0f} ms")
        with warmed_up(ama, relay) as terminal:
            before = cpu_s(terminal)
            drain(terminal, IDLE_S)
            print(f"idle: {1000 * (cpu_s(terminal) - before):.1f} ms of CPU in {IDLE_S} s")
        for name, (opening, unit) in SHAPES.items():
            with warmed_up(ama, relay) as terminal:
                small, large = (
                    turn_cpu_s(terminal, relay, opening + unit * (size // len(unit)))
                    for size in (20_000, 200_000)
                )
            print(f"{name}: 20 KB {small:.2f} s, 200 KB {large:.2f} s of CPU, {large / small:.1f}x")


if __name__ == "__main__":
    main()
