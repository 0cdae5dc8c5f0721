"""Hooks, skills, prompts and trust, through `ama -p`."""

import json
import os
import sys

import pytest

from ama.adapters.resources.folders import ResourceFolders
from tests.support.live import relay_config
from tests.support.relay import Call, Relay, Reply

SKILL = "---\nname: ship\ndescription: How to release.\n---\nTag, then push.\n"


@pytest.fixture
def relay(ama):
    with Relay() as running:
        ama.configure(**relay_config(running), permission={"mode": "full-auto"})
        yield running


def put(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))


def hooks(event, command, **group):
    return json.dumps(
        {"version": 1, "hooks": {event: [{"hooks": [{"command": command}], **group}]}}
    )


def test_skills_and_prompts_expand_as_windows_saves_them_and_keep_the_prefix(ama, relay):
    put(ama.config_dir / "prompts/review.md", "Review $1 on ${2:-main}.\r\n", "utf-8-sig")
    ama("-p", "/review a.py")
    put(ama.config_dir / "skills/ship/SKILL.md", SKILL.replace("\n", "\r\n"), "utf-16")
    ama("-p", "-c", "/skill:ship v2")
    first, second = relay.requests
    assert first.last_user_text == "Review a.py on main."
    assert second.system == first.system
    said = second.messages[-1].text
    assert "Tag, then push.\n</skill>\n\nv2" in said
    assert "ship: How to release." in said


def test_a_broken_skill_is_named_and_skipped(ama, relay):
    put(ama.config_dir / "skills/bad/SKILL.md", "No front matter.")
    done = ama("-p", "hi")
    assert done.returncode == 0
    assert "bad/SKILL.md: it needs a front matter" in done.stderr


def test_a_broken_hooks_file_stops_the_run(ama, relay):
    put(ama.config_dir / "hooks.json", hooks("preToolUse", "true"))
    done = ama("-p", "hi")
    assert (done.returncode, relay.requests) == (3, [])
    assert "write 'PreToolUse'" in done.stderr


def test_a_guard_sees_the_call_and_blocks_any_part_of_a_command(ama, relay):
    guard = hooks("PreToolUse", "cat > seen.json; echo no make >&2; exit 2", matcher="bash(make*)")
    put(ama.config_dir / "hooks.json", guard)
    commands = ("echo fine", "touch ran && make")
    relay.script(Reply(calls=[Call("bash", {"command": command}) for command in commands]))
    assert ama("-p", "go").returncode == 7
    assert [r.text.strip() for r in relay.requests[-1].tool_results] == ["fine", "Denied. no make"]
    assert json.loads((ama.cwd / "seen.json").read_text())["toolInput"]["command"] == commands[1]
    assert not (ama.cwd / "ran").exists()


@pytest.mark.parametrize(
    ("flags", "saved", "loads"),
    [
        ((), None, False),
        (("--trust",), None, True),
        ((), True, True),
        (("--no-trust",), True, False),
    ],
)
def test_a_projects_own_hooks_and_skills_need_trust(ama, relay, flags, saved, loads):
    put(ama.cwd / ".ama/hooks.json", hooks("SessionStart", "touch ran"))
    put(ama.cwd / ".ama/skills/ship/SKILL.md", SKILL)
    if saved:
        entries = [{"path": str(ama.cwd.parent), "trusted": saved}]
        put(ama.config_dir / "trust.json", json.dumps({"version": 1, "entries": entries}))
    ama("-p", "hi", *flags)
    assert (ama.cwd / "ran").exists() is loads
    assert ("How to release." in relay.requests[0].system) is loads


def test_answers_given_for_good_are_kept_with_the_users_files(ama):
    from ama.container import Container

    put(ama.cwd / ".ama/prompts/x.md", "x")
    first = Container(ama.launch())
    assert first.project.trust().needs_answer
    first.project.trust().answer(False)
    first.project.trust().answer(True)
    for rules in (["bash(make)"], ["bash(make)", "write"]):
        first.project.grants().add(str(ama.cwd), rules)

    later = Container(ama.launch())
    assert later.project.trust()() is True
    assert later.project.grants().rules(str(ama.cwd)) == ("bash(make)", "write")
    assert later.project.grants().rules(str(ama.home)) == ()
    assert [path.name for path in (ama.cwd / ".ama").iterdir()] == ["prompts"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_among_the_prompts_is_named_and_not_waited_for(tmp_path):
    (tmp_path / "prompts").mkdir()
    os.mkfifo(tmp_path / "prompts" / "pipe.md")
    warnings = []
    folders = ResourceFolders(tmp_path, tmp_path, tmp_path, (), (), (), 1000, warnings.append)
    assert folders.templates(trusted=False) == []
    assert "pipe.md" in warnings[0]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (hooks("BeforeTool", "exit 2"), "BeforeTool"),
        (hooks("PreToolUse", "exit 2", matcher="bsh"), "'bash'"),
        (hooks("PreToolUse", "exit 2", matcher="bash(a*)|bash(b*)"), "several rules"),
    ],
)
def test_a_hook_that_could_never_guard_is_refused(ama, relay, text, named):
    put(ama.config_dir / "hooks.json", text)
    done = ama.here("-p", "--no-stdin", "hi")
    assert (done.returncode, relay.requests) == (3, [])
    assert named in done.stderr


@pytest.mark.parametrize(
    ("permission", "named"),
    [
        ({"deny": ["bsh"]}, "'bash'"),
        ({"deny": ["Run(rm *)"]}, "never match"),
        ({"deny": ["Bash(rm:*), Bash(mv:*)"]}, "several rules"),
        ({"ask": ["bsh"]}, "'bash'"),
        ({"confirm": ["bash"]}, "permission.confirm"),
    ],
)
def test_a_rule_that_could_never_guard_is_refused(ama, relay, permission, named):
    ama.configure(**relay_config(relay), permission=permission)
    done = ama.here("-p", "--no-stdin", "hi")
    assert (done.returncode, relay.requests) == (3, [])
    assert named in done.stderr


@pytest.mark.parametrize(
    ("target", "is_sent"),
    [("CLAUDE.md", True), (".env", False), (".git/config", False), ("private/a.md", False)],
)
def test_instructions_obey_the_guards_of_read(ama, relay, target, is_sent):
    put(ama.cwd / target, "Quoted text.")
    (ama.cwd / "AGENTS.md").symlink_to(target)
    done = ama.here("-p", "--no-stdin", "hi", "--deny", "read(private/**)")
    assert ("Quoted text." in relay.requests[0].system) is is_sent
    assert ("AGENTS.md" in done.stderr) is not is_sent


def test_a_checkout_of_a_file_asks_and_one_of_a_branch_does_not(ama, relay):
    put(ama.cwd / "notes", "")
    commands = ("git checkout notes", "git checkout main")
    relay.script(Reply(calls=[Call("bash", {"command": f"false && {each}"}) for each in commands]))
    ama.here("-p", "--no-stdin", "go")
    assert ["Denied" in r.text for r in relay.requests[-1].tool_results] == [True, False]


def test_a_guard_sees_the_usual_names_whatever_the_model_calls_them(ama, relay):
    script = """import json, os, sys
said = json.load(sys.stdin)
assert said["toolInput"] == said["tool_input"] and said["tool_name"] == "Bash"
command = said["tool_input"].get("command", "")
decision = {"permissionDecision": "deny", "permissionDecisionReason": "No touching."}
print(json.dumps({"hookSpecificOutput": decision}) if "touch" in command else "")
"""
    put(ama.cwd / "guard.py", script)
    guard = f'"{sys.executable}" "$CLAUDE_PROJECT_DIR/guard.py"'
    put(ama.config_dir / "hooks.json", hooks("PreToolUse", guard, matcher="Bash"))
    relay.script(Reply(calls=[Call("bash", {"cmd": "touch ran"})]))
    done = ama.here("-p", "--no-stdin", "go")
    assert not (ama.cwd / "ran").exists()
    assert "bash was denied: `touch ran`. No touching." in done.stderr
