"""The input: several lines, history, and completions."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyBindingsBase
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, Dimension, Window
from prompt_toolkit.layout.processors import AfterInput, ConditionalProcessor

from ama.common.language import tr, translate
from ama.domain.phrase import phrase
from ama.terminal.inline.menu import ACCENT, Line, menu_lines
from ama.terminal.ui import Suggestion

PLACEHOLDER = phrase("Ask anything  ·  / commands  @ files  ! shell")
_MAX_ROWS = 10
_MAX_SUGGESTIONS_SHOWN = 8
_MAX_UNFOLDED_CHARS = 2000
_PASTE_LABEL = re.compile(r"\[[^][]+\]")  # Its words depend on the language.

Suggest = Callable[[str], Awaitable[Sequence[Suggestion]]]


class Editor:
    def __init__(self, keys: KeyBindingsBase, on_change: Callable[[], None]) -> None:
        self.suggest: Suggest | None = None
        self.buffer = Buffer(tempfile_suffix=".md", on_text_changed=lambda _: self._changed())
        self._on_change = on_change
        self._suggestions: Sequence[Suggestion] = ()
        self._suggested_for = ""
        self._selected = 0
        self._has_browsed = False
        self._pastes: dict[str, str] = {}
        """Long pastes, by the label that stands for each in the input."""
        self._looking: asyncio.Task[None] | None = None
        placeholder = ConditionalProcessor(
            AfterInput(translate(PLACEHOLDER), style="dim"),
            Condition(lambda: not self.buffer.text and self._is_first_message),
        )
        self._is_first_message = True
        self.window = Window(
            BufferControl(self.buffer, [placeholder], key_bindings=keys),
            height=Dimension(min=1, max=_MAX_ROWS),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=self._prefix,
        )

    @property
    def is_suggesting(self) -> bool:
        return bool(self._suggestions)

    def suggestion_lines(self, width: int) -> list[Line]:
        items = [(each.text, each.detail) for each in self._suggestions]
        return menu_lines(items, self._selected, width=width, height=_MAX_SUGGESTIONS_SHOWN)

    def remember(self, history: Sequence[str]) -> None:
        self.buffer.history = InMemoryHistory(history)
        self.buffer.reset(self.buffer.document)

    def insert(self, text: str) -> None:
        self.buffer.insert_text(_with_newlines(text))

    def paste(self, text: str) -> None:
        """A long paste is folded into a label, so that the words around it stay in view."""
        text = _with_newlines(text)
        lines = text.rstrip("\n").count("\n") + 1
        if lines <= _MAX_ROWS and len(text) <= _MAX_UNFOLDED_CHARS:
            self.insert(text)
            return
        number = len(self._pastes) + 1
        if lines > _MAX_ROWS:
            label = tr("[paste {number}: {count:,} lines]", number=number, count=lines)
        else:
            label = tr("[paste {number}: {count:,} characters]", number=number, count=len(text))
        self._pastes[label] = text
        self.insert(label)

    def open_externally(self) -> None:
        self.buffer.document = Document(self._unfolded(self.buffer.text))
        self.buffer.open_in_editor()

    def prepend(self, text: str) -> None:
        draft = self.buffer.text
        joint = "\n\n" if draft and not text.endswith(" ") else ""
        self.buffer.document = Document(text + joint + draft)
        self.dismiss()

    def take(self) -> str:
        """Empty the input. Up brings its text back."""
        text = self.buffer.text
        self._is_first_message = False
        self.buffer.reset(append_to_history=True)
        self.dismiss()
        self._on_change()
        return self._unfolded(text)

    def enter(self) -> str | None:
        """The text to send, unless Enter finished a completion or a line instead."""
        if self.buffer.document.char_before_cursor == "\\" and self.buffer.cursor_position:
            self.buffer.delete_before_cursor()
            self.insert("\n")
            return None
        names_command = re.fullmatch(r"/\S*", self.buffer.text)
        if (names_command or self._has_browsed) and self._complete() and not names_command:
            return None
        return self.take() if self.buffer.text.strip() else None

    def dismiss(self) -> None:
        if self._looking:
            self._looking.cancel()
        self._suggestions, self._has_browsed = (), False

    def bind_navigation(self, keys: KeyBindings) -> None:
        keys.add("up")(lambda _: self._move(-1))
        keys.add("down")(lambda _: self._move(1))
        keys.add("tab")(lambda _: self._tab())
        keys.add(Keys.BracketedPaste)(lambda event: self.paste(event.data))
        is_after_paste = Condition(lambda: bool(self._label_before_cursor()))
        keys.add("backspace", filter=is_after_paste)(lambda _: self._delete_paste())

    def _unfolded(self, text: str) -> str:
        return _PASTE_LABEL.sub(lambda label: self._pastes.get(label[0], label[0]), text)

    def _label_before_cursor(self) -> str:
        return next(filter(self.buffer.document.text_before_cursor.endswith, self._pastes), "")

    def _delete_paste(self) -> None:
        self.buffer.delete_before_cursor(len(self._label_before_cursor()))

    def _prefix(self, line: int, wraps: int) -> StyleAndTextTuples:
        colour = "ansimagenta" if self.buffer.text.startswith("!") else ACCENT
        return [(f"{colour} bold", "  " if line or wraps else "› ")]

    def _changed(self) -> None:
        if self._looking:
            self._looking.cancel()
        self._looking = asyncio.create_task(self._look())
        self._on_change()

    async def _look(self) -> None:
        typed = self.buffer.document.text_before_cursor
        self._suggestions = await self.suggest(typed) if self.suggest else ()
        self._suggested_for, self._selected, self._has_browsed = typed, 0, False
        self._on_change()

    def _move(self, step: int) -> None:
        if self._suggestions:
            self._selected = (self._selected + step) % len(self._suggestions)
            self._has_browsed = True
        else:
            (self.buffer.auto_up if step < 0 else self.buffer.auto_down)()
            # A recalled command must not open a menu that would capture the arrows.
            self.dismiss()

    def _tab(self) -> None:
        if not self._complete():
            self._changed()

    def _complete(self) -> bool:
        typed = self.buffer.document.text_before_cursor
        if not self._suggestions or typed != self._suggested_for:
            return False
        text = self._suggestions[self._selected].text
        self.buffer.delete_before_cursor(len(re.split(r"\s", typed)[-1]))
        self.insert(text if text.endswith("/") else f"{text} ")
        self._suggestions, self._has_browsed = (), False
        return True


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
