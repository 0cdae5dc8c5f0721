"""What is measured, and the targets."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tests.benchmarks.peers import workloads
from tests.benchmarks.peers.programs import Agent, Library
from tests.benchmarks.peers.streams import CHAT, MESSAGES, PROTOCOLS


class Figure(NamedTuple):
    label: str
    key: str  # In the workload's result. Its last word is the unit.
    must: float | None = None  # As a share of the peer's figure.
    aim: float | None = None
    limit: float | None = None  # In the figure's unit.


class Row(NamedTuple):
    workload: Callable
    figures: list[Figure]
    kind: type = Agent
    protocols: tuple = PROTOCOLS
    brief: bool = False  # Noisy and cheap: warmed up first, and run more often.
    without: tuple = ()


_ONE, _BOTH = (CHAT,), (CHAT, MESSAGES)
QUICK = ("start", "chunk", "batch", "turn")

# The row that reads peak memory from rusage comes first, while this process is still small.
ROWS = {
    "start": Row(
        workloads.start,
        [
            Figure("`ama -p`: start to first request", "ms", 0.55, 0.45),
            Figure("Peak memory of that run", "MB", 0.4, 0.35),
        ],
        brief=True,
    ),
    "version": Row(
        partial(workloads.answer_flag, flag="--version", pattern=r"\d+\.\d+"),
        [Figure("`--version`", "ms", 0.15, 0.1)],
        protocols=_ONE,
        brief=True,
    ),
    "help": Row(
        partial(workloads.answer_flag, flag="--help", pattern="--model"),
        [Figure("`--help`", "ms", 0.5, 0.3)],
        protocols=_ONE,
        brief=True,
    ),
    "prompt": Row(
        workloads.time_to_prompt,
        [Figure("Terminal: start to prompt", "ms", 0.8)],
        protocols=_ONE,
        brief=True,
    ),
    "chunk": Row(
        partial(workloads.text_events, events=20_000),
        [Figure("CLI: CPU per text event, an HTTP chunk each", "µs", 0.55, 0.5)],
    ),
    "lockstep": Row(
        partial(workloads.text_events, events=5000, lockstep=True),
        [Figure("CLI: the same, each chunk read alone", "µs", 1.0, 0.5)],
        protocols=_BOTH,
    ),
    "batch": Row(
        partial(workloads.text_events, events=50_000, events_per_chunk=100),
        [Figure("CLI: the same, 100 events a chunk", "µs", 0.5, 0.3)],
    ),
    "json": Row(
        partial(workloads.text_events, events=20_000, as_json=True),
        [Figure("CLI: CPU per text event printed as JSON, a chunk each", "µs")],
        protocols=_BOTH,
    ),
    "sdk": Row(
        partial(workloads.library_stream, events=3000),
        [
            Figure("SDK: CPU per text event, an HTTP chunk each", "µs", 0.5, 0.35),
            Figure("SDK: import (`ama` loads the rest on first use)", "import ms", limit=20),
            Figure("SDK: start to first request", "ms"),
            Figure("SDK: peak memory after a short reply", "MB"),
        ],
        Library,
    ),
    "sdk-lockstep": Row(
        partial(workloads.library_stream, events=3000, lockstep=True),
        [Figure("SDK: CPU per text event, each chunk read alone", "µs", 0.5, 0.35)],
        Library,
        _BOTH,
        without=("pydantic-ai-slim", "litellm"),
    ),
    "tool": Row(
        workloads.large_tool_call,
        [Figure("CPU for a 200 KB tool call in 20-byte pieces", "ms", 0.65, 0.5)],
    ),
    "turn": Row(
        partial(workloads.long_conversation, may_prune=True),
        [Figure("CPU for a whole turn at 1,000 messages, 800 KB", "ms", 0.3, 0.15)],
    ),
    "unpruned": Row(
        partial(workloads.long_conversation, may_prune=False),
        [Figure("The same with pruning off, so that both send it all", "ms", 0.3, 0.15)],
        protocols=_BOTH,
    ),
    "delay": Row(
        workloads.delta_delay,
        [Figure("Server's write to stdout, worst of 10 deltas", "ms", limit=20)],
    ),
}
