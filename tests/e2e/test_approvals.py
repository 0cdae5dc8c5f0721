"""How often ama asks in the default mode, and what an answer can say on each face."""

import json
import subprocess
import sys

import pytest

from ama.application.ports.resources import Approval
from ama.sdk.client import Client
from tests.support.live import SONNET, relay_config
from tests.support.relay import Call, Relay, Reply
from tests.support.replies import calling
from tests.support.rpc import RpcHost
from tests.support.sandbox import GIT_IDENTITY


@pytest.fixture
def relay():
    with Relay() as running:
        yield running


def bash(command, **more):
    return Call("bash", {"command": command, **more})


def edit(old, new):
    return Call("edit", {"path": "cart.py", "edits": [{"oldText": old, "newText": new}]})


async def run(ama, relay, approve, *calls, **options):
    relay.script(*(Reply(calls=[call]) for call in calls))
    config, env = relay_config(relay, SONNET), ama.env | GIT_IDENTITY
    async with Client(config=config, env=env, cwd=ama.cwd) as client:
        return await client.run("Go.", approve=approve, **options)


def shell(ama, command):
    env = ama.env | GIT_IDENTITY
    return subprocess.check_output(command, shell=True, cwd=ama.cwd, env=env, text=True)


async def test_a_fix_a_test_a_server_and_a_commit_ask_three_times(ama, relay):
    (ama.cwd / "cart.py").write_text("def total(a, b):\n    return a - b\n")
    (ama.cwd / "Makefile").write_text(
        f"test:\n\t{sys.executable} -B -c 'import cart; assert cart.total(1, 2) == 3'\n"
        f"serve:\n\t{sys.executable} -u -m http.server -b 127.0.0.1 0\n"
    )
    shell(ama, "git init -q && git add -A && git commit -qm first")
    asked = []

    def approve(request):
        asked.append(" ".join(request.input.get("command", request.tool_name).split()[:2]))
        return Approval("allow_session", request.everyday_rules or request.wider_rules)

    result = await run(
        ama,
        relay,
        approve,
        bash("ls -la && git status && git log --oneline -5"),
        bash("grep -rn total . --include='*.py'"),
        Call("read", {"path": "cart.py"}),
        edit("a - b", "a * b"),
        bash("make test 2>&1 | tail -40"),
        edit("a * b", "a + b"),
        bash("make test -s | tail -5"),
        bash("make serve", background=True, until="Serving HTTP"),
        Call("bash", {"job": 1, "stop": True}),
        bash("git diff"),
        bash("git add -A && git commit -qm 'Add, do not subtract'"),
        bash("git show --stat"),
        builtin_tools=["read", "edit", "bash"],
    )
    assert (asked, result.denied) == (["edit", "make test", "git add"], ())
    assert "Serving HTTP on" in json.dumps(relay.requests[-1].body)
    assert "a + b" in shell(ama, "git show HEAD:cart.py")


async def test_a_question_names_its_sub_task_and_a_no_can_say_what_to_do(ama, relay):
    asked = []

    def approve(request):
        asked.append((request.context.task, request.verdict.cause))
        return Approval("deny", instead="Use the script in tools/.")

    task = Call("task", {"prompt": "Build it.", "description": "Build the site"})
    await run(ama, relay, approve, bash("make"), task, bash("make"), builtin_tools=["bash", "task"])
    assert asked == [(None, "executes"), ("Build the site", "executes")]
    assert "do instead: Use the script in tools/." in json.dumps(relay.requests[1].body)


def test_an_rpc_host_chooses_the_rule_or_says_what_to_do(ama):
    commands = ("touch a", "touch b", "mkdir c")
    ama.script(*(calling("bash", {"command": each}) for each in commands), {"text": "ok"})
    with RpcHost(ama) as host:
        host.data("set_client_capabilities", capabilities=["approvals"])
        host.data("prompt", message="go")
        request = host.until("permission_request")
        assert (request["rules"], request["widerRules"]) == (["bash(touch a)"], ["bash(touch *)"])
        answer = {"requestId": request["requestId"], "decision": "allow_always"}
        assert not host.ask("permission_response", **answer, rules=["bash(sh *)"])["success"]
        host.data("permission_response", **answer, rules=request["widerRules"])
        request_id = host.until("permission_request")["requestId"]
        host.data("permission_response", requestId=request_id, decision="deny", instead="Stop.")
        host.until("agent_settled")
        assert "instead: Stop." in json.dumps(host.seen("tool_execution_end")[-1])
    assert sorted(path.name for path in ama.cwd.iterdir()) == ["a", "b"]
    assert "bash(touch *)" in (ama.config_dir / "permissions.json").read_text()


def test_a_denial_in_print_mode_names_the_command_or_file(ama):
    ama.script(
        calling("bash", {"command": "ls"}),
        calling("bash", {"command": "make \x1b[2K\ninstall"}),
        calling("write", {"path": "a.txt", "content": "x"}),
        {"text": "ok"},
    )
    done = ama.here("-p", "--no-stdin", "--model", "fake/echo", "go")
    first, second = (line for line in done.stderr.splitlines() if "was denied" in line)
    assert all(part in first for part in ("bash was denied: `make ", "install`"))
    assert "\x1b" not in first
    assert f"write was denied: `{ama.cwd / 'a.txt'}`" in second
