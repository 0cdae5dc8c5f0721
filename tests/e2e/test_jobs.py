"""Background jobs through the real command: in the sandbox, in long waits, and when ama dies."""

import asyncio
import json
import os
import sys

import pytest

from tests.contract.tools.test_bash import Lifeline
from tests.e2e.test_auto_mode import ama, bash, git, relay, run  # noqa: F401
from tests.support.relay import Call, Reply
from tests.support.rpc import RpcHost
from tests.support.sandbox import needs_bubblewrap

# ruff: noqa: F811 (the imported fixtures)

MODES = ["full-auto", pytest.param("auto", marks=needs_bubblewrap)]


def results(relay):
    return [m["content"] for m in relay.requests[-1].body["messages"] if m["role"] == "tool"]


@needs_bubblewrap
def test_a_job_is_confined_and_later_commands_reach_its_server(ama, relay):
    serve = (
        "import socket; s = socket.create_server(('127.0.0.1', 0)); "
        "open('port', 'w').write(str(s.getsockname()[1])); print('up', flush=True); "
        "s.accept()[0].send(b'served')"
    )
    (ama.cwd / "serve.py").write_text(serve)
    denied, done = run(
        ama,
        relay,
        bash(f"{os.path.realpath(sys.executable)} serve.py", background=True, until="up"),
        bash("sh", background=True),
        bash("touch ~/escaped; echo tried", job=2, until="tried"),
        bash("cat </dev/tcp/127.0.0.1/$(cat port)"),
        bash("nohup sleep 30 >log 2>&1 &"),
    )
    assert denied == []
    started, _, typed, connected, left = results(relay)
    assert started.startswith("up\n[Job 1 runs")
    assert "tried" in typed
    assert not (ama.home / "escaped").exists()
    assert connected == "served"
    assert "they were ended" in left
    assert "Job 2 was stopped: sh" in done.stderr


@pytest.mark.parametrize("mode", MODES)
async def test_a_job_ends_and_leaves_nothing_when_ama_is_killed(ama, relay, mode):
    line = Lifeline(ama.cwd)
    temp = ama.home / "temp"
    temp.mkdir()
    ama.env["TMPDIR"] = str(temp)
    git(ama, "git init -q")
    script = "exec 3>line; trap '' TERM; touch AGENTS.md; printf x >&3; sleep 60"
    relay.script(Reply(calls=[bash(script, background=True)]), Reply("Started."))
    with RpcHost(ama, model=None) as host:
        host.data("set_permission_mode", mode=mode)
        host.run("serve")
        await line.is_held()
        host.process.kill()
        assert await line.is_let_go()
    async with asyncio.timeout(20):
        while os.listdir(temp):
            await asyncio.sleep(0.05)
    made = "AGENTS.md.proposed" if mode == "auto" else "AGENTS.md"
    assert sorted(os.listdir(ama.cwd)) == [".git", made, "line"]
    assert not (ama.cwd / ".git/commondir").exists()


def test_waiting_for_a_job_is_no_loop_but_waiting_for_an_ended_one_is(ama, relay, monkeypatch):
    monkeypatch.setattr("ama.adapters.tools.jobs._SHORTEST_REAL_WAIT_S", 0)
    waits = [Call("bash", {"job": 1, "timeoutMs": 1})] * 9
    start, stop = bash("sleep 60", background=True), Call("bash", {"job": 1, "stop": True})
    _, done = run(ama, relay, start, *waits, stop, *waits, mode="full-auto")
    assert json.loads(done.stdout)["limitReached"]["kind"] == "repeats"
    assert results(relay).count("[Job 1 is running.]") == 9
