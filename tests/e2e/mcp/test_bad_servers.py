"""A server that misbehaves costs one tool error, and never outlives ama."""

import asyncio
import os
import select
import shlex

import pytest

from ama import Aborted, Client
from tests.support.mcp_runs import call, results_of, search
from tests.support.mcp_server import config, configure
from tests.support.relay import Reply


@pytest.mark.parametrize(
    ("trick", "entry", "cause"),
    [
        ("crash", {}, "exited with status 7. Its log ends:\nout of cheese"),
        ("flood", {}, "over 32 MB"),
        ("ignore", {"timeoutMs": 1000}, "did not answer within 1 s"),
    ],
)
def test_a_failed_server_is_ended_and_started_again(ama, relay, trick, entry, cause):
    configure(ama, t=config(**entry))
    first, failed, second = results_of(ama, relay, call("t/pid"), call(f"t/{trick}"), call("t/pid"))
    assert failed.is_error
    assert cause in failed.text
    assert first.text != second.text
    for result in (first, second):
        with pytest.raises(ProcessLookupError):
            os.kill(int(result.text), 0)


def test_noise_does_not_cost_the_answer(ama, relay):
    configure(ama, t=config())
    assert results_of(ama, relay, call("t/chatter"))[0].text == "done"


def test_servers_that_do_not_start_leave_the_others_usable(ama, relay):
    configure(
        ama,
        good=config(),
        absent={"command": "no-such-program", "direct": True},
        silent={"command": "sleep", "args": ["600"], "startTimeoutMs": 100},
        unset={"command": "${NOT_SET}"},
    )
    (found,) = results_of(ama, relay, search("repeat"))
    for part in ("good/echo", "no-such-program", "`startTimeoutMs`", "NOT_SET is not set"):
        assert part in found.text


async def test_an_abort_cancels_the_call_and_keeps_the_server(ama, relay):
    relay.script(Reply(calls=[call("t/ignore")]), Reply(calls=[call("t/seen")]), Reply("Done."))
    options = {"mcp_servers": {"t": config()}, "permission_mode": "full-auto"}
    async with Client(cwd=ama.cwd, env=ama.env) as client, client.session(**options) as session:
        run = asyncio.create_task(session.prompt("go"))
        while not (ama.cwd / "ignoring").exists():
            await asyncio.sleep(0.01)
        await session.abort()
        with pytest.raises(Aborted):
            await run
        await session.prompt("again")
    assert "notifications/cancelled" in relay.requests[-1].tool_results[-1].text


def test_a_hung_server_and_its_wrapper_die_with_a_killed_ama(ama, relay):
    os.mkfifo(ama.cwd / "line")  # It reaches its end when all that hold it have ended.
    line = os.open(ama.cwd / "line", os.O_RDONLY | os.O_NONBLOCK)
    server = shlex.join([config()["command"], *config()["args"]])
    configure(ama, t={"command": "sh", "args": ["-c", f"exec 3>line; {server}; sleep 600"]})
    relay.script(Reply(calls=[call("t/hang")]))
    with ama.start("-p", "go", "--no-stdin") as process:
        while not (ama.cwd / "hanging").exists() and process.poll() is None:
            assert not select.select([line], [], [], 0.01)[0]
        process.kill()
    assert (ama.cwd / "hanging").exists()
    assert select.select([line], [], [], 10)[0]
    assert os.read(line, 1) == b""
    os.close(line)
