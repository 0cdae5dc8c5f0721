"""A server that misbehaves costs one tool error, and never outlives ama."""

import asyncio
import json
import os
import select
import shlex

import pytest

from ama import Aborted, Client
from tests.support.mcp_runs import call, results_of, search
from tests.support.mcp_server import ECHO, config, configure, tool
from tests.support.relay import Call, Reply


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


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        ({"tools/call": {"result": {"content": [{"type": "text", "text": "a\ud83d"}]}}}, "a\ufffd"),
        ({"tools/call": {"result": None}}, "not valid JSON-RPC"),
        ({"tools/call": {"error": "no"}}, "not valid JSON-RPC"),
        ({"tools/list": {"result": {"tools": [{"name": "echo"}]}}}, "inputSchema is missing"),
        ({"tools/list": {"result": {}}}, "tools is missing"),
        ({"initialize": {"error": {"code": 1, "message": "Set A_KEY."}}}, "failed. Set A_KEY."),
        ({"initialize": {"result": {"capabilities": {}}}}, "protocolVersion is missing"),
        ({"initialize": None}, "exited with status 0"),
        ({"server/discover": None}, "hello"),
    ],
)
def test_an_odd_answer_is_used_or_explained_without_a_wait(ama, relay, answers, said):
    configure(ama, t=config(env={"ANSWERS": json.dumps(answers)}))
    assert said in results_of(ama, relay, call("t/echo", text="hello"))[0].text


def test_a_malformed_tool_is_named_and_the_others_work(ama, relay):
    bad = [{"name": "bare"}, tool("list", type="array"), tool("flag", required=True), None]
    (ama.cwd / "tools.json").write_text(json.dumps([*bad, ECHO]))
    configure(ama, t=config("tools.json"))
    calls = (search("repeat"), call("t/echo", text="hello"), call("t/bare"))
    found, echoed, refused = results_of(ama, relay, *calls)
    assert "t/echo: Repeat" in found.text
    assert all(f"t/{name} is left out" in found.text for name in ("bare", "list", "flag", "?"))
    assert echoed.text == "hello"
    assert "t/bare is left out, as it is not valid MCP: inputSchema is missing" in refused.text
    assert "t/bare" in ama.here("mcp", "list").stdout


def test_the_variables_of_editors_are_filled_in(ama, relay):
    place = "${workspaceFolder}${/}a ${workspaceFolderBasename} ${userHome}"
    configure(ama, t=config(env={"PLACE": place}))
    (result,) = results_of(ama, relay, call("t/environ"))
    assert json.loads(result.text)["PLACE"] == f"{ama.cwd / 'a'} {ama.cwd.name} {ama.env['HOME']}"


def test_calls_that_wait_for_one_start_share_its_failure(ama, relay):
    silent = {"command": "sh", "args": ["-c", "echo >>starts; cat >/dev/null"]}
    configure(ama, t={**silent, "startTimeoutMs": 300})
    script = """
async def tried():
    try:
        await mcp(call="t/a")
    except RuntimeError as error:
        print(error)
await asyncio.gather(*[tried() for _ in range(5)])
await tried()"""
    (result,) = results_of(ama, relay, Call("codemode", {"script": script}))
    assert result.text.count("did not answer") == 6
    assert (ama.cwd / "starts").read_text() == "\n\n"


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
        asks=config(env={"TOKEN": "${input:token}"}),
    )
    (found,) = results_of(ama, relay, search("repeat"))
    for part in ("good/echo", "no-such-program", "`startTimeoutMs`", "NOT_SET is not set"):
        assert part in found.text
    assert "does not ask for ${input:" in found.text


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
