import json

import pytest

from tests.support.relay import Call, Reply
from tests.support.sandbox import needs_bubblewrap
from tests.support.terminal import ENTER, ESCAPE, ctrl


def test_a_rule_is_edited_and_a_bare_shell_is_refused(ama, relay, start):
    commands = ("touch a1", "touch a2", "touch b")
    relay.script(*(Reply(calls=[Call("bash", {"command": each})]) for each in commands))
    terminal = start("go", ready="Rule: bash(touch *)", columns=80)
    terminal.answer("Allow bash?", "6")
    terminal.see("> bash(touch *)")
    terminal.type(ctrl("u") + "bash(sh *)" + ENTER)
    terminal.see("would let any code run")
    terminal.type(ctrl("u") + "bash(touch a*)" + ENTER)
    terminal.answer("Rule: bash(touch a*)", "3")
    terminal.see("$ touch b")
    terminal.answer("Allow bash?", "5")
    terminal.see("What should ama do instead?")
    terminal.type(ESCAPE)
    terminal.answer("Allow bash?", "5")
    terminal.see("What should ama do instead?")
    terminal.send("name it a3", "Denied.")
    terminal.wait_until(lambda: len(relay.requests) == 4)
    assert "instead: name it a3" in json.dumps(relay.requests[-1].body)
    assert sorted(path.name for path in ama.cwd.iterdir()) == ["a1", "a2"]
    assert "bash(touch a*)" in (ama.config_dir / "permissions.json").read_text()


def test_all_edits_are_allowed_for_the_session_only(ama, relay, start):
    writes = (Call("write", {"path": name, "content": "x"}) for name in ("a", "b"))
    relay.script(*(Reply(calls=[write]) for write in writes), Reply("Both are written."))
    terminal = start("go", ready="6. Yes, and all edits", columns=80)
    terminal.answer("Allow write a?", "6")
    terminal.see("Both are written.")
    assert sorted(path.name for path in ama.cwd.iterdir()) == ["a", "b"]
    assert not (ama.config_dir / "permissions.json").exists()


def test_everyday_tasks_are_shown_and_allowed_for_the_session_only(ama, relay, start):
    (ama.cwd / "Makefile").write_text("test serve deploy:\n\ttouch $@.done\n")
    calls = (Call("bash", {"command": f"make {task}"}) for task in ("test", "serve", "deploy"))
    relay.script(*(Reply(calls=[call]) for call in calls))
    terminal = start("go", ready="6. Yes, and the everyday tasks", columns=80)
    terminal.answer("bash(make serve)", "6")
    terminal.see("Rule: bash(make deploy *)")
    assert sorted(path.stem for path in ama.cwd.glob("*.done")) == ["serve", "test"]
    assert not (ama.config_dir / "permissions.json").exists()


def test_a_question_with_many_choices_fits_a_small_window(relay, start):
    relay.script(Reply(calls=[Call("bash", {"command": "uv run pytest"})]))
    start("go", ready="8. Narrow the rule", columns=80, rows=24)


@pytest.mark.parametrize(
    "auto", [pytest.param("auto (sandboxed)", marks=needs_bubblewrap), "auto-edit (no sandbox)"]
)
def test_shift_tab_goes_through_auto_to_plan(ama, relay, start, auto):
    terminal = start(env={"PATH": str(ama.home)} if "no sandbox" in auto else None, columns=120)
    for shown in ("auto-edit", auto, "plan"):
        terminal.type("\x1b[Z")
        terminal.see(f"· {shown}")
