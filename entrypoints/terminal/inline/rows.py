from collections.abc import Sequence
from functools import lru_cache

from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI, to_formatted_text
from prompt_toolkit.key_binding import KeyBindingsBase
from prompt_toolkit.layout import ConditionalContainer, UIContent, UIControl, Window

from ama.terminal.inline.menu import Line


@lru_cache(maxsize=64)
def parsed(row: str) -> Line:
    return to_formatted_text(ANSI(row))


class Rows(UIControl):
    """Lines that are already laid out. It takes as much height as it has lines, or none."""

    def __init__(self, keys: KeyBindingsBase | None = None) -> None:
        self.lines: Sequence[Line] = ()
        self._keys = keys
        window = Window(self, height=lambda: len(self.lines), always_hide_cursor=True)
        self.container = ConditionalContainer(window, Condition(lambda: bool(self.lines)))

    def create_content(self, width: int, height: int) -> UIContent:
        return UIContent(self.lines.__getitem__, len(self.lines))

    def is_focusable(self) -> bool:
        return True

    def get_key_bindings(self) -> KeyBindingsBase | None:
        return self._keys
