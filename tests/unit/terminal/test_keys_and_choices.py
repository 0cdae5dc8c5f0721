import pytest
from prompt_toolkit.key_binding import KeyBindings

from ama.adapters.terminal import read_keybindings
from ama.common.commands.tree import outline
from ama.domain.conversation.entries import Entry, SessionTree
from ama.domain.conversation.messages import Text, UserMessage
from ama.domain.errors import ConfigError
from ama.terminal.inline.ui import sequence_of
from ama.terminal.keys import Keymap
from ama.terminal.suggest import best_paths


def keymap(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "keybindings.json"
    path.write_text(text, encoding=encoding)
    return Keymap(read_keybindings(path))


def test_a_key_moves_to_the_users_action_and_an_empty_list_unbinds(tmp_path):
    text = '{"app.interrupt": ["Esc", "ctrl+o"], /* never */ "app.exit": [],}'
    keys = keymap(tmp_path, text, "utf-16").keys
    assert keys["app.interrupt"] == ("escape", "ctrl+o")
    assert keys["app.tools.expand"] == keys["app.exit"] == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "line 1"),
        ("[]", "should be an object"),
        ('{"app.exit": 3}', "app.exit should be an array"),
        ('{"app.quit": "f2"}', "no action 'app.quit'"),
        ('{"app.exit": "q"}', "'q' in app.exit"),
        ('{"app.exit": "enter"}', "no key is left for tui.input.submit"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=rf"keybindings\.json.*{cause}"):
        keymap(tmp_path, text)


def test_every_key_that_is_accepted_can_be_bound():
    names = "up pagedown insert delete home a i 1 ] \\ ^ _ + - space f1 f12 tab enter backspace"
    prefixes = ("", "ctrl+", "shift+", "alt+", "ctrl+shift+", "alt+ctrl+", "alt+shift+")
    bindings = KeyBindings()
    for key in (prefix + name for prefix in prefixes for name in names.split()):
        try:
            Keymap({"tui.input.submit": [key]})
        except ConfigError:
            continue
        bindings.add(*sequence_of(key))(print)
    assert len(bindings.bindings) > 60


def test_files_are_ranked_by_name_then_depth():
    paths = ["cart/util.py", "a/b/Cart.py", "test_cart.py", "a/cart.py", "x.py", "cart\x1b.py"]
    assert best_paths(paths, "cart") == ["a/cart.py", "a/b/Cart.py", "test_cart.py", "cart/util.py"]


def test_the_outline_draws_a_line_from_each_fork_to_its_branches():
    parents = {"a": None, "b": "a", "c": "b", "d": "c", "e": "b", "f": "e"}
    entries = (Entry(name, up, 0, UserMessage((Text(name),))) for name, up in parents.items())
    labels = [label for _, label in outline(SessionTree(entries))]
    assert labels == ["you: a", "you: b", "├ you: c", "│ you: d", "└ you: e", "  you: f"]
