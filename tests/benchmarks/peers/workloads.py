"""Each function gives a contender one piece of work, checks the result, and returns its cost."""

import json
import re

from tests.benchmarks.peers.failure import BenchError, require
from tests.benchmarks.peers.library_client import own_peak_bytes
from tests.benchmarks.peers.streams import MODEL, Call, Reply

SHORT = Reply(words=10)
FEW_EVENTS = 1000
TOOL_CALL_BYTES = 200_000
# Each turn adds a reply and a tool result, so these bounds lie around 1,000 messages.
FIRST_TIMED_TURN, LAST_TURN = 460, 540
NO_PRUNING = {"compaction": {"prune": {"toSaveMoney": False}}}


def start(stage):
    run = _answer(stage, [SHORT])
    # Linux starts a child's peak at its parent's, so a lower one could not be seen.
    require(run.peak_bytes > own_peak_bytes(), "the benchmark's own memory hides the peak")
    return {"ms": run.first_request_s * 1e3, "MB": run.peak_bytes / 1e6}


def answer_flag(stage, flag, pattern):
    run = stage.run([*stage.program.command, flag])
    require(re.search(pattern, run.stdout), f"{flag} printed {run.stdout[:80]!r}")
    return {"ms": run.wall_s * 1e3}


def time_to_prompt(stage):
    # Not at the top: what it loads would raise this process's memory before `start` runs.
    from tests.benchmarks import terminal

    # pi's input line is blank, so the footer that is drawn with it stands in.
    text = terminal.PROMPT if stage.program.name == "ama" else MODEL
    stage.configure()
    try:
        wall_s = terminal.time_to_prompt_s(stage.program.argv(), stage.env, text, stage.cwd)
    except TimeoutError as error:
        raise BenchError(error) from error
    return {"ms": wall_s * 1e3}


def text_events(stage, events, *, as_json=False, **delivery):
    def cpu_s(words):
        reply = Reply(words, **delivery)
        return (
            _json_events(stage, reply) if as_json else _answer(stage, [reply])
        ).cpu_after_start_s

    return {"µs": (cpu_s(FEW_EVENTS + events) - cpu_s(FEW_EVENTS)) / events * 1e6}


def large_tool_call(stage):
    def cpu_s(size):
        content, path = ("x" * 79 + "\n") * (size // 80), stage.cwd / "written.txt"
        call = Call("call_1", "write", json.dumps({"path": path.name, "content": content}))
        path.unlink(missing_ok=True)
        run = _answer(stage, [Reply(1, call), SHORT], *stage.program.write_flags)
        require(path.exists() and path.read_text() == content, "the file was not written")
        return run.cpu_after_start_s

    return {"ms": (cpu_s(80 + TOOL_CALL_BYTES) - cpu_s(80)) * 1e3}


def long_conversation(stage, *, may_prune):
    """The history is grown by real turns, so each agent holds it in its own form."""
    is_ama = stage.program.name == "ama"
    settings = NO_PRUNING if is_ama and not may_prune else {}
    replies = []
    for turn in range(LAST_TURN + 1):
        name = f"file{turn:03}.txt"
        (stage.cwd / name).write_text(f"contents-{turn:03}\n" + ("x" * 99 + "\n") * 11)
        call = Call(f"call_{turn:03}", "read", json.dumps({"path": name}))
        tokens = {"input_tokens": 2400 + 400 * turn, "cached_tokens": turn and 2000 + 400 * turn}
        replies.append(Reply(40, call if turn < LAST_TURN else None, 100, **tokens))
    try:
        record = _answer(stage, replies, **settings).record
    finally:
        for path in stage.cwd.glob("file*.txt"):
            path.unlink()
    calls = len(set(re.findall(rb"file\d+", record.last_body)))
    require(calls == LAST_TURN, f"the last request held {calls} of {LAST_TURN} tool calls")
    first, last = record.requests[FIRST_TIMED_TURN], record.requests[LAST_TURN]
    sent = (first.body_bytes + last.body_bytes) // 2
    if is_ama and may_prune:
        require(sent < 720_000, f"a request had {sent} bytes, so nothing was pruned")
    else:
        require(720_000 < sent < 880_000, f"a request had {sent} bytes, not about 800 KB")
    return {"ms": (last.client_cpu_s - first.client_cpu_s) / (LAST_TURN - FIRST_TIMED_TURN) * 1e3}


def delta_delay(stage):
    reply = Reply(words=10, gap_s=0.03)
    run = _json_events(stage, reply)

    def first_s(timed_pieces, delta):
        return next(at_s for at_s, piece in timed_pieces if delta.encode() in piece)

    delays_s = (first_s(run.reads, d) - first_s(run.record.paced_writes, d) for d in reply.deltas)
    return {"ms": max(delays_s) * 1e3}


def library_stream(stage, events, **delivery):
    replies = [SHORT, Reply(FEW_EVENTS, **delivery), Reply(FEW_EVENTS + events, **delivery)]
    run, report = stage.call_library(replies)
    _, few_s, many_s = report["cpu_s"]
    return {
        "µs": (many_s - few_s) / events * 1e6,
        "import ms": report["import_s"] * 1e3,
        "ms": run.first_request_s * 1e3,
        "MB": report["peak_bytes"][0] / 1e6,
    }


def _answer(stage, replies, *flags, **settings):
    run = stage.converse(replies, *flags, **settings)
    require(run.stdout.strip() == replies[-1].text, f"it printed {run.stdout[:80]!r}")
    return run


def _json_events(stage, reply):
    run = stage.converse([reply], *stage.program.json_flags)
    updates = (
        json.loads(line).get("assistantMessageEvent", {}) for line in run.stdout.splitlines()
    )
    text = "".join(update["delta"] for update in updates if update.get("type") == "text_delta")
    require(text == reply.text, "its deltas do not add up to the reply")
    return run
