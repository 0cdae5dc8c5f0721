"""`ama --mode acp`, as an editor sees it. tests/e2e/test_faces.py has the shared scenarios."""

import asyncio
import base64
import io
import json
import os

import pytest
from PIL import Image

from ama.adapters.wire.http import Http
from ama.domain.errors import AmaError
from tests.contract.tools.test_bash import Lifeline
from tests.support import mcp_server
from tests.support.editor import Editor, Failed, check
from tests.support.relay import MESSAGES, Call, Fault, Relay, Reply

MODEL = "relay/claude-sonnet-5-5"
WRITE = Call("write", {"path": "made.txt", "content": "x\n"})
HOLD = Call("bash", {"command": "exec 3>line; printf x >&3; sleep 60"})


def configure(ama, relay, **more):
    row = {"api": MESSAGES, "baseUrl": relay.base_url(MESSAGES), "apiKey": relay.key}
    settings = {"permission": {"mode": "default"}, **more}
    ama.configure(defaultModel=MODEL, providers={"relay": row}, **settings)


@pytest.fixture
def relay(ama):
    with Relay() as running:
        configure(ama, running)
        yield running
    assert running.rejections == []


@pytest.fixture
async def editor(ama, relay):
    async with Editor.open(ama) as opened:
        await opened.start()
        yield opened


def last_sent(relay):
    return json.dumps(relay.requests[-1].body)


def questions(editor):
    asked = (m for m in editor.messages if m.get("method") == "session/request_permission")
    return [each["params"] for each in asked]


def diffs(call):
    found = (each for each in call["content"] if each["type"] == "diff")
    return [(each["path"], each.get("oldText"), each["newText"]) for each in found]


async def test_a_turn_streams_thinking_text_calls_diffs_and_figures(editor, relay, ama):
    (file := ama.cwd / "a.txt").write_text("one\n-- two\n")
    edit = {"path": "a.txt", "edits": [{"oldText": "-- two", "newText": "2"}]}
    relay.script(
        Reply("Looking.", thinking="Read it first.", calls=[Call("read", {"path": "a.txt"})]),
        Reply(calls=[Call("edit", edit)]),
        Reply("The file is changed as you asked."),
    )
    editor.answers = ["Yes"]
    assert await editor.prompt("change it") == "end_turn"

    assert editor.said("agent_thought_chunk") == "Read it first."
    assert editor.said() == "Looking.The file is changed as you asked."
    calls = [(c["title"], c["kind"], c["locations"]) for c in editor.updates("tool_call")]
    place = [{"path": str(file)}]
    assert calls == [("read a.txt", "read", place), ("edit a.txt", "edit", place)]
    change, done = [(str(file), "one\n-- two\n", "one\n2\n")], editor.updates("tool_call_update")
    assert diffs(questions(editor)[0]["toolCall"]) == diffs(done[-1]) == change
    assert [each["status"] for each in done] == ["completed", "in_progress", "completed"]
    usage = editor.updates("usage_update")[-1]
    assert 0 < usage["used"] < usage["size"]
    assert usage["cost"] == {"amount": pytest.approx(relay.bill.total_usd), "currency": "USD"}


async def test_commands_follow_the_response_that_names_the_session(ama, relay):
    (skill := ama.config_dir / "skills" / "tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidy up\n---\nSweep well.")
    async with Editor.open(ama) as editor:
        await editor.start()
        assert "result" in editor.messages[0]
        [listed] = editor.updates("available_commands_update")
        assert {"compact", "skill:tidy"} <= {each["name"] for each in listed["availableCommands"]}
        with pytest.raises(Failed, match="Did you mean /compact"):
            await editor.prompt("/compct")
        assert relay.requests == []
        await editor.prompt("/skill:tidy now")
        assert "Sweep well." in last_sent(relay)


async def test_images_links_and_embedded_files_reach_the_model(editor, relay, ama):
    Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    link = {"type": "resource_link", "name": "a b", "uri": (ama.cwd / "a b.py").as_uri()}
    unsaved = {"type": "resource", "resource": {"uri": "file:///b.py#L1:2", "text": "unsaved"}}
    image = {"type": "image", "mimeType": "image/png", "data": data}
    await editor.prompt("see", link, "and ", unsaved, image)
    sent = last_sent(relay)
    assert f"see @{ama.cwd}/a b.py and @/b.py#L1:2" in sent
    assert "unsaved" in sent
    assert data in sent
    for elsewhere in ("file://server/share/a.py", "file://[broken"):
        await editor.prompt({**link, "uri": elsewhere})
        assert elsewhere in last_sent(relay)
    with pytest.raises(Failed, match="base64"):
        await editor.prompt({**image, "data": "x"})


async def test_a_no_lets_the_model_go_on_and_a_lasting_yes_is_remembered(editor, relay, ama):
    touch = Reply(calls=[Call("bash", {"command": "touch made.txt"})])
    relay.script(touch, Reply("Fine."))
    editor.answers = ["No", "Yes, and bash(touch made.txt) for this session"]
    assert await editor.prompt("go") == "end_turn"
    assert not (ama.cwd / "made.txt").exists()
    assert editor.updates("tool_call_update")[-1]["status"] == "failed"

    relay.script(touch, touch, Reply("Done."))
    await editor.prompt("go")
    assert (ama.cwd / "made.txt").exists()
    assert len(questions(editor)) == 2
    assert len({each["toolCallId"] for each in editor.updates("tool_call")}) == 3


async def test_a_yes_can_cover_all_edits_or_the_everyday_tasks(editor, relay, ama):
    makefile = {"path": "Makefile", "content": "test serve deploy:\n\ttouch $@.done\n"}
    tasks = (Call("bash", {"command": f"make {task}"}) for task in ("test", "serve", "deploy"))
    relay.script(*(Reply(calls=[call]) for call in (WRITE, Call("write", makefile), *tasks)))
    editor.answers = ["Yes, and edit(./**)", "Yes, and bash(make test *), bash(make check)", "No"]
    await editor.prompt("go")
    asked = [each["toolCall"]["title"] for each in questions(editor)]
    assert asked == ["write made.txt", "bash make test", "bash make deploy"]
    assert sorted(path.stem for path in ama.cwd.glob("*.done")) == ["serve", "test"]


@pytest.mark.parametrize(
    "answer",
    [
        {"result": {"outcome": {"outcome": "cancelled"}}},
        {"result": {"outcome": {"outcome": "selected", "optionId": "allow_always"}}},
        {"result": "yes"},
        {"error": {"code": -32601, "message": "Method not found"}},
    ],
)
async def test_only_an_offered_answer_approves_a_call(editor, relay, ama, answer):
    relay.script(Reply(calls=[Call("bash", {"command": "touch made\u202e; git reset --hard"})]))
    turn = asyncio.create_task(editor.prompt("go"))
    question = await editor.asked.get()
    assert [each["kind"] for each in question["params"]["options"]] == ["allow_once", "reject_once"]
    assert r"touch made\u202e;" in question["params"]["toolCall"]["content"][0]["content"]["text"]
    editor.send(id=question["id"], **answer)
    assert await turn == "cancelled"
    assert list(ama.cwd.glob("made*")) == []


async def test_a_cancel_ends_the_tool_or_the_question_and_then_the_turn(editor, relay, ama):
    line, cancel = Lifeline(ama.cwd), {"sessionId": editor.session_id}
    relay.script(Reply(calls=[HOLD]), Reply(calls=[WRITE]))
    editor.answers = ["Yes"]
    for under_way in (line.is_held, editor.asked.get):
        turn = asyncio.create_task(editor.prompt("go"))
        await under_way()
        with pytest.raises(Failed, match="is working"):
            await editor.prompt("meanwhile")
        with pytest.raises(Failed, match="is working"):
            await editor.start("session/load")
        editor.send(method="session/cancel", params=cancel)
        assert await turn == "cancelled"
        assert editor.updates("tool_call_update")[-1]["status"] == "failed"
    assert await line.is_let_go()
    assert await editor.prompt("again") == "end_turn"


async def test_a_limit_and_a_refusal_have_their_stop_reasons(ama, relay):
    configure(ama, relay, limits={"maxTurns": 1})
    async with Editor.open(ama) as editor:
        await editor.start()
        for reply, reason in (
            (Reply("It goes on", stop="max_tokens"), "max_tokens"),
            (Reply("No.", stop="refusal"), "refusal"),
            (Reply(calls=[Call("read", {"path": "none"})]), "max_turn_requests"),
        ):
            relay.script(reply)
            assert await editor.prompt("go") == reason


async def test_sessions_are_listed_loaded_and_resumed_by_another_process(ama, relay):
    relay.script(Reply(thinking="Hm.", calls=[WRITE]), Reply("Done."))
    async with Editor.open(ama) as editor:
        used = (await editor.start())["sessionId"]
        editor.answers = ["Yes"]
        await editor.prompt("make a file")
        unused = (await editor.start())["sessionId"]
        await editor.set_option("thought_level", "low")

    async with Editor.open(ama) as editor:
        for where in ({"cwd": editor.cwd}, {}):
            listed = (await editor.call("session/list", **where))["sessions"]
            assert [(s["sessionId"], s["title"]) for s in listed] == [(used, "make a file")]
        await editor.start("session/load", sessionId=unused)
        await editor.start("session/resume", sessionId=used)
        assert editor.said() == ""
        await editor.start("session/fork")
        assert editor.session_id != used
        await editor.call("session/close", sessionId=used)
        await editor.start("session/load", sessionId=used)
        assert "result" in editor.messages[-1]
        kinds = ("user_message_chunk", "agent_thought_chunk", "agent_message_chunk")
        assert [editor.said(kind) for kind in kinds] == ["make a file", "Hm.", "Done."]
        [end] = editor.updates("tool_call_update")
        assert diffs(end) == [(str(ama.cwd / "made.txt"), None, "x\n")]

    await asyncio.to_thread(ama, "-p", "--no-stdin", "-c", "and now?")
    assert "make a file" in last_sent(relay)


async def test_each_conversation_has_its_own_folder_mode_and_servers(editor, relay, ama):
    first = editor.session_id
    assert (await editor.set_option("mode", "plan"))["mode"] == "plan"
    (other := ama.home / "other").mkdir()
    server = {"name": "mine/1", **mcp_server.config(), "env": [{"name": "A", "value": "b"}]}
    opened = await editor.start(cwd=str(other), mcpServers=[server])
    assert opened["modes"]["currentModeId"] == "default"
    editor.answers = ["Yes", "Yes"]
    relay.script(Reply(calls=[WRITE, Call("mcp", {"call": "mine_1/pid"})]), Reply("Done."))
    await editor.prompt("go")
    assert (other / "made.txt").exists()
    server_pid = int(relay.requests[-1].tool_results[-1].text)
    await editor.prompt("/mcp")
    assert "mine_1  ready" in editor.said()
    await editor.prompt("hi", sessionId=first)
    assert "mine" not in last_sent(relay)
    await editor.call("session/close")
    with pytest.raises(ProcessLookupError):
        os.kill(server_pid, 0)


async def test_an_open_session_that_is_resumed_takes_the_new_servers_and_folder(editor, relay, ama):
    await editor.prompt("first")
    await editor.start(
        "session/resume", mcpServers=[{"name": "mine", **mcp_server.config(), "env": []}]
    )
    await editor.prompt("/mcp")
    assert "mine  not started" in editor.said()
    (other := ama.home / "other").mkdir()
    await editor.start("session/resume", cwd=str(other))
    await editor.prompt("/shell touch here")
    assert (other / "here").exists()


async def test_a_call_that_a_crash_left_without_a_result_is_replayed_as_failed(editor, relay, ama):
    relay.script(Reply(calls=[Call("grep", {"pattern": "x"})]), Reply("Done."))
    await editor.prompt("go")
    await editor.call("session/close")
    [file] = ama.data_dir.rglob("*.jsonl")
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines[: next(n for n, x in enumerate(lines) if "toolResult" in x)]))
    since = len(editor.messages)
    await editor.start("session/load")
    call, end = editor.updates("tool_call", "tool_call_update", since=since)
    assert (call["title"], end["status"]) == ("grep x", "failed")


async def test_a_patch_shows_a_diff_and_a_location_for_each_file(editor, relay, ama):
    (old := ama.cwd / "a.txt").write_text("a\n")
    files = "*** Update File: a.txt\n@@\n-a\n+A\n*** Add File: n.txt\n+n\n"
    patch = f"*** Begin Patch\n{files}*** End Patch"
    relay.script(Reply(calls=[Call("apply_patch", {"input": patch})]), Reply("Done."))
    editor.answers = ["Yes", "Yes"]
    await editor.prompt("go")
    changes = [(str(old), "a\n", "A\n"), (str(ama.cwd / "n.txt"), None, "n\n")]
    end = editor.updates("tool_call_update")[-1]
    asked = [each["toolCall"] for each in questions(editor)]
    assert [diff for call in asked for diff in diffs(call)] == diffs(end) == changes
    assert end["toolCallId"] not in [call["toolCallId"] for call in asked]
    assert end["locations"] == [{"path": path} for path, _, _ in changes]


async def test_a_new_conversation_does_not_inherit_full_auto(editor, relay, ama):
    await editor.set_option("mode", "full-auto")
    assert (await editor.start())["modes"]["currentModeId"] == "default"
    relay.script(Reply(calls=[WRITE]), Reply("Fine."))
    editor.answers = ["No"]
    await editor.prompt("go")
    assert not (ama.cwd / "made.txt").exists()


async def test_the_chat_asks_about_trust_and_only_a_typed_command_grants_it(editor, relay, ama):
    (prompts := ama.cwd / ".ama" / "prompts").mkdir(parents=True)
    (prompts / "greet.md").write_text("Greet.")
    (ama.cwd / ".mcp.json").write_text(json.dumps({"mcpServers": {"ours": mcp_server.config()}}))
    await editor.start()
    assert "are not loaded" in editor.said()
    assert "send /trust" in editor.said()
    await editor.prompt("hi")
    assert questions(editor) == []
    assert "Servers: ours" not in last_sent(relay)

    await editor.prompt("/trust")
    listed = editor.updates("available_commands_update")[-1]["availableCommands"]
    assert "greet" in [each["name"] for each in listed]
    since = len(editor.messages)
    await editor.start()
    await editor.prompt("/greet")
    assert "Servers: ours" in last_sent(relay)
    assert "trust" not in editor.said(since=since)


async def test_a_server_added_or_removed_in_the_chat_counts_from_the_next_conversation(
    editor, relay, ama
):
    async def has_server():
        await editor.prompt("hi")
        return "Servers: mine" in last_sent(relay)

    for mistake in ("add", "add mine", "add mine -e A=b x", "add mine 'x", "remove", "what"):
        with pytest.raises(Failed, match="Type /mcp add NAME"):
            await editor.prompt(f"/mcp {mistake}")
    await editor.prompt("/mcp add mine -- run -y 'a b'")
    saved = json.loads((ama.config_dir / "mcp.json").read_text())
    assert saved == {"mcpServers": {"mine": {"command": "run", "args": ["-y", "a b"]}}}
    assert not await has_server()
    await editor.start()
    await editor.prompt("/mcp remove mine")
    assert await has_server()
    await editor.start()
    assert not await has_server()


async def test_a_request_that_ends_the_input_is_answered(ama):
    async with Editor.open(ama) as editor:
        hello = asyncio.create_task(editor.call("initialize", protocolVersion=1))
        await asyncio.sleep(0)
    assert hello.result()["agentCapabilities"]["loadSession"]


async def test_a_commands_question_and_a_sub_tasks_call_are_asked_in_the_editor(editor, relay, ama):
    task = Call("task", {"description": "Make it", "prompt": "Make a file."})
    relay.script(Reply(calls=[task]), Reply(calls=[WRITE]), Reply("Made."), Reply("Done."))
    editor.answers = ["Yes", "plan"]
    await editor.prompt("go")
    assert (ama.cwd / "made.txt").exists()
    assert "The sub-task" in str(questions(editor)[0]["toolCall"]["content"])

    await editor.prompt("/permission")
    assert editor.updates("current_mode_update")[-1]["currentModeId"] == "plan"
    statuses = {
        each["toolCallId"]: each.get("status") for each in editor.updates("tool_call_update")
    }
    assert list(statuses.values()) == ["completed"] * 3


async def test_a_costly_miss_is_shown(editor, relay):
    for text in ("many words " * 20_000, "more"):
        await editor.prompt(text)
    relay.evict()
    await editor.prompt("again")
    assert "> Cache miss" in editor.said()


async def test_bad_input_gets_an_error_and_the_process_goes_on(editor, relay, ama):
    lines = [b"{oops", b"\xff", b"[1]", b"{}", b'{"id":[],"method":"x"}', b'{"id":0,"error":1}']
    for line in lines:
        editor.send_line(line)
    known, audio = editor.session_id, {"type": "audio", "mimeType": "audio/wav", "data": ""}
    await editor.call("session/close")
    await editor.start()
    relay.script(Fault(400, message=f"The key {relay.key} is odd."))
    for request, code, words in (
        (editor.call("session/delete"), -32601, "not found"),
        (editor.call("session/new"), -32602, "Invalid params"),
        (editor.start(cwd="project"), -32602, "relative"),
        (editor.start(cwd=str(ama.cwd / "gone")), -32602, "no folder"),
        (editor.start("session/load", sessionId="nowhere"), -32002, "no session"),
        (editor.start("session/load", sessionId=known[:-1]), -32002, "whole id"),
        (editor.start("session/fork", sessionId=known[:-1]), -32002, "whole id"),
        (editor.prompt("hi", sessionId=known), -32002, "is open"),
        (editor.prompt(""), -32602, "empty"),
        (editor.prompt(audio), -32602, "audio"),
        (editor.set_option("model", "no/such"), -32602, "no"),
        (editor.set_option("mode", "wild"), -32602, "not a choice"),
        (editor.set_option("colour", "red"), -32602, "no option"),
        (editor.prompt("hi"), -32603, "is odd"),
    ):
        with pytest.raises(Failed, match=words) as failure:
            await request
        assert failure.value.code == code, words
    unnamed = [m["error"]["code"] for m in editor.messages if m.get("id", 0) is None]
    assert unnamed == [-32700] * 2 + [-32600] * 4
    assert relay.key not in json.dumps(editor.messages)
    assert await editor.prompt("half an emoji \ud83d") == "end_turn"


async def test_without_a_key_the_user_is_sent_to_set_up(ama, relay, mocker):
    no_local_server = mocker.patch.object(Http, "request", side_effect=AmaError("Refused."))
    (ama.config_dir / "config.json").write_text("{}")
    async with Editor.open(ama) as editor:
        able = {"auth": {"terminal": True}}
        hello = await editor.call("initialize", protocolVersion=2, clientCapabilities=able)
        assert hello["protocolVersion"] == 1
        assert [(m["type"], m["args"]) for m in hello["authMethods"]] == [
            ("terminal", ["--set-up"])
        ]
        [plain] = (await editor.call("initialize", protocolVersion=1))["authMethods"]
        assert "args" not in plain
        for request in (editor.start(), editor.call("authenticate", methodId=plain["id"])):
            with pytest.raises(Failed, match="ama auth") as failure:
                await request
            assert failure.value.code == -32000

        ama.configure(defaultModel="anthropic/claude-sonnet-5-5")
        with pytest.raises(Failed, match="There is no key") as failure:
            await editor.call("authenticate", methodId=plain["id"])
        assert failure.value.code == -32000

        mocker.stop(no_local_server)
        configure(ama, relay)
        await editor.call("authenticate", methodId=plain["id"])
        await editor.start()
        assert await editor.prompt("hi") == "end_turn"


@pytest.mark.parametrize("pipe", ["stdin", "stdout"])
async def test_when_the_editor_leaves_all_work_ends_and_the_session_resumes(ama, relay, pipe):
    (ama.cwd / "host.py").write_text("def create(api):\n    print('noise', flush=True)\n")
    line = Lifeline(ama.cwd)
    job = Call("bash", {"command": "exec 3>line; sleep 60", "background": True})
    relay.script(Reply(calls=[job, HOLD]))
    flags = ("--mode", "acp", "--host", "host.py", "--permission-mode", "full-auto")
    with ama.start(*flags) as process:

        def send(number, method, **params):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()

        send(1, "session/new", cwd=str(ama.cwd), mcpServers=[])
        check(response := json.loads(process.stdout.readline()), {1: "session/new"})
        session_id = response["result"]["sessionId"]
        send(2, "session/prompt", sessionId=session_id, prompt=[{"type": "text", "text": "serve"}])
        await line.is_held()
        getattr(process, pipe).close()
        assert process.wait(30) == {"stdin": 0, "stdout": 141}[pipe]
        assert process.stderr.read() == b"noise\n"
    assert await line.is_let_go()

    async with Editor.open(ama) as editor:
        await editor.start("session/load", sessionId=session_id)
        assert editor.said("user_message_chunk") == "serve"
        assert await editor.prompt("go on") == "end_turn"


def test_the_set_up_that_an_editor_runs_ends_without_a_conversation(ama, relay):
    done = ama("--mode", "acp", "--set-up", stdin="a prompt\n")
    assert (done.returncode, relay.requests) == (0, [])
