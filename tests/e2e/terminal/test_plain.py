import json

from ama.terminal.commands.table import COMMANDS
from tests.support.relay import Call, Reply
from tests.support.terminal import ctrl


def test_a_script_runs_line_by_line_and_never_answers_a_question(ama, relay):
    relay.script(Reply(calls=[Call("bash", {"command": "touch x"})]), Reply("**No**\x1b[2J luck."))
    lines = ["!echo shown", "!!echo private", "try it", "y", "/export notes.md", "/session"]
    done = ama(stdin="\ufeff" + "\r\n".join(lines))
    assert (done.returncode, done.stderr) == (7, "")
    assert not (ama.cwd / "x").exists()
    assert "**No** luck." in done.stdout
    assert "\x1b" not in done.stdout
    assert "2 prompts, 3 replies, 1 tool call" in done.stdout
    assert "private" in done.stdout
    told = json.dumps(relay.requests[0].body)
    assert "echo shown" in told
    assert "private" not in told
    assert "try it" in (ama.cwd / "notes.md").read_text()


def test_a_script_that_hits_a_limit_exits_as_print_mode_does(ama, relay):
    relay.script(Reply(calls=[Call("glob", {"pattern": "*"})]))
    assert ama("--max-turns", "1", stdin="look\nagain\n").returncode == 8


def test_every_command_answers_and_a_bad_one_names_its_mistake(ama, relay):
    bad = {
        "/modle": "Did you mean /model?",
        "/model nobody/x": "nobody",
        "/thinking hard": "'hard' is not a choice",
        "/cache cold": "Use /cache",
        "/export": "exists already",
        "/export no/such.md": "no/such.md cannot be written: No such file",
    }
    good = [name for name in COMMANDS if name not in ("/exit", "/new")]
    script = ["hello", *good, *bad, "/cache warm off", "/new", "/exit", "never sent"]
    done = ama(stdin="\n".join(script), env={"COLUMNS": "300", "PATH": ""})
    assert (done.returncode, done.stderr) == (2, "")
    replies = dict(part.partition("\n")[::2] for part in done.stdout.split("› ")[1:])
    assert [name for name in good if not replies[name].strip()] == []
    assert [line for line, words in bad.items() if words not in replies[line]] == []
    assert "never sent" not in done.stdout


def test_a_dumb_terminal_can_approve_interrupt_and_leave(ama, relay, start):
    relay.script(Reply(calls=[Call("bash", {"command": "touch began; sleep 60"})]))
    terminal = start(env={"TERM": "dumb"}, ready="\n>")
    terminal.send("work", "$ touch began", "Number")

    def is_approved():
        terminal.send("y")
        asked = terminal.text.count("Number")
        began = (ama.cwd / "began").exists
        terminal.wait_until(lambda: began() or terminal.text.count("Number") > asked)
        return began()

    terminal.wait_until(is_approved)
    terminal.type(ctrl("c"))
    terminal.see("Interrupted.", "ctx ")
    terminal.wait_until(lambda: terminal.text.endswith(">"))
    terminal.type(ctrl("c"))
    assert terminal.exit_code() == 130
    assert "Resume with: ama -r" in terminal.text
    assert b"\x1b" not in terminal.output
