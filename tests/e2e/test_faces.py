"""The same scenarios through every face, judged by what the relay and the disk then hold."""

import asyncio
import inspect
import json
from contextlib import AsyncExitStack

import pytest

from ama.application.runtime import Runtime
from ama.application.session.inbox import Prompt
from ama.application.session.options import SessionOptions
from ama.application.session.session import Session
from ama.common.invocation import Invocation
from tests.contract.tools.test_bash import Lifeline
from tests.support import mcp_server
from tests.support.faces import DRIVERS, Refused
from tests.support.relay import MESSAGES, Call, Relay, Reply

SONNET, OPUS = "claude-sonnet-5-5", "claude-opus-5-5"
METHODS = {
    name
    for owner in (Runtime, Session)
    for name, member in vars(owner).items()
    if inspect.isfunction(member) and not name.startswith("_")
}
# How a face holds a session and checks on it, which its user does not ask for.
PLUMBING = {
    *("begin", "close", "subscribe", "announce", "adopt", "copy", "idle", "set_approver"),
    *("require_idle", "require_model", "usable_model", "can_summarize", "load_images"),
    *("stats", "cache_fingerprint", "spent", "expect_answer", "ask_person"),
}
# They act on a run that is under way, so each face's own tests have them.
DURING_A_RUN = {"start", "send", "enqueue", "interrupt", "abort", "abort_retry", "clear_queue"}
# The RPC protocol names these. Elsewhere they are set in the config or at the start.
RPC_ONLY = {"set_active_tools", "set_auto_compaction", "set_auto_retry", "set_queue_mode"}
VERBS = METHODS - PLUMBING - DURING_A_RUN - RPC_ONLY


@pytest.fixture
def relay(ama):
    with Relay() as running:
        row = {"api": MESSAGES, "baseUrl": running.base_url(MESSAGES)}
        ama.configure(
            defaultModel=f"relay/{SONNET}",
            permission={"mode": "full-auto"},
            compaction={"keepRecentTokens": 1},
            providers={"relay": {**row, "apiKey": running.key}, "locked": row},
        )
        yield running
    assert running.rejections == []


@pytest.fixture(params=DRIVERS)
async def face(request, ama, relay):
    async with DRIVERS[request.param].open(ama) as driver:
        yield driver


def last_sent(relay):
    return json.dumps(relay.requests[-1].body)


@pytest.mark.parametrize("name", DRIVERS)
def test_every_face_has_every_verb(name):
    assert sorted(verb for verb in VERBS if not hasattr(DRIVERS[name], verb)) == []


async def test_switching_sessions_keeps_the_preferences(face, relay):
    await face.prompt("first words")
    configured = await face.state()
    first = configured.pop("id")
    await face.resume(first)
    await face.set_warming("off")
    await face.set_permission_mode("auto-edit")
    chosen = {"warming": "off", "mode": "auto-edit"}
    assert await face.state() == {"id": first, **chosen}
    if isinstance(face, DRIVERS["acp"]):  # An editor opens a second conversation beside the first.
        chosen = configured

    await face.new()
    await face.prompt("second words")
    second = await face.state()
    assert second.items() >= chosen.items()
    assert "first words" not in last_sent(relay)

    with pytest.raises(Refused, match="There is no session 'nowhere'"):
        await face.resume("nowhere")
    await face.resume(first)
    await face.fork()
    await face.prompt("third words")
    copy = await face.state()
    assert copy.items() >= chosen.items()
    assert copy["id"] not in (first, second["id"])
    assert "first words" in last_sent(relay)
    assert "second words" not in last_sent(relay)


async def test_a_switch_of_model_is_priced_first_and_needs_a_key(face, relay):
    await face.prompt("many words " * 20_000)
    with pytest.raises(Refused, match="There is no key"):
        await face.set_model(f"locked/{OPUS}")
    cost = await face.price_switch(f"relay/{OPUS}")
    await face.prompt("still here")
    assert relay.requests[-1].body["model"] == SONNET

    await face.set_model(f"relay/{OPUS}")
    await face.set_thinking("low")
    await face.prompt("moved")
    assert relay.requests[-1].body["model"] == OPUS
    assert '"low"' in last_sent(relay)
    assert cost > 0.1


async def test_the_context_says_what_the_prompts_cost_a_turn(face, relay):
    await face.prompt("word" * 50_000)
    cached_usd = 50_000 * relay.behaviour.prices.cache_read / 1e6
    assert await face.context_usage() == pytest.approx(cached_usd, rel=0.03)


async def test_going_back_and_compacting(face, relay, ama):
    with pytest.raises(Refused, match="no turn to undo"):
        await face.undo()
    await face.prompt("alpha")
    await face.prompt("beta")
    work = [Call("write", {"path": "made.txt", "content": "x"}), Call("bash", {"command": "true"})]
    relay.script(Reply(calls=work), Reply("Done."))
    await face.prompt("gamma")
    assert "made.txt" in await face.plan_undo()
    assert (ama.cwd / "made.txt").exists()
    assert "made.txt" in await face.diff()
    assert await face.undo() == "gamma"
    assert "made.txt" not in await face.diff()
    assert not (ama.cwd / "made.txt").exists()

    assert await face.go_to("beta") == "beta"
    await face.prompt("delta " * 500)
    await face.rename("Greek letters")
    for text in (last_sent(relay), await face.export()):
        assert [w for w in ("alpha", "beta", "gamma", "delta") if w in text] == ["alpha", "delta"]
    assert "Greek letters" in ama.sessions()[0].read_text()

    await face.prompt("epsilon")
    relay.script(Reply(f"## Goal\nThe gist.\n\n## Progress\n{'Letters were named. ' * 5}"))
    await face.compact()
    await face.prompt("zeta")
    assert "The gist." in last_sent(relay)
    assert "alpha" not in last_sent(relay)


async def test_shell_commands_and_reloading(face, relay, ama):
    (ama.cwd / "key.txt").write_text(relay.key)
    shown = await face.run_shell("echo shared-$((6*7)); cat key.txt", tell_model=True)
    assert "shared-42" in shown
    assert "private-42" in await face.run_shell("echo private-$((6*7))", tell_model=False)

    (prompts := ama.config_dir / "prompts").mkdir(exist_ok=True)
    (prompts / "greet.md").write_text("Greet $1 warmly.")
    await face.reload()
    await face.prompt("/greet everyone")
    sent = last_sent(relay)
    assert "Greet everyone warmly." in sent
    assert "shared-42" in sent
    assert "private" not in sent
    assert relay.key not in shown + sent


async def test_jobs_are_listed_stopped_reported_and_end_with_the_session(face, relay, ama):
    line = Lifeline(ama.cwd)
    gated = "until [ -e go ]; do sleep 0.02; done; exit 3"
    relay.script(Reply(calls=[Call("bash", {"command": gated})]), Reply("Moved."))
    await face.move_to_background("build it")
    servers = ("sleep 60", "exec 3>line; printf x >&3; sleep 60")
    starts = [Call("bash", {"command": each, "background": True}) for each in servers]
    relay.script(Reply(calls=starts), Reply("Started."))
    await face.prompt("serve it")
    assert await face.jobs() == ["running"] * 3

    with pytest.raises(Refused, match="job"):
        await face.stop_job(9)
    await face.stop_job(2)
    (ama.cwd / "go").touch()
    while await face.jobs() != ["exited", "stopped", "running"]:
        await asyncio.sleep(0.01)
    await face.prompt("and now?")
    await face.prompt("and now?")
    assert last_sent(relay).count(f"Job 1 (`{gated}`) exited with 3") == 1
    assert "Job 2 (`sleep 60`) was stopped by the user" in last_sent(relay)

    await line.is_held()
    await face.new()
    assert await line.is_let_go()
    assert await face.jobs() == []


async def test_a_plan_is_approved_into_a_mode_and_the_prefix_holds(face, relay, ama):
    await face.prompt("many words " * 2000)
    await face.set_permission_mode("plan")
    assert await face.proposed_plan() is None
    with pytest.raises(Refused, match="There is no plan"):
        await face.approve_plan("auto-edit")

    relay.script(Reply("1. Write made.txt"))
    await face.prompt("make a file")
    assert "Plan mode is on" in last_sent(relay)
    assert "1. Write made.txt" in await face.proposed_plan()

    write = Call("write", {"path": "made.txt", "content": "x"})
    relay.script(Reply(calls=[write]), Reply("Done."))
    await face.approve_plan("auto-edit")
    assert (ama.cwd / "made.txt").exists()
    assert (await face.state())["mode"] == "auto-edit"
    assert last_sent(relay).count("Plan mode is") == 2
    first = relay.requests[0].body
    for request in relay.requests[1:]:
        assert (request.body["system"], request.body["tools"]) == (first["system"], first["tools"])


async def test_the_terminal_asks_about_a_plan_by_itself(ama, relay):
    async with DRIVERS["terminal"].open(ama) as terminal, asyncio.timeout(10):
        await terminal.set_permission_mode("plan")
        await terminal.type("make a file", "Yes, in default")
        while len(relay.requests) < 2:
            await asyncio.sleep(0.01)
    assert "The plan is approved" in last_sent(relay)


def test_print_mode_prints_the_plan_and_succeeds_after_a_refused_edit(ama, relay):
    write = Call("write", {"path": "made.txt", "content": "x"})
    relay.script(Reply(calls=[write]), Reply("1. Write made.txt"))
    done = ama.here("-p", "--no-stdin", "--permission-mode", "plan", "make a file")
    assert (done.returncode, done.stdout) == (0, "1. Write made.txt\n")
    assert not (ama.cwd / "made.txt").exists()

    ama.here("-p", "--no-stdin", "-c", "go ahead")
    assert "Plan mode is off" in last_sent(relay)


def test_print_mode_does_the_same_by_its_flags(ama, relay):
    def run(*flags):
        return ama.here("-p", "--no-stdin", "--output-format", "json", *flags)

    first = json.loads(run("first words").stdout)["sessionId"]
    copy = run("--fork", first, "second words")
    assert json.loads(copy.stdout)["sessionId"] != first
    assert "first words" in last_sent(relay)
    assert "There is no key" in run("-r", first, "--model", f"locked/{OPUS}", "hi").stderr


async def test_the_terminal_shows_no_hit_rate_before_a_sessions_first_request(ama, relay):
    async with DRIVERS["terminal"].open(ama) as terminal:
        await terminal.prompt("many words " * 2000)
        assert "of the last request" in await terminal.type("/cache")
        await terminal.new()
        assert "no request in this session" in await terminal.type("/cache")


async def test_one_process_holds_a_runtime_in_each_of_two_folders(ama, relay):
    invocation = Invocation(ama.launch(), SessionOptions())
    async with invocation.container() as container, AsyncExitStack() as cleanup:
        runtimes = {}
        for name in ("apples", "pears"):
            (folder := ama.cwd / name).mkdir()
            (folder / "AGENTS.md").write_text(f"We sell {name}.")
            runtime = await invocation.open_runtime(container.for_folder(str(folder)))
            runtimes[name] = await cleanup.enter_async_context(runtime)
            await runtime.begin()
        for name, runtime in runtimes.items():
            await runtime.new()
            assert (await runtime.session.run_shell("pwd")).output.endswith(name)
            await runtime.session.prompt(Prompt("hi"))
            assert [each for each in runtimes if f"We sell {each}" in last_sent(relay)] == [name]


@pytest.mark.parametrize("name", DRIVERS)
async def test_mcp_servers_show_their_state_and_can_be_restarted(name, ama, relay):
    servers = {"absent": {"command": "no-such-program"}, "here": mcp_server.config()}
    (ama.config_dir / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    async with DRIVERS[name].open(ama) as face:
        assert await face.mcp_servers() == ["idle", "idle"]
        with pytest.raises(Refused, match="Use absent, here"):
            await face.restart_mcp_server("other")
        for server in servers:
            await face.restart_mcp_server(server)
        assert await face.mcp_servers() == ["failed", "ready"]
        await face.new()
        # Each conversation of an editor has servers of its own.
        expected = ["idle", "idle"] if name == "acp" else ["failed", "ready"]
        assert await face.mcp_servers() == expected
