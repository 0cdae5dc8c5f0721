"""Which key does what: the defaults, and the user's changes to them."""

import re
from collections.abc import Mapping, Sequence

from ama.domain.errors import ConfigError
from ama.domain.phrase import phrase, with_commas
from ama.domain.value import value


@value
class KeyAction:
    keys: tuple[str, ...]
    summary: str


ACTIONS = {
    "tui.input.submit": KeyAction(("enter",), phrase("Send; during a run, steer it")),
    "app.message.followUp": KeyAction(("alt+enter",), phrase("Send once the run is done")),
    "tui.input.newLine": KeyAction(("ctrl+j",), phrase("New line; so is \\ before Enter")),
    "app.interrupt": KeyAction(("escape",), phrase("Interrupt")),
    "app.message.dequeue": KeyAction(("alt+up",), phrase("Edit the queued messages")),
    "app.tools.background": KeyAction(
        ("ctrl+b",), phrase("Move the running command to the background")
    ),
    "app.tools.expand": KeyAction(("ctrl+o",), phrase("Expand or shorten tool output")),
    "app.thinking.toggle": KeyAction(("ctrl+t",), phrase("Hide or show thinking")),
    "app.permission.cycle": KeyAction(("shift+tab",), phrase("Next permission mode")),
    "app.model.select": KeyAction(("ctrl+l",), phrase("Pick a model")),
    "app.paste.image": KeyAction(("ctrl+v",), phrase("Attach the clipboard's image")),
    "app.history.search": KeyAction(("ctrl+r",), phrase("Search what you have typed")),
    "app.editor.external": KeyAction(("ctrl+g",), phrase("Write in $VISUAL or $EDITOR")),
    "app.clear": KeyAction(("ctrl+c",), phrase("Clear the input, interrupt, or twice to leave")),
    "app.exit": KeyAction(("ctrl+d",), phrase("Leave, if the input is empty")),
    "app.suspend": KeyAction(("ctrl+z",), phrase("Suspend to the shell")),
}

_KEY = (
    r"(alt\+)?("
    r"(ctrl\+)?(shift\+)?(up|down|left|right|home|end|pageup|pagedown|insert|delete)"
    r"|ctrl\+([a-z\\\]^_]|space)|(ctrl\+)?f([1-9]|1[0-2])|(shift\+)?tab|enter|escape|backspace"
    r")|alt\+([!-~]|space)|(shift|ctrl)\+enter"
)


class Keymap:
    def __init__(self, own: Mapping[str, Sequence[str]] | None = None) -> None:
        """A key that the user gives to one action is taken from any other. Raises ConfigError."""
        chosen = {action: _checked(action, keys) for action, keys in (own or {}).items()}
        taken = {key for keys in chosen.values() for key in keys}
        self.keys = {
            name: chosen.get(name, tuple(key for key in action.keys if key not in taken))
            for name, action in ACTIONS.items()
        }
        if not self.keys["tui.input.submit"]:
            raise _invalid(phrase("no key is left for tui.input.submit. Give it one"))

    def hint(self, action: str, does: str) -> str:
        """Such as `esc interrupts`; empty if the action has no key."""
        keys = self.keys[action]
        return f"{keys[0].replace('escape', 'esc')} {does}" if keys else ""


def _checked(action: str, keys: Sequence[str]) -> tuple[str, ...]:
    if action not in ACTIONS:
        raise _invalid(
            phrase(
                "there is no action '{action}'. Use one of {actions}",
                action=action,
                actions=with_commas(ACTIONS),
            )
        )
    spelled = tuple(re.sub(r"\besc$", "escape", key.lower()) for key in keys)
    for key in spelled:
        if not re.fullmatch(_KEY, key):
            raise _invalid(
                phrase(
                    "'{key}' in {action} is not a key to bind. Write one like ctrl+o, alt+enter, "
                    "shift+tab, f2 or escape",
                    key=key,
                    action=action,
                )
            )
    return spelled


def _invalid(problem: str) -> ConfigError:
    return ConfigError(phrase("keybindings.json: {problem}.", problem=problem))
