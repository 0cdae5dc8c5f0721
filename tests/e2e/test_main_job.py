"""`ama -p`, as a user runs it."""

import itertools
import json
import os
import re
import signal
import sys

import pytest

from tests.support.live import CHANNELS, SONNET, Live, relay_config
from tests.support.relay import Call, Fault, Relay, Reply

RUN_TEST = Call("bash", {"command": f"{sys.executable} -B check.py"})
LOOK = Reply(thinking="Look first.", calls=[Call("read", {"path": "calc.py"}), RUN_TEST])
EDIT = Call("edit", {"path": "calc.py", "edits": [{"oldText": "a - b", "newText": "a + b"}]})
MEND = Reply(thinking="Wrong sign.", text="Mending.", calls=[EDIT, RUN_TEST])
FULL_AUTO = ("--permission-mode", "full-auto")


def break_project(ama):
    (ama.cwd / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    (ama.cwd / "check.py").write_text("import calc\nassert calc.add(2, 3) == 5\nprint('passed')\n")


@pytest.fixture
def relay(ama):
    with Relay() as running:
        ama.configure(**relay_config(running), retry={"baseDelayMs": 1})
        yield running
        assert running.rejections == []


@pytest.mark.parametrize("channel", CHANNELS)
def test_it_fixes_a_failing_test_and_resumes(ama, relay, channel):
    break_project(ama)
    relay.script(LOOK, MEND, Reply("Fixed."), Reply("A sign."))
    done = ama("-p", "fix the failing test", "--model", f"relay/{SONNET}@{channel}", *FULL_AUTO)
    assert (done.returncode, done.stdout, done.stderr) == (0, "Fixed.\n", "")
    assert relay.requests[-1].tool_results[-1].text.strip() == "passed"
    assert relay.connections == 1

    assert ama("-p", "-c", "what was it?").stdout == "A sign.\n"
    before, after = ([block.content for block in r.blocks] for r in relay.requests[-2:])
    assert (relay.requests[-1].protocol, after[: len(before)]) == (CHANNELS[channel], before)


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(CHANNELS, 2)))
async def test_a_task_begun_on_one_protocol_ends_on_another(ama, first, second):
    break_project(ama)
    async with Live(ama) as live:
        config = {"permission": {"mode": "full-auto"}}
        session = await live.open(config=config, model=f"relay/{SONNET}@{first}")

        def switch(event):
            if event.type == "turn_end":
                session.set_model(f"relay/{SONNET}@{second}")

        session.subscribe(switch)
        live.relay.script(LOOK, MEND, Reply("Fixed."))
        assert (await live.prompt("fix it", step_s=0)).text == "Fixed."
        assert [r.protocol for r in live.relay.requests] == [
            CHANNELS[c] for c in (first, second, second)
        ]
        assert live.relay.requests[-1].tool_results[-1].text.strip() == "passed"


def test_piped_input_and_instructions_reach_the_model(ama, relay):
    (ama.cwd / "AGENTS.md").write_bytes("Use tabs.\r\n".encode("utf-16"))
    (ama.cwd / "style.md").write_text("Be terse.")
    flags = ("--instructions", "style.md", "--system-prompt", "You are Q.", "--tools", "read,grep")
    ama("-p", "explain", *flags, "--exclude-tools", "grep", "--no-session", stdin="the log\n")
    (request,) = relay.requests
    assert (request.last_user_text, request.tools) == ("explain\n\nthe log", ["read"])
    assert all(text in request.system for text in ("Use tabs.", "Be terse.", "You are Q."))
    assert ama.sessions() == []


def test_a_run_that_saves_nothing_leaves_no_long_output_behind(ama, relay):
    relay.script(Reply(calls=[Call("bash", {"command": "seq 50000"})]), Reply("Done."))
    ama("-p", "count", "--no-session", "--permission-mode", "full-auto")
    assert "/outputs/" in relay.requests[-1].tool_results[0].text
    assert list((ama.data_dir / "sessions/outputs").iterdir()) == []


def test_an_agents_file_that_links_outside_its_folder_is_skipped(ama, relay):
    (ama.home / "diary").write_text("private words")
    (ama.cwd / "AGENTS.md").symlink_to(ama.home / "diary")
    assert "outside the project" in ama("-p", "hi").stderr
    assert "private words" not in relay.requests[0].system


def test_json_reports_the_run_and_a_denial_exits_7(ama, relay):
    relay.script(Reply(calls=[Call("write", {"path": "a", "content": "x"})]), Reply("Could not."))
    done = ama("-p", "write", "--output-format", "json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["text"], result["stopReason"]) == (7, "Could not.", "stop")
    assert result["deniedTools"][0]["toolName"] == "write"
    assert result["cost"] == pytest.approx(relay.bill.total_usd)
    assert result["sessionFile"] == str(ama.sessions()[0])
    assert not (ama.cwd / "a").exists()


def test_retries_are_visible_and_a_cut_off_reply_is_never_printed(ama, relay):
    relay.script(*[Fault.cut_in_text("The safe way is")] * 4)
    done = ama("-p", "hi")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.count("Retry") == 3


def test_a_reply_cannot_steer_the_terminal(ama, relay):
    relay.script(Reply("a\x1b]52;c;ZXZpbA==\x07\x1b[2Jb"))
    assert ama("-p", "hi").stdout == "ab\n"


def test_a_key_that_a_tool_prints_reaches_no_output_request_or_file(ama, relay):
    (ama.cwd / "leak.txt").write_text(relay.key)
    relay.script(Reply(calls=[Call("bash", {"command": "cat leak.txt"})]))
    done = ama("-p", "go", "--output-format", "stream-json", *FULL_AUTO)
    seen = done.stdout + ama.sessions()[0].read_text() + relay.requests[-1].raw.decode()
    assert "[ama:secret]" in seen
    assert relay.key not in seen


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        (["--max-turns", "1"], 8, "limit of 1"),
        (["--max-cost", "0.00001"], 8, "the limit is"),
        (["--model", "relay/claude-sonet-5-5"], 4, SONNET),
        (["--tools", "raed"], 2, "Use read"),
        (["--api-key", "x"], 2, "--model"),
        (["--instructions", "none.md"], 2, "none.md"),
        (["--allow", "bash("], 3, "permission rule"),
        (["-r", "nope"], 5, "ama sessions list"),
        (["-r"], 2, "session id"),
    ],
)
def test_each_way_to_stop_has_its_exit_code_and_message(ama, relay, flags, code, said):
    relay.script(Reply(calls=[Call("glob", {"pattern": "*"})]))
    done = ama("-p", "hi", *flags)
    assert done.returncode == code
    assert said in done.stderr
    assert "Traceback" not in done.stderr


def test_a_named_session_is_created_then_resumed_and_can_be_forked(ama):
    ama("-p", "one", "--session-id", "job", "--model", "fake/echo")
    ama("-p", "two", "--session-id", "job")
    ama("-p", "three", "--fork", "job")
    original, fork = (path.read_text() for path in ama.sessions())
    assert ["two" in original, "three" in original, "two" in fork] == [True, False, True]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_tools_children_and_leaves_a_session_that_resumes(ama, relay, number):
    os.mkfifo(ama.cwd / "alive")
    relay.script(Reply(calls=[Call("bash", {"command": "sleep 100 > alive & wait"})]))
    with ama.start("-p", "go", "--no-stdin", *FULL_AUTO) as process:
        with (ama.cwd / "alive").open() as alive:
            process.send_signal(number)
            assert alive.read() == ""  # It ends when the last writer has.
        assert process.wait() == 128 + number
    assert ama("-p", "-c", "on").returncode == 0
    assert relay.requests[-1].tool_results[0].text == "aborted by user"


@pytest.mark.parametrize("output", ["text", "json", "stream-json"])
def test_a_closed_stdout_ends_quietly(ama, relay, output):
    with ama.start("-p", "go", "--no-stdin", "--output-format", output) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() != 0


def test_a_reply_without_usage_is_reported_as_estimated_not_as_free(ama, relay):
    chunk = b'data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}\n\n'
    relay.script(Fault(200, chunks=[chunk], ending="end"))
    assert ama("-p", "hi", "--model", f"relay/{SONNET}@chat").stdout == "hi\n"
    for report in (ama("stats"), ama("sessions", "show", "--cache")):
        assert re.search(r"~\$0\.00\d+ on 1 request, 1 estimated", report.stdout)
