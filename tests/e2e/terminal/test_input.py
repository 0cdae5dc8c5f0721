import json
import re
import signal
import subprocess
import sys

import pytest
from PIL import Image

from tests.support.live import relay_config
from tests.support.relay import Call, Reply
from tests.support.terminal import ENTER, TAB, ctrl, pasted


def sent(relay):
    return json.dumps(relay.requests[-1].body, ensure_ascii=False)


def test_lines_pastes_files_images_and_the_editor_reach_the_model(ama, relay, start):
    ama.configure(**relay_config(relay, "claude-sonnet-5-5", {"id": "blind", "input": ["text"]}))
    (ama.cwd / "src").mkdir()
    (ama.cwd / "src" / "basket.py").touch()
    picture = ama.cwd / "my shot.png"
    Image.new("RGB", (4, 4)).save(picture)
    editor = ama.home / "editor.py"
    editor.write_text("import sys; open(sys.argv[1], 'a').write(' edited')")
    terminal = start(env={"EDITOR": f"{sys.executable} {editor}"})

    terminal.type("one\\" + ENTER + "二" + ctrl("j") + pasted("three\r\nfour") + " @bask")
    terminal.see("@src/basket.py")
    terminal.type(TAB + "!" + ctrl("g"))
    terminal.see("! edited")
    terminal.send("", "\nok")
    assert r"one\n二\nthree\nfour @src/basket.py ! edited" in sent(relay)
    terminal.settle()

    terminal.send(pasted(str(picture).replace(" ", "\\ ")), "image]")
    terminal.settle()
    assert "image/png" in sent(relay)
    terminal.send("/model relay/blind", "The model is relay/blind")
    terminal.send("see '@my shot.png'", "✗", "› see '@my shot.png'")
    assert len(relay.requests) == 2
    terminal.send(ctrl("a") + " ")
    terminal.wait_until(lambda: len(relay.requests) == 3)
    assert relay.requests[-1].last_user_text == " see '@my shot.png'"


@pytest.mark.skipif(sys.platform != "linux", reason="It stands in for Wayland's programs.")
def test_the_clipboard_gives_an_image_and_takes_the_reply(ama, relay, start):
    Image.new("RGB", (4, 4)).save(ama.home / "clip.png")
    for name, script in (("wl-paste", "cat ~/clip.png"), ("wl-copy", "cat > ~/copied")):
        (ama.home / name).write_text(f"#!/bin/sh\n{script}\n")
        (ama.home / name).chmod(0o755)
    terminal = start(env={"PATH": f"{ama.home}:{ama.env['PATH']}", "WAYLAND_DISPLAY": "test"})
    terminal.type("look" + ctrl("v"))
    terminal.see("› look @")
    terminal.send("", "\nok")
    assert "image/png" in sent(relay)
    terminal.settle()
    terminal.send("/copy", "Copied")
    assert (ama.home / "copied").read_text() == "ok"


def test_own_keys_expand_output_and_hide_thinking_at_any_width_without_colour(ama, relay, start):
    bindings = ama.config_dir / "keybindings.json"
    bindings.write_text('{"app.tools.expand": "hyper+x"}')
    relay.script(
        Reply(thinking="Private.", calls=[Call("bash", {"command": "seq 101 120"})]),
        Reply("`a`\x1b]0;title\x07\x1b[2J\x1b[31m " + "語" * 40, delta_chars=2),
    )
    terminal = start("--permission-mode", "full-auto", env={"NO_COLOR": "1"})
    terminal.see("keybindings.json: 'hyper+x'")
    bindings.write_text('{"app.tools.expand": "ctrl+e"}')
    terminal.send("/reload", "Loaded 0 hooks")
    terminal.resize(50)
    terminal.send(ctrl("t") + "count", "16 more lines · ctrl+e expands", "語" * 23)
    terminal.settle()
    assert "101\n" not in terminal.text
    terminal.type(ctrl("e"))
    terminal.see("  101\n  102")
    assert terminal.text.count("語") == 40
    assert "Private." not in terminal.text
    assert "Loaded 0 hooks" in terminal.text
    assert terminal.screen.title == ""
    assert not re.search(rb"\x1b\[(\d+;)*[39][0-8][;m]", terminal.output)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_leaves_the_terminal_as_it_was(relay, start, number):
    relay.script(Reply(calls=[Call("bash", {"command": "make"})]))
    terminal = start("build", ready="Allow bash?")
    assert not terminal.is_restored
    terminal.process.send_signal(number)
    assert terminal.exit_code() > 128
    assert terminal.is_restored
    assert "Resume with" in terminal.text
    assert "Traceback" not in terminal.text


def test_a_failed_start_leaves_the_terminal_as_it_was(relay, start):
    terminal = start("-r", "nothing", ready="There is no session 'nothing'")
    assert terminal.exit_code() == 5
    assert terminal.is_restored


def test_the_prompt_needs_none_of_the_heavy_libraries():
    program = (
        "import sys, ama.cli.app, ama.cli.converse, ama.terminal.main, ama.terminal.inline.ui\n"
        "print(*{'httpx', 'rich', 'pydantic', 'dependency_injector'} & set(sys.modules))"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert loaded.stdout.split() == []
