import json
import re
import time

from tests.support.live import relay_config
from tests.support.relay import Call, Reply
from tests.support.terminal import ALT_ENTER, ALT_UP, ENTER, ESCAPE, TAB, UP, ctrl

LARGE = "Prices are kept in cents.\n" * 7000
WAIT_FOR_GO = Call("bash", {"command": "echo waiting; until [ -f go ]; do sleep 0.02; done"})


def sent(request):
    return json.dumps(request.body)


def test_an_edit_is_approved_shown_and_undone(ama, relay, start):
    cart = ama.cwd / "cart.py"
    cart.write_text("total = 1\n")
    edits = [{"oldText": "total = 1", "newText": "total = 2"}]
    relay.script(
        Reply(thinking="Look first.", calls=[Call("read", {"path": "cart.py"})]),
        Reply(calls=[Call("edit", {"path": "cart.py", "edits": edits})]),
        Reply("It is **two** now."),
    )
    terminal = start("make it two")
    terminal.see("› make it two", "Look first.", "● read cart.py", "1 + total = 2")
    assert cart.read_text() == "total = 1\n"
    terminal.answer("Allow edit cart.py?", "y")
    terminal.see("● edit cart.py  +1 -1", "It is two now.")
    terminal.settle()
    assert cart.read_text() == "total = 2\n"
    assert f"${relay.bill.total_usd:.4f}" in terminal.text.splitlines()[-1]

    cart.write_text("total = 3\n")
    terminal.send("/undo", "cart.py stays: it has changed since")
    terminal.answer("Undo this much of the turn?", "n")
    terminal.see("Nothing was undone")
    assert cart.read_text() == "total = 3\n"
    cart.write_text("total = 2\n")
    terminal.send("/undo", "Restored cart.py")
    terminal.see("is kept in")
    assert cart.read_text() == "total = 1\n"
    terminal.wait_until(lambda: terminal.text.count("› make it two") == 2)


def test_only_a_key_meant_for_a_question_answers_it(ama, relay, start):
    sly = Call("bash", {"command": "touch sly #\r\x1b[2Kls"})
    touch = Call("bash", {"command": "touch fine"})
    relay.script(*(Reply(calls=[call]) for call in (sly, touch, touch, sly)))
    terminal = start()
    terminal.type("go" + ENTER + "say ")
    terminal.see(r"touch sly #\r\x1b[2Kls", "tab to answer")
    terminal.type("y1")
    terminal.see("› say y1")
    terminal.type(TAB + "n")
    terminal.see("You declined it.", "$ touch fine")
    terminal.type(ctrl("c"))
    terminal.answer("$ touch fine", "3")
    terminal.wait_until(lambda: terminal.text.count("● bash touch fine") == 2)
    terminal.answer("Allow bash?", ESCAPE)
    terminal.see("Interrupted.")
    assert [path.name for path in ama.cwd.iterdir()] == ["fine"]
    assert "bash(touch *)" in (ama.config_dir / "permissions.json").read_text()
    assert len(relay.requests) == 4


def test_a_question_hides_nothing_in_a_narrow_window(ama, relay, start):
    deep = ama.cwd / ("folder" * 12) / "real.txt"
    (ama.cwd / "link.txt").symlink_to(deep)
    write = Call("write", {"path": "link.txt", "content": "x"})
    command = f"echo {'a' * 60}; touch last"
    relay.script(Reply(calls=[Call("bash", {"command": command})]), Reply(calls=[write]))

    def shows(text):
        terminal.wait_until(lambda: re.sub(r"\s", "", text) in re.sub(r"\s", "", terminal.text))

    terminal = start("go", ready="enter chooses")
    terminal.resize(50)
    terminal.see("\n" + "─" * 49 + "\n")
    shows(f"$ {command}")
    terminal.answer("Allow bash?", "n")
    shows(f"Allow write {deep.relative_to(ama.cwd)}?")
    shows(f"Rule: write({deep})")
    relay.script(Reply(calls=[Call("write", {"path": ".env", "content": "new words"})]))
    (ama.cwd / ".env").write_text("old words")
    terminal.answer("Allow write folder", "n")
    terminal.see('"content": "new words"', "This will fail")


def test_a_run_is_steered_followed_up_and_interrupted(ama, relay, start):
    relay.script(
        Reply(calls=[WAIT_FOR_GO]),
        Reply("Steered."),
        Reply(calls=[Call("bash", {"command": "echo sleeping; sleep 60"})]),
    )
    terminal = start("--permission-mode", "full-auto", "work")
    terminal.see("  waiting")
    terminal.send("use spaces", "steer: use spaces")
    terminal.type(ALT_UP)
    terminal.see("› use spaces")
    terminal.send(ctrl("w") + "tabs", "steer: use tabs")
    terminal.type("then test" + ALT_ENTER)
    terminal.see("then: then test", "2 queued")
    (ama.cwd / "go").touch()
    terminal.see("Steered.", "› then test", "  sleeping")
    steered = sent(relay.requests[1])
    assert "use tabs" in steered
    assert "use spaces" not in steered
    assert "then test" not in steered

    terminal.send("!git status", "The agent is working", "› !git status")
    terminal.send(ctrl("u") + "not yet sent", "steer: not yet sent")
    terminal.type(ESCAPE)
    terminal.see("Interrupted.", "› not yet sent")
    assert len(relay.requests) == 3


def test_a_switch_says_first_what_it_rebills_and_can_become_the_default(ama, relay, start):
    (ama.cwd / "AGENTS.md").write_text(LARGE)
    terminal = start("hello")
    terminal.see("cache new 5m left")
    terminal.send("/thinking high", "Switching to thinking high re-bills about")
    terminal.answer("Leave the cache behind?", "n")
    terminal.type("/mod")
    terminal.see("Switch the model")
    terminal.type(ENTER)
    terminal.answer("type to search", "opus" + ctrl("s"))
    terminal.see("Switching to relay/claude-opus-5-5@messages re-bills about")
    terminal.answer("Leave the cache behind?", "y")
    terminal.send("again", "the model changed", "rebill $", "thinking medium")
    assert relay.requests[-1].model == "claude-opus-5-5"
    saved = json.loads((ama.config_dir / "config.json").read_text())
    assert saved["defaultModel"] == "relay/claude-opus-5-5@messages"


def test_a_session_is_resumed_branched_and_forked(ama, relay, start):
    relay.script(Reply("Noted plum."), Reply("Noted pear."), Reply("## Goal\nThey tried pear."))
    first = start("remember plum")
    first.see("Noted plum.")
    first.settle()
    first.send("/name Fruit", "is called Fruit")
    first.type(ctrl("d"))
    assert first.exit_code() == 0
    assert re.search(r"ama -r (\S+)", first.text)[1] in ama.sessions()[0].name

    terminal = start("-r", ready="Fruit")
    terminal.answer("Resume", ENTER)
    terminal.see("› remember plum", "Noted plum.")
    terminal.type(UP)
    terminal.see("› /name Fruit")
    terminal.send(ctrl("c") + "remember pear", "Noted pear.")
    assert "Noted plum." in sent(relay.requests[1])
    terminal.settle()

    terminal.send("/tree")
    terminal.answer("Go to", "noted plum" + ENTER)
    terminal.answer("Summarize the branch", "y")
    terminal.see("They tried pear.")
    terminal.send("/fork")
    terminal.answer("Fork", ENTER)
    terminal.send("go on", "\nok")
    assert "They tried pear." in sent(relay.requests[-1])
    assert "Noted pear." not in sent(relay.requests[-1])
    assert len(ama.sessions()) == 2


def test_auto_warming_is_offered_once_and_the_answer_saved(ama, relay, start):
    relay.configure(ttl_s=0.2)
    model = {"id": "claude-sonnet-5-5", "promptCache": {"short": 0.2}}
    ama.configure(**relay_config(relay, model, compat={"supportsLongCacheRetention": False}))
    (ama.cwd / "AGENTS.md").write_text(LARGE)
    question = "Keep the cache warm through pauses?"

    terminal = start("one")
    terminal.see("cache new expired")
    time.sleep(0.2)
    terminal.send("two", "the cache expired")
    terminal.answer(question, "y")
    terminal.see('Saved "auto"')
    assert json.loads((ama.config_dir / "config.json").read_text())["cache"] == {"warming": "auto"}
    time.sleep(0.2)
    terminal.send("three")
    terminal.wait_until(lambda: terminal.text.count("Cache miss") == 2)
    terminal.send("/cache", "Warming    auto")
    assert question not in terminal.text
