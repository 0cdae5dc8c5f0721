"""`ama --mode rpc` as a host meets it. RpcHost checks every line against `ama rpc-schema`."""

import base64
import io
import json
import os
import random
import select
import signal
import time

import pytest
from jsonschema import Draft202012Validator, ValidationError
from PIL import Image

from ama.rpc.commands import METHODS
from tests.support.relay import Relay
from tests.support.replies import calling
from tests.support.rpc import RpcHost, check_output

HANG = {"delayMs": 600_000}
LONG = bool(os.environ.get("AMA_TEST_LONG"))


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_the_first_prompt_goes_in_the_documented_order(ama):
    with RpcHost(ama, "--thinking", "off") as host:
        host.write('{"id":7,"type":"prompt","message":"a\u2028b"}'.encode())
        assert host.finish() == 0
    user = ["message_start", "entry_appended", "message_end"]
    assert [line["type"] for line in host.lines] == [
        *["hello", "session_start", *["entry_appended"] * 3],
        *["before_agent_start", "agent_start", "turn_start", "response", "entry_appended", *user],
        *["message_start", *["message_update"] * 3, "entry_appended", "message_end"],
        *["turn_end", "agent_end", "agent_before_settle", "agent_settled"],
    ]
    assert host.lines[0]["capabilities"] == ["approvals", "images", "hooks"]
    assert host.seen("response") == [
        {
            "type": "response",
            "command": "prompt",
            "success": True,
            "data": {"disposition": "started"},
        }
    ]
    assert host.seen("turn_end")[0]["message"]["content"][0]["text"] == "a\u2028b"


def test_settings_and_listings(ama):
    (skill := ama.config_dir / "skills" / "tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidy up.\n---\nDo so.")
    (ama.config_dir / "prompts").mkdir()
    (ama.config_dir / "prompts" / "greet.md").write_text("Hello $1")
    with RpcHost(ama, "--no-session", env={"OPENAI_API_KEY": "sk-" + "x" * 20}) as host:
        state = host.data("get_state")
        assert (state["sessionFile"], state["sessionName"], state["messageCount"]) == (
            None,
            None,
            0,
        )
        assert host.data("get_last_assistant_text") == {"text": None}
        assert host.data("get_entries") == {"entries": [], "leafId": None}
        assert host.data("get_tree") == {"tree": []}
        assert host.data("get_session_stats")["sessionFile"] is None
        assert host.data("abort") == {}
        assert host.data("abort_retry") == {"aborted": False}
        names = [(c["name"], c["source"]) for c in host.data("get_commands")["commands"]]
        assert names == [("init", "template"), ("greet", "template"), ("skill:tidy", "skill")]
        assert host.data("get_skills")["skills"][0]["location"] == str(skill / "SKILL.md")
        host.run("/greet you")
        assert host.data("get_last_assistant_text") == {"text": "Hello you"}

        models = host.data("get_available_models")["models"]
        keys = {m["provider"]: (m["hasKey"], m["keySource"]) for m in models}
        assert [keys[name] for name in ("openai", "anthropic", "fake")] == [
            (True, "env"),
            (False, "none"),
            (True, "none"),
        ]
        assert host.ask("set_model", provider="no", modelId="such")["code"] == "model_not_found"
        thinker = {"provider": "fake", "id": "reasoning"}
        assert host.data("set_model", provider="fake", modelId="reasoning") == {"model": thinker}
        assert "high" in host.data("get_available_thinking_levels")["levels"]
        for command, params in {
            "set_thinking_level": {"level": "high"},
            "set_steering_mode": {"mode": "all"},
            "set_follow_up_mode": {"mode": "all"},
            "set_auto_compaction": {"enabled": False},
            "set_auto_retry": {"enabled": False},
            "set_permission_mode": {"mode": "plan"},
            "set_active_tools": {"names": ["read", "ls"]},
            "set_session_name": {"name": "Tour"},
        }.items():
            assert host.data(command, **params) == params
        assert host.data("get_state")["sessionName"] == "Tour"

        assert host.data("new_session", parentSession="unused")["sessionId"] != state["sessionId"]
        kept = {"model": thinker, "thinkingLevel": "high", "permissionMode": "plan"}
        kept |= {"steeringMode": "all", "followUpMode": "all", "messageCount": 0}
        kept |= {"autoCompaction": False, "autoRetry": False}
        assert host.data("get_state").items() >= kept.items()
        assert {t["name"] for t in host.data("get_tools")["tools"] if t["active"]} == {"read", "ls"}
        assert host.ask("get_todos")["code"] == "not_implemented"
        assert host.data("set_permission_mode", mode="auto-edit") == {"mode": "auto-edit"}
    assert ama.sessions() == []


def test_queues_interrupts_and_retries(ama):
    ama.script(HANG, HANG, {"text": "B"}, {"text": "C"}, {"error": {"kind": "server"}})
    with RpcHost(ama) as host:
        host.data("prompt", message="one", images=None, streamingBehavior=None, interrupt=None)
        for command in ("prompt", "new_session", "compact"):
            assert host.ask(command, message="x")["code"] == "busy"
        assert host.data("steer", message="s") == {"disposition": "queued"}
        host.data("prompt", message="f", streamingBehavior="followUp")
        host.data("abort")
        state = host.data("get_state")
        assert (state["isStreaming"], state["pendingMessageCount"]) == (False, 2)
        assert host.data("clear_queue") == {"steering": ["s"], "followUp": ["f"]}

        assert host.data("follow_up", message="two") == {"disposition": "started"}
        host.data("steer", message="steered")
        host.data("follow_up", message="later")
        host.run("now", interrupt=True)
        messages = host.data("get_messages")["messages"]
        asked = [
            (m["content"][0]["text"], m.get("origin")) for m in messages if m["role"] == "user"
        ]
        assert asked[2:] == [("steered", "steer"), ("now", "interrupt"), ("later", "followUp")]
        notes = [m["customType"] for m in messages if m["role"] == "custom"]
        assert notes == ["ama.situation", "ama.aborted", "ama.aborted"]

        host.data("prompt", message="fails")
        host.until("auto_retry_start")
        assert host.data("get_state")["isRetrying"]
        assert host.data("abort_retry") == {"aborted": True}
        assert "server" in host.until("agent_settled")["warning"]
        assert host.seen("notification")[-1]["level"] == "error"


def test_forking_switching_and_compacting(ama):
    ama.configure(compaction={"keepRecentTokens": 1})
    ama.script({"text": "A" * 4000}, {"text": "B"}, {"text": "## Goal\nTour."})
    with RpcHost(ama) as host:
        host.run("one")
        host.run("two")
        first = host.data("get_state")
        points = host.data("get_fork_messages")["messages"]
        assert [point["text"] for point in points] == ["one", "two"]
        assert len(host.data("get_entries", since=points[1]["entryId"])["entries"]) == 1
        assert len(host.data("get_entries", since="unknown")["entries"]) == 8

        assert host.data("compact", customInstructions="Brief.")["summary"].startswith("## Goal")
        assert host.data("get_messages")["messages"][1]["role"] == "compactionSummary"

        assert host.ask("fork", entryId="unknown")["code"] == "invalid_arguments"
        forked = host.data("fork", entryId=points[1]["entryId"])
        assert host.data("get_entries")["leafId"] == points[1]["entryId"]
        assert host.ask("switch_session", sessionPath="none")["code"] == "session_not_found"
        assert host.data("get_state")["sessionId"] == forked["sessionId"]
        for _ in range(2):
            back = host.data("switch_session", sessionPath=first["sessionFile"])
            assert back["sessionId"] == first["sessionId"]
        reasons = [line["reason"] for line in host.seen("session_start")]
        assert reasons == ["startup", "fork", "resume", "resume"]
        assert host.data("get_session_stats")["userMessages"] == 2

        # Sent together, they still act in order.
        host.write(b'{"type":"new_session"}\n{"type":"prompt","message":"fresh"}\n')
        host.until("agent_settled")
        assert host.data("get_session_stats")["userMessages"] == 1


def test_the_tree_has_branches_and_labels_and_may_be_very_deep(ama):
    def write(name, *entries):
        at = {"timestamp": "2026-01-01T00:00:00.000Z"}
        header = {"type": "session", "version": 1, "id": name, "cwd": str(ama.cwd)}
        (ama.cwd / name).write_text("".join(json.dumps(e | at) + "\n" for e in (header, *entries)))
        return str(ama.cwd / name)

    def note(own, parent):
        return {"type": "session_info", "id": own, "parentId": parent}

    label = {"type": "label", "id": "l", "parentId": "a", "targetId": "b", "label": "x]}"}
    summary = {"type": "branch_summary", "id": "s", "parentId": "l", "fromId": "b", "summary": "S"}
    bushy = write("bushy.jsonl", note("a", None), note("b", "a"), label, summary)
    deep = write("deep.jsonl", *(note(str(n + 1), str(n) if n else None) for n in range(5000)))
    with RpcHost(ama) as host:
        host.data("switch_session", sessionPath=bushy)
        (root,) = host.data("get_tree")["tree"]
        below = [(n["entry"]["id"], n.get("label"), len(n["children"])) for n in root["children"]]
        assert below == [("b", "x]}", 0), ("l", None, 1)]
        assert host.data("get_messages")["messages"] == [
            {"role": "branchSummary", "summary": "S", "fromId": "b"}
        ]
        host.data("switch_session", sessionPath=deep)
        host.send("get_tree")
        line = host.process.stdout.readline()
    assert line.count(b'"children":[{') == 4999
    assert line.endswith(b'"children":[' + b"]}" * 5001 + b"}\n")


def test_approvals(ama):
    writes = [calling("write", {"path": name, "content": "x"}) for name in "abccdef"]
    ama.script(*(step for write in writes[:5] for step in (write, {"text": "ok"})), *writes[5:])
    with RpcHost(ama) as host:

        def asked():
            host.data("prompt", message="go")
            return host.until("permission_request")["requestId"]

        def answer(request_id, decision):
            return host.data("permission_response", requestId=request_id, decision=decision)

        host.run("nobody to ask")
        assert host.seen("tool_execution_end")[-1]["denied"]
        host.data("set_client_capabilities", capabilities=["approvals"])
        assert answer(declined := asked(), "deny") == {"accepted": True}
        host.until("agent_settled")
        assert answer(declined, "allow") == {"accepted": False}
        answer(asked(), "allow_session")
        host.until("agent_settled")
        host.run("remembered")
        assert answer("approval-3", "allow") == {"accepted": False}
        host.run("answered early")
        asked()
        host.data("abort")
        host.data("new_session")
        assert asked() == "approval-5"
        assert answer("approval-1", "allow") == {"accepted": False}
        assert host.finish() == 0
    decisions = [line["decision"] for line in host.seen("permission_resolved")]
    assert decisions == ["deny", "allow_session", "allow", "deny", "deny"]
    assert host.seen("permission_request")[0]["timeoutMs"] == 600_000
    assert sorted(path.name for path in ama.cwd.iterdir()) == ["c", "d"]


def test_an_unanswered_approval_times_out_and_a_killed_hook_has_a_null_code(ama):
    ama.configure()
    hook = {"type": "command", "command": "sleep 5", "timeoutMs": 20}
    hooks = {"version": 1, "hooks": {"Stop": [{"hooks": [hook]}]}}
    (ama.config_dir / "hooks.json").write_text(json.dumps(hooks))
    ama.script(calling("write", {"path": "a", "content": "x"}))
    with RpcHost(ama, env={"AMA_APPROVAL_TIMEOUT_MS": "20"}) as host:
        host.data("set_client_capabilities", capabilities=["approvals"])
        host.run("go")
    assert host.seen("permission_resolved")[0]["decision"] == "deny"
    assert host.seen("hook_executed")[0]["exitCode"] is None


def test_bad_input_gets_an_answer_and_the_server_goes_on(ama):
    picture = io.BytesIO()
    Image.new("RGB", (9000, 2)).save(picture, "PNG")
    wide = {"type": "image", "data": base64.b64encode(picture.getvalue()).decode()}
    with RpcHost(ama) as host:
        for line in (b"{", b'{"id":"1"}', b"\xff", b"[" * 500, b"x" * ((64 << 20) + 1)):
            host.write(line + b"\n")
            failure = host.until("response")
            assert (failure["command"], failure["success"], "id" in failure) == ("parse", 0, 0)
        assert "64 MB" in failure["error"]
        for command, params, cause in [
            ("get_stat", {}, "Did you mean get_state?"),
            ("_session", {}, "no command"),
            ("prompt", {}, "message"),
            ("prompt", {"message": " "}, "empty"),
            ("set_auto_retry", {"enabled": "yes"}, "enabled"),
            ("set_active_tools", {"names": ["reed"]}, "read"),
            ("prompt", {"message": "x", "images": [{"data": "a"}]}, "images.0.data"),
            ("prompt", {"message": "x", "images": [{"data": "AAAA"}]}, "PNG"),
        ]:
            failure = host.ask(command, **params)
            assert (failure["code"], cause in failure["error"]) == ("invalid_arguments", True)
        host.run("look", images=[wide | {"mimeType": "image/jpeg"}])
        sent = host.seen("message_end")[0]["message"]["content"][1]
        assert Image.open(io.BytesIO(base64.b64decode(sent["data"]))).width <= 8000

        keyless = host.ask("set_model", provider="anthropic", modelId="claude-sonnet-5-5")
        assert keyless["code"] == "key_missing"


def test_every_fuzzed_line_gets_one_typed_answer(ama):
    chance = random.Random(7)
    texts = ["", "hi", "all", "steer", "high", "plan", "allow", "fake", "echo", "\0", "\ud83d", "."]
    values = [*texts, *texts, "x" * 5000, None, True, False, -1, 1e308, [], ["read"], [{}], {}]
    keys = "message images streamingBehavior interrupt mode provider modelId channel level enabled"
    keys += " sessionPath entryId since name capabilities requestId decision names id"

    def line():
        params = {key: chance.choice(values) for key in keys.split() if chance.random() < 0.6}
        data = bytearray(json.dumps({"type": chance.choice([*METHODS]), **params}).encode())
        if chance.random() < 0.2:
            data[chance.randrange(len(data))] = chance.randrange(11, 256)
        return data + b"\n"

    count = 20_000 if LONG else 600
    with ama.start("--mode", "rpc", "--model", "fake/echo") as process:
        output, log = process.communicate(b"".join(line() for _ in range(count)))
    responses = [r for r in map(json.loads, output.split(b"\n")[:-1]) if r["type"] == "response"]
    assert (process.returncode, log, len(responses)) == (0, b"", count)
    assert not {r.get("code") for r in responses} & {"internal_error", "io_error"}


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_host_that_stops_reading_holds_the_server_back_but_not_a_signal(ama, number, code):
    with RpcHost(ama) as host:
        host.run("x" * 100_000)
        os.set_blocking(fd := host.process.stdin.fileno(), False)
        written = 0
        while select.select([], [fd], [], 0.3)[1]:
            written += os.write(fd, b'{"type":"get_entries"}\n' * 100)
            assert written < 1 << 20
        host.process.send_signal(number)
        assert host.process.wait(20) == code


@pytest.mark.parametrize("ending", ["host dies", "signal"])
def test_no_child_outlives_the_server_and_the_session_resumes(ama, ending):
    ama.script(calling("bash", {"command": "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600"}))
    with RpcHost(ama, "--permission-mode", "full-auto") as host:
        host.data("prompt", message="go")
        eventually((ama.cwd / "pid").exists)
        if ending == "signal":
            host.process.terminate()
            host.until("agent_settled")
        else:
            host.process.stdin.close()
            host.process.stdout.close()
        assert host.process.wait(20) == (143 if ending == "signal" else 141)
        assert host.process.stderr.read() == b""
    assert not is_running(int((ama.cwd / "pid").read_text()))
    ama.script({"text": "Back."})
    assert ama.here("-c", "-p", "again", "--no-stdin").stdout == "Back.\n"


def test_a_failed_start_uses_the_exit_codes_of_the_command_line(ama):
    done = ama("--mode", "rpc", "--model", "no/such")
    assert (done.returncode, done.stdout) == (4, "")


def test_a_host_may_start_before_its_user_has_a_key(ama):
    with Relay(models=[]) as relay:
        row = {"baseUrl": relay.base_url()}
        ama.configure(
            providers={"ollama": row, "lmstudio": row, "mine": row | {"models": [{"id": "m"}]}}
        )
        with RpcHost(ama, "--max-cost", "1", model=None) as host:
            host.data("new_session")
            assert "model" not in host.data("get_state")
            assert host.data("get_available_thinking_levels") == {"levels": ["off"]}
            assert host.data("get_session_stats")["userMessages"] == 0
            for command in ("prompt", "steer", "compact"):
                assert host.ask(command, message="x")["code"] == "no_model"

            def has_key():
                models = host.data("get_available_models")["models"]
                return next(m["hasKey"] for m in models if m["provider"] == "mine")

            assert not has_key()
            (ama.config_dir / "auth.json").write_text('{"providers": {"mine": {"apiKey": "k"}}}')
            assert has_key()
            host.data("set_model", provider="fake", modelId="echo")
            assert "warning" not in host.run("hi")
            assert host.seen("entry_appended")[0]["entry"]["modelId"] == "echo"


def test_the_schema_is_valid_and_can_refuse(ama):
    schema = json.loads(ama.here("rpc-schema").stdout)
    Draft202012Validator.check_schema(schema)
    published = Draft202012Validator(schema)
    assert published.is_valid({"type": "fork", "entryId": "a"})
    assert not published.is_valid({"type": "fork", "entryId": 1})
    with pytest.raises(ValidationError):
        check_output({"type": "agent_end", "stopReason": "stop"})


SLOW_TO_STOP = """
import asyncio, os

host_api = 1

async def linger() -> None:
    try:
        await asyncio.sleep(600)
    finally:
        while not os.path.exists("let-go"):
            await asyncio.sleep(0.01)

def create(api):
    api.add_tool(linger)
"""


def test_a_slow_abort_holds_up_only_the_commands_that_start_work(ama):
    ama.configure()
    ama.script(calling("linger"), {"text": "Next."})
    (ama.cwd / "host.py").write_text(SLOW_TO_STOP)
    with RpcHost(ama, "--host", "host.py", "--permission-mode", "full-auto") as host:
        host.data("prompt", message="go")
        host.until("tool_execution_start")
        host.send("abort")
        assert host.data("get_state")["isStreaming"]
        host.send("prompt", message="next")
        (ama.cwd / "let-go").touch()
        assert host.finish() == 0
    answers = [(line["command"], line["success"]) for line in host.seen("response")]
    assert answers[1:] == [("get_state", True), ("abort", True), ("prompt", True)]


def test_nobody_is_asked_to_approve_a_write_that_is_bound_to_fail(ama):
    ama.configure()
    ama.script(calling("write", {"path": "unread", "content": "new"}), {"text": "ok"})
    (ama.cwd / "unread").write_text("old")
    with RpcHost(ama, env={"AMA_APPROVAL_TIMEOUT_MS": "1"}) as host:
        host.data("set_client_capabilities", capabilities=["approvals"])
        host.run("go")
    (ended,) = host.seen("tool_execution_end")
    assert ended["result"]["content"][0]["text"] == "Read unread before changing it."
    assert (host.seen("permission_request"), ended.get("denied")) == ([], None)
