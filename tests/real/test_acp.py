"""The real `acpx` client, and the editor's tests again under the protocol's published schema."""

import json
import shlex
import subprocess
import time
from functools import cache

import pytest
from jsonschema import Draft202012Validator

from tests.e2e.test_acp import *  # noqa: F403
from tests.e2e.test_acp import WRITE, last_sent
from tests.real.servers.acpx import acpx_command, published_schema
from tests.support.editor import check
from tests.support.relay import Reply


@cache
def published_validator(name):
    definitions = published_schema(stable=name != "ForkSessionResponse")["$defs"]
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": definitions})


@pytest.fixture(autouse=True)
def published(monkeypatch):
    monkeypatch.setattr("tests.support.editor.validator", published_validator)


@pytest.fixture
def acpx(ama):
    def run(*args):
        """Returns the exit code, and the messages that went either way."""
        agent = shlex.join(map(str, ama.argv("--mode", "acp")))
        command = [*acpx_command(), "--cwd", ama.cwd, "--agent", agent, "--format", "json", *args]
        done = subprocess.run(
            command, env=ama.env, capture_output=True, stdin=subprocess.DEVNULL, timeout=120
        )
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        return done.returncode, [line for line in lines if "jsonrpc" in line]

    return run


def methods(messages):
    """Those that were called. What ama sent is checked on the way."""
    asked = {}
    for message in messages:
        method = message.get("method")
        if method in ("session/update", "session/request_permission"):
            check(message, {})
        elif method:
            asked[message["id"]] = method
        elif "outcome" not in message.get("result", {}):
            check(message, asked)
    return {message.get("method") for message in messages}


@pytest.mark.parametrize(("flag", "code"), [("--approve-all", 0), ("--deny-all", 5)])
def test_acpx_runs_a_task_with_an_approval(acpx, relay, ama, flag, code):
    relay.script(Reply(calls=[WRITE]), Reply("Done."))
    exit_code, messages = acpx(flag, "exec", "make a file")
    assert exit_code == code
    assert "session/request_permission" in methods(messages)
    assert (ama.cwd / "made.txt").exists() == (code == 0)


def test_acpx_reloads_a_session_in_a_new_process(acpx, relay, ama):
    assert acpx("sessions", "new")[0] == 0
    try:
        for text in ("first words", "second words"):
            exit_code, messages = acpx("--ttl", "1", "prompt", text)
            assert exit_code == 0
            assert methods(messages) & {"session/load", "session/resume"}
            wait_until_closed(ama)
    finally:
        acpx("sessions", "close")
    assert "first words" in last_sent(relay)
    assert len(ama.sessions()) == 1


def wait_until_closed(ama):
    """acpx's background process outlives ama a little, and refuses prompts meanwhile."""
    deadline = time.monotonic() + 30
    while [*ama.data_dir.glob("sessions/*/*.lock"), *ama.home.glob(".acpx/queues/*.lock")]:
        assert time.monotonic() < deadline
        time.sleep(0.1)
