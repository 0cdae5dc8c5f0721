"""Keys as people write them, in prompt_toolkit's spelling."""

from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.keys import Keys

# Terminals that tell these two from Enter send one of these. Both count as ctrl+j.
_MODIFIED_ENTER = ("\x1b[27;2;13~", "\x1b[27;5;13~", "\x1b[13;2u", "\x1b[13;5u")


def learn_modified_enter() -> None:
    ANSI_SEQUENCES.update(dict.fromkeys(_MODIFIED_ENTER, Keys.ControlJ))


def sequence_of(key: str) -> tuple[str, ...]:
    if key in ("shift+enter", "ctrl+enter"):
        return ("c-j",)
    name = key.removeprefix("alt+").replace("ctrl+", "c-").replace("shift+", "s-")
    return ("escape", name) if key.startswith("alt+") else (name,)
