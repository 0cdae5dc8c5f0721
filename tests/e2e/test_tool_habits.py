"""Calls as other agents spell them, through a whole session with the real tools."""

import json
import os

import pytest

from ama.domain.conversation.messages import text_of
from ama.domain.errors import AmaError
from ama.sdk.client import Client
from tests.support.relay import CHAT, Call, Relay, Reply

PATCH = """*** Begin Patch
*** Update File: a.py
@@
-one
+1
*** Add File: new/b.py
+b
*** Update File: run.sh
*** Move to: go.sh
*** Delete File: old.txt
*** End Patch"""
AGENT = {"coding_agent": True, "builtin_tools": True}
FILES = {"a.py": "one\ntwo\nthree\n", "run.sh": "true\n", "old.txt": "old\n"}


@pytest.fixture
def relay():
    with Relay() as running:
        yield running
    assert running.rejections == []


@pytest.fixture(autouse=True)
def project(ama):
    for name, text in FILES.items():
        (ama.cwd / name).write_text(text)
    (ama.cwd / "run.sh").chmod(0o755)


def files(ama):
    found = (path for path in ama.cwd.rglob("*") if path.is_file())
    return {path.relative_to(ama.cwd).as_posix(): path.read_text() for path in found}


def client_of(ama, relay, model="claude-sonnet-5-5", **permission):
    row = {"api": CHAT, "baseUrl": relay.base_url(CHAT), "apiKey": relay.key}
    config = {
        "defaultModel": f"relay/{model}",
        "providers": {"relay": row},
        "permission": {"mode": "full-auto", **permission},
    }
    return Client(config=config, env=ama.env, cwd=ama.cwd)


async def call(session, relay, name, arguments):
    """The call as faces are told it, and its result."""
    events = []
    stop = session.subscribe(events.append)
    relay.script(Reply(calls=[Call(name, arguments)]), Reply("ok"))
    await session.prompt("go")
    stop()
    start, end = (e for e in events if e.type in ("tool_execution_start", "tool_execution_end"))
    return (start.tool_name, start.args), text_of(end.result.content)


def log_hooks(ama, **matchers):
    log = ama.home / "hooks.log"
    run = [{"type": "command", "command": f"cat >> {log}; echo >> {log}"}]
    hooks = {event: [{"matcher": matcher, "hooks": run}] for event, matcher in matchers.items()}
    ama.config_dir.mkdir(exist_ok=True)
    (ama.config_dir / "hooks.json").write_text(json.dumps({"version": 1, "hooks": hooks}))
    return lambda: [json.loads(line) for line in log.read_text().split("\n") if line]


async def test_a_foreign_call_is_shown_judged_and_hooked_as_our_own(ama, relay):
    seen = log_hooks(ama, PreToolUse="Bash")
    async with (
        client_of(ama, relay, deny=["bash(rm *)"]) as client,
        client.session(**AGENT) as session,
    ):
        shown, result = await call(session, relay, "shell", {"command": ["bash", "-lc", "rm a.py"]})
    assert shown == ("bash", {"command": "rm a.py"})
    assert result.startswith("Denied.")
    assert [each["tool_input"] for each in seen()] == [{"command": "rm a.py"}]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("apply_patch", {"input": PATCH}),
        ("shell", {"command": ["apply_patch", PATCH]}),
        ("bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF\n"}),
    ],
)
async def test_a_patch_is_hooked_file_by_file_and_undone_whole(ama, relay, name, arguments):
    seen = log_hooks(ama, PostToolUse="Edit|Write")
    async with (
        client_of(ama, relay, mode="auto-edit") as client,
        client.session(**AGENT) as session,
    ):
        await call(session, relay, name, arguments)
        assert files(ama) == {"a.py": "1\ntwo\nthree\n", "new/b.py": "b\n", "go.sh": "true\n"}
        assert os.access(ama.cwd / "go.sh", os.X_OK)
        await session.undo()
    assert files(ama) == FILES
    assert os.access(ama.cwd / "run.sh", os.X_OK)
    hooked = [os.path.basename(each["tool_input"]["file_path"]) for each in seen()]
    assert hooked == ["a.py", "b.py", "go.sh", "run.sh", "old.txt"]


@pytest.mark.parametrize("rule", ["write(old.txt)", "edit(go.sh)", "read(run.sh)", "apply_patch"])
async def test_a_rule_against_one_file_stops_the_whole_patch(ama, relay, rule):
    async with (
        client_of(ama, relay, deny=[rule]) as client,
        client.session(**AGENT) as session,
    ):
        _, result = await call(session, relay, "apply_patch", {"input": PATCH})
    assert result.startswith(("Denied.", "Read run.sh before"))
    assert files(ama) == FILES


async def test_a_move_tells_nothing_of_a_file_that_may_not_be_read(ama, relay):
    guess = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n-{}\n*** End Patch"
    options = {**AGENT, "approve": lambda request: True}
    async with (
        client_of(ama, relay, deny=["read(a.py)"]) as client,
        client.session(**options, permission_mode="default") as session,
    ):
        for line in ("one", "wrong"):
            _, result = await call(session, relay, "apply_patch", {"input": guess.format(line)})
            assert result == "Read a.py before changing it.\nNo file was changed."


async def test_a_patch_is_no_way_around_a_tool_that_is_off(ama, relay):
    async with (
        client_of(ama, relay) as client,
        client.session(builtin_tools=["read", "edit"]) as session,
    ):
        _, result = await call(session, relay, "apply_patch", {"input": PATCH})
    assert "switched off" in result
    assert files(ama) == FILES


async def test_gpt_is_offered_the_patch_tool_and_the_list_then_stays(ama, relay):
    relay.script(*[Reply("ok")] * 3)
    async with client_of(ama, relay) as client, client.session(**AGENT) as session:
        for model in ("claude-sonnet-5-5", "gpt-5.5", "claude-sonnet-5-5"):
            session.set_model(f"relay/{model}")
            await session.prompt("go")
    claude, gpt, back = ([t["function"] for t in each.body["tools"]] for each in relay.requests)
    assert [tool["name"] for tool in gpt if tool not in claude] == ["apply_patch"]
    assert back == gpt
    assert len(json.dumps(relay.requests[1].body, separators=(",", ":"))) < 6000


async def test_a_hook_on_apply_patch_sees_every_file(ama, relay):
    seen = log_hooks(ama, PreToolUse="apply_patch")
    async with client_of(ama, relay) as client, client.session(**AGENT) as session:
        await call(session, relay, "apply_patch", {"input": PATCH})
    assert len(seen()) == 5


async def test_a_move_and_its_undo_keep_owners_and_links(ama, relay):
    owner = (1000, 1000) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    link = ama.home / "link"
    link.hardlink_to(ama.cwd / "run.sh")
    os.chown(ama.cwd / "old.txt", *owner)
    patch = PATCH.replace("go.sh", "go.sh\n-true\n+false")
    async with client_of(ama, relay) as client, client.session(**AGENT) as session:
        await call(session, relay, "apply_patch", {"input": patch})
        assert (link.samefile(ama.cwd / "go.sh"), link.read_text()) == (True, "false\n")
        await session.undo()
    assert (link.samefile(ama.cwd / "run.sh"), files(ama)) == (True, FILES)
    restored = (ama.cwd / "old.txt").stat()
    assert (restored.st_uid, restored.st_gid) == owner


@pytest.mark.parametrize(
    "circle",
    [
        [Call("bash", {"command": "true", "background": True})],
        [
            Call(
                "apply_patch", {"input": f"*** Begin Patch\n*** Update File: {each}\n*** End Patch"}
            )
            for each in ("a.py\n one", "old.txt\n old")
        ],
    ],
    ids=["new jobs", "patches that change nothing"],
)
async def test_calls_that_only_seem_new_are_a_loop(ama, relay, circle):
    relay.script(*[Reply(calls=circle)] * 12, Reply("ok"))
    async with client_of(ama, relay) as client, client.session(**AGENT) as session:
        with pytest.raises(AmaError, match="same"):
            await session.prompt("go")
