import json

from tests.support.relay import Call, Reply
from tests.support.terminal import ctrl

HOST = """
import sys
print("loading")

def add(a: int, b: int) -> int:
    "Add two numbers."
    print("adding\\x1b[2J", end=" ")
    print(a, b, file=sys.stdout)
    return a + b

def create(api):
    api.add_tool(add)
"""


def test_what_a_host_prints_goes_above_the_frame(ama, relay, start):
    (ama.cwd / "host.py").write_text(HOST)
    relay.script(Reply(calls=[Call("add", {"a": 2, "b": 3})]))
    terminal = start("--host", "host.py", "sum")
    terminal.see("loading\n", "› sum", "\nadding 2 3\n", "● add", "\nok")
    terminal.settle()
    assert relay.requests[-1].tool_results[0].text == "5"


def test_a_skill_shows_as_typed_and_hooks_refuse_or_ask_with_their_reason(ama, relay, start):
    (skill := ama.config_dir / "skills/ship").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: ship\ndescription: Release.\n---\nTag, then push.")
    commands = {
        "UserPromptSubmit": "if grep -q friday; then echo Not today. >&2; exit 2; fi",
        "PreToolUse": """echo '{"decision": "ask", "reason": "Look twice."}'""",
    }
    hooks = {event: [{"hooks": [{"command": command}]}] for event, command in commands.items()}
    (ama.config_dir / "hooks.json").write_text(json.dumps({"version": 1, "hooks": hooks}))
    relay.script(Reply(calls=[Call("glob", {"pattern": "*"})]))

    terminal = start()
    terminal.send("/skill:ship friday", "Not today.", "› /skill:ship friday")
    assert relay.requests == []
    terminal.send(ctrl("w") + "monday", "Look twice.", "2. No")
    terminal.answer("Allow glob?", "y")
    terminal.see("› /skill:ship monday", "\nok")
    terminal.settle()
    terminal.send("/undo", "Took back")
    terminal.wait_until(lambda: terminal.text.count("› /skill:ship monday") == 2)
    assert "Tag, then push." in relay.requests[0].last_user_text
    assert "Tag, then push." not in terminal.text
