"""Instructions, skills, commands, hooks and rules that were written for other agents."""

import json
import re
import shutil

import pytest

from ama.adapters.resources.hooks import read_hooks
from ama.adapters.resources.markdown import parse_skill
from tests.support.live import Live, relay_config
from tests.support.relay import Call, Relay, Reply
from tests.support.rpc import RpcHost

SUMMARY = Reply(
    "## Goal\nRelease the project.\n\n## Progress\nThe work has begun, and nothing failed."
)
SAVED_AS = [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]


@pytest.fixture
def relay(ama):
    with Relay() as running:
        ama.configure(**relay_config(running))
        yield running


def put(path, text, encoding="utf-8", line_end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.replace("\n", line_end).encode(encoding))


def skill(name, more="", body="Tag, then push."):
    return f"---\nname: {name}\ndescription: Use when: {name} is due\n{more}---\n{body}\n"


def run(ama, *words):
    return ama.here("-p", "--no-stdin", *words)


def step(tool, **arguments):
    return Reply(calls=[Call(tool, arguments)])


def said(request):
    return "\n".join(message.text for message in request.messages)


def calling(tool, **arguments):
    return Reply(calls=[Call(tool, arguments)])


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_each_kind_of_file_loads_as_editors_save_it(ama, relay, saved_as):
    put(ama.home / ".claude/CLAUDE.md", "Be kind.\n@~/mine.md\n", *saved_as)
    put(ama.home / "mine.md", "Use tabs.\n", *saved_as)
    put(ama.cwd / "CLAUDE.md", "See @docs\\style.md, not `@no.md`. Ask @sam.\n", *saved_as)
    put(ama.cwd / "docs/style.md", "Short lines.\n", *saved_as)
    put(
        ama.home / ".agents/skills/ops/pump/SKILL.md",
        skill("pump").replace("pump", "pump # a note", 1),
        *saved_as,
    )
    put(ama.cwd / ".claude/commands/git/fix.md", "---\nmodel: x\n---\nFix $1.\n", *saved_as)
    done = run(ama, "--trust", "/git:fix 12")
    [request] = relay.requests
    for text in ("Be kind.", "Use tabs.", "Short lines.", "- pump: Use when: pump is due"):
        assert request.system.count(text) == 1
    assert request.last_user_text.endswith("Fix 12.")
    [warning] = done.stderr.splitlines()
    assert "Sending" in warning
    assert ".claude/CLAUDE.md" in warning


def test_agents_md_takes_the_place_of_claude_md_and_doctor_says_so(ama, relay):
    for folder, other in ((ama.config_dir, ama.home / ".claude"), (ama.cwd, ama.cwd)):
        put(folder / "AGENTS.md", f"Rules of {folder.name}.")
        put(other / "CLAUDE.md", "Outranked.")
    put(ama.cwd / ".claude/settings.json", '{"permissions": {"deny": ["Bash"]}}')
    put(ama.home / ".claude/skills/ship/SKILL.md", skill("ship"))
    assert run(ama, "hi").stderr == ""
    assert relay.requests[0].system.count("Rules of") == 2
    assert "Outranked." not in relay.requests[0].system
    report = ama.here("doctor").stdout
    assert report.count("CLAUDE.md is not read, as") == 2
    assert "Skills (1): ship" in report
    assert "settings.json is not read" in report


def test_imports_obey_the_guards_of_read_and_bad_ones_are_named(ama, relay):
    outside = ama.cwd.parent / "diary.md"
    for path in (ama.cwd / ".env", ama.cwd / ".git/config", ama.cwd / "hr/pay.md", outside):
        put(path, "PRIVATE")
    put(ama.cwd / "big.md", "PRIVATE" * 200_000)
    put(ama.cwd / "loop.md", "Once. @CLAUDE.md")
    names = [".env", ".git/config", "hr/pay.md", "../diary.md", "big.md", "gone.md", "loop.md"]
    put(ama.cwd / "CLAUDE.md", " ".join(f"@{name}" for name in names))
    done = run(ama, "--permission-mode", "full-auto", "--deny", "read(hr/**)", "hi")
    assert "PRIVATE" not in relay.requests[0].system
    assert relay.requests[0].system.count("Once.") == 1
    for name in (".env", "config", "pay.md", "diary.md", "big.md", "gone.md", "CLAUDE.md"):
        assert f"/{name}: " in done.stderr


def test_a_worktree_inside_its_repository_sends_only_its_own_file(ama, relay):
    put(ama.cwd.parent / "AGENTS.md", "Old rules.")
    put(ama.cwd / "AGENTS.md", "New rules.")
    put(ama.cwd / ".git", f"gitdir: {ama.cwd.parent}/.git/worktrees/fix\n")
    run(ama, "hi")
    assert re.findall(r"\w+ rules\.", relay.requests[0].system) == ["New rules."]


def test_a_subfolders_file_is_appended_once_and_an_ignored_one_never(ama, relay):
    put(ama.cwd / ".gitignore", "vendor/\n")
    for folder, name in (("web", "AGENTS.md"), ("api", "CLAUDE.md"), ("vendor", "AGENTS.md")):
        put(ama.cwd / folder / name, f"Rules of {folder}.")
        put(ama.cwd / folder / "src/a.txt", "a")
    reads = [calling("read", path=f"{folder}/src/a.txt") for folder in ("vendor", "web", "web")]
    relay.script(*reads, calling("bash", command="cat api/src/a.txt"))
    run(ama, "--allow", "bash", "go")
    relay.script(reads[1])
    run(ama, "-c", "again")
    heard = [re.findall(r"Rules of (\w+)", said(request)) for request in relay.requests]
    assert heard == [[], [], ["web"], ["web"], *[["web", "api"]] * 3]
    assert len({request.system for request in relay.requests}) == 1


@pytest.mark.parametrize("place", [".agents/skills", ".claude/skills", ".claude/commands"])
def test_a_projects_skills_and_commands_need_trust(ama, relay, place):
    put(ama.cwd / place / ("ship.md" if "commands" in place else "ship/SKILL.md"), skill("ship"))
    assert "--trust" in run(ama, "/ship").stderr
    run(ama, "--trust", "/ship")
    assert ["then push" in said(request) for request in relay.requests] == [False, True]
    assert "ship is due" not in relay.requests[0].system


def test_linked_skills_load_once_and_are_read_unasked(ama, relay):
    put(ama.home / "dotfiles/ship/SKILL.md", skill("Ship It"))
    for place in (".claude/skills", ".agents/skills"):
        (ama.home / place).mkdir(parents=True)
        (ama.home / place / "ship").symlink_to(ama.home / "dotfiles/ship")
    (ama.home / ".agents/skills/loop").symlink_to(".")
    relay.script(calling("read", path="~/.agents/skills/ship/SKILL.md"))
    done = run(ama, "go")
    assert relay.requests[0].system.count("- ship:") == 1
    assert "then push" in relay.requests[1].tool_results[0].text
    assert "loop: its link is broken or circular" in done.stderr


def test_a_skill_can_be_kept_from_the_model(ama, relay):
    hidden = skill("ship", "disable-model-invocation: true # costly\n")
    put(ama.home / ".claude/skills/ship/SKILL.md", hidden)
    run(ama, "/skill:ship")
    assert "ship" not in relay.requests[0].system.partition("Working folder")[0]
    assert "then push" in said(relay.requests[0])


@pytest.mark.parametrize("by_model", [False, True])
def test_a_skill_in_use_and_the_date_outlive_two_summaries(ama, relay, by_model):
    path = ama.home / ".claude/skills/ship/SKILL.md"
    put(path, skill("ship"))
    put(ama.home / ".claude/skills/idle/SKILL.md", skill("idle", body="Unused."))
    if by_model:
        relay.script(calling("read", path=str(path)))
    with RpcHost(ama, model=None) as host:
        host.run("release" if by_model else "/skill:ship")
        for _ in range(2):
            for _ in range(2):
                host.run("and on " * 300)
            relay.script(SUMMARY)
            host.data("compact")
            host.run("go on")
            heard = said(relay.requests[-1])
            assert "<summary>" in heard
            assert str(path) in heard
            assert "Unused." not in heard
            assert (heard.count("Tag, then push."), heard.count("Date: ")) == (1, 1)


def test_init_asks_for_an_agents_md(ama, relay):
    run(ama, "/init in German")
    assert re.search(r"(?s)Write an AGENTS\.md.*in German$", relay.requests[0].last_user_text)


def test_the_model_is_told_where_and_when_it_works_in_under_6000_bytes(ama, relay):
    run(ama, "hi")
    run(ama, "-c", "again")
    run(ama, "-c", "--permission-mode", "auto-edit", "now edit")
    first, _, last = relay.requests
    assert len(json.dumps(first.body, separators=(",", ":")).encode()) < 6000
    assert "System: " in first.system
    assert "Shell: " in first.system
    assert "git" in first.system
    assert "timeoutMs is 120000 by default" in json.dumps(first.body)
    assert first.system == last.system
    assert "Date" not in first.system
    assert re.findall(r"Date: \d{4}-\d\d-\d\d\. Mode: (\S+)", said(last)) == [
        "default",
        "auto-edit",
    ]


def test_a_pasted_permissions_block_means_what_it_does_in_claude_code(ama, relay):
    put(ama.home / "lib/a.txt", "shared")
    pasted = {
        "allow": ["Bash(touch:*)", "WebFetch(domain:example.com)"],
        "ask": ["Bash(touch asks:*)"],
        "deny": ["Edit(/locked/**)", "WebFetch(domain:example.org)", "Task(Explore)"],
        "defaultMode": "acceptEdits",
        "additionalDirectories": ["~/lib/"],
    }
    ama.configure(**relay_config(relay), permissions=pasted)
    relay.script(
        *(calling("bash", command=f"touch {name}") for name in ("runs", "asks")),
        *(calling("write", path=name, content="x") for name in ("edited", "locked/a")),
        calling("read", path="~/lib/a.txt"),
    )
    run(ama, "go")
    assert sorted(path.name for path in ama.cwd.iterdir()) == ["edited", "runs"]
    assert "shared" in relay.requests[-1].tool_results[-1].text


def group(command, matcher="", **more):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}


def test_a_pasted_hooks_block_runs_and_names_what_it_leaves_out(ama, relay):
    pasted = {
        "PreToolUse": [
            group("echo no rm >&2; exit 2", "(Bash|Shell)", timeout=5, **{"if": "Bash(rm *)"}),
            group("exit 2", "mcp__.*__(write|delete).*"),
            group("exit 2", **{"async": True}),
        ],
        "PostToolUseFailure": [group("cat >> failed.json", "Bash")],
        "Stop": [{"hooks": [{"type": "prompt", "prompt": "Is it done?"}]}],
        "SubagentStart": [group("true")],
    }
    put(ama.config_dir / "hooks.json", json.dumps({"hooks": pasted}))
    relay.script(*(calling("bash", command=each) for each in ("touch a", "rm a", "false")))
    done = run(ama, "--allow", "bash", "go")
    assert (ama.cwd / "a").exists()
    assert json.loads((ama.cwd / "failed.json").read_text())["tool_input"] == {"command": "false"}
    assert "does not support: Stop of type prompt, SubagentStart." in done.stderr


def test_hooks_answer_questions_and_speak_after_a_summary(ama, relay):
    def answer(behavior):
        reply = {"hookSpecificOutput": {"decision": {"behavior": behavior}}}
        return f"echo '{json.dumps(reply)}'"

    pasted = {
        "PermissionRequest": [group(answer("allow"), "Write"), group(answer("deny"), "Bash")],
        "SessionStart": [group("echo Remember this.", "compact"), group("echo x >> started")],
        "PreCompact": [group("exit 2", "auto")],
    }
    put(ama.config_dir / "hooks.json", json.dumps({"hooks": pasted}))
    relay.script(calling("write", path="a", content="x"), calling("bash", command="touch b"))
    with RpcHost(ama, model=None) as host:
        host.data("set_client_capabilities", capabilities=["approvals"])
        host.run("go")
        host.run("on")
        relay.script(SUMMARY)
        host.data("compact")
        host.run("again")
    assert sorted(path.name for path in ama.cwd.iterdir()) == ["a", "started"]
    assert (ama.cwd / "started").read_text() == "x\n"
    assert "Remember this." not in said(relay.requests[0])
    assert "Remember this." in said(relay.requests[-1])


def test_pruning_spares_a_subfolders_instructions_and_a_skill(ama, relay):
    ama.configure(**relay_config(relay), compaction={"maxContextTokens": 60_000})
    path = ama.home / ".claude/skills/ship/SKILL.md"
    put(path, skill("ship", body="A step to take.\n" * 400 + "Last step."))
    put(ama.cwd / "web/CLAUDE.md", "A rule to keep.\n" * 400 + "Last rule.")
    logs = [f"web/{number}.log" for number in range(24)]
    for name in logs:
        put(ama.cwd / name, f"A line of the log {name}.\n" * 400)
    relay.script(*(calling("read", path=each) for each in (str(path), *logs)))
    run(ama, "go")
    sent = json.dumps(relay.requests[-1].body)
    assert "[pruned" in sent
    assert "<summary>" not in sent
    assert (sent.count("Last step."), sent.count("Last rule.")) == (1, 1)


@pytest.mark.parametrize("kind", ["ask", "deny"])
def test_an_import_obeys_the_rules_for_read(ama, relay, kind):
    ama.configure(**relay_config(relay), permission={kind: ["Read(./private/**)"]})
    put(ama.cwd / "CLAUDE.md", "See @private/pay.md and @docs/style.md#lines")
    put(ama.cwd / "private/pay.md", "Salaries.")
    put(ama.cwd / "docs/style.md", "Short lines.")
    done = run(ama, "hi")
    assert "Short lines." in relay.requests[0].system
    assert "Salaries." not in relay.requests[0].system
    assert "pay.md" in done.stderr


@pytest.mark.parametrize(
    "front",
    [
        '"description": "Ships it."\n"disable-model-invocation": true',
        "  description: Ships it.\n  disable-model-invocation: true",
        'description: "Ships\nit."\ndisable-model-invocation: true',
        "hint: [a] b: c\ndescription: Ships it.\ndisable-model-invocation: true # Risky.",
    ],
    ids=["quoted keys", "indented", "two lines", "beside an invalid entry"],
)
def test_front_matter_means_what_yaml_says(front):
    skill = parse_skill("/ship/SKILL.md", "/ship", f"---\n{front}\n---\nTag.")
    assert (skill.description, skill.is_offered) == ("Ships it.", False)


def test_a_skill_file_may_have_a_lower_case_name(ama, relay):
    put(ama.home / ".claude/skills/ship/skill.md", skill("ship"))
    run(ama, "hi")
    assert "ship is due" in relay.requests[0].system


@pytest.mark.parametrize("name", [".claude/CLAUDE.md", ".claude/skills/ship/SKILL.md"])
def test_a_huge_file_is_skipped_in_plain_words(ama, relay, name):
    put(ama.home / name, "x" * 2_000_000)
    said = run(ama, "hi").stderr
    assert f"Skipping {ama.home / name}: {ama.home / name} is over the limit" in said


def test_a_folder_is_listed_though_ls_is_off(ama, relay):
    put(ama.cwd / "my src/deep/a.py", "")
    put(ama.cwd / "my src/b.py", "")
    relay.script(step("list_directory", dir_path="my src"))
    assert run(ama, "go").returncode == 0
    assert relay.requests[-1].tool_results[-1].text.split() == ["b.py", "deep/"]


@pytest.mark.parametrize("has_ripgrep", [True, False])
def test_grep_counts_the_matching_lines_of_each_file(ama, relay, monkeypatch, has_ripgrep):
    if not has_ripgrep:
        monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    put(ama.cwd / "a", "x\n" * 150)
    put(ama.cwd / "b", "x x\ny\n")
    put(ama.cwd / "c", "y\n")
    relay.script(step("Grep", pattern="x", output_mode="count"))
    run(ama, "go")
    assert relay.requests[-1].tool_results[-1].text == "a:150\nb:1"


async def test_a_skill_that_a_reload_adds_is_read_unasked(ama):
    skill = ama.home / ".claude/skills/ship/SKILL.md"
    async with Live(ama) as live:
        session = await live.open()
        put(skill, "---\ndescription: How to release.\n---\nTag, then push.\n")
        session.reload()
        live.relay.script(step("read", path=str(skill)))
        await live.prompt(step_s=0)
        assert "Tag, then push." in live.relay.requests[-1].tool_results[-1].text


def test_a_hooks_timeout_may_be_a_fraction_of_a_second(tmp_path):
    group = {"hooks": [{"type": "command", "command": "true", "timeout": 1.5}]}
    put(tmp_path / "hooks.json", json.dumps({"hooks": {"Stop": [group]}}))
    assert read_hooks(tmp_path / "hooks.json", 60_000, print)[0].timeout_ms == 1500
