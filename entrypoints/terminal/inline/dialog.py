"""One open question: a numbered choice, a list to search, or a line to write."""

import asyncio
from collections.abc import Callable
from functools import partial

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from ama.common.language import tr
from ama.terminal.inline.menu import ACCENT, Line, fitted, folded, menu_lines
from ama.terminal.inline.screen import parsed
from ama.terminal.ui import Answer, Question, matching

_MAX_OPTIONS_SHOWN = 10
_ROWS_AROUND_OPTIONS = 8
_ROWS_BESIDES_HEAD_AND_OPTIONS = 6
_STEPS = {"up": -1, "c-p": -1, "s-tab": -1, "down": 1, "c-n": 1}
_PAGES = {"pageup": -_MAX_OPTIONS_SHOWN, "pagedown": _MAX_OPTIONS_SHOWN}


class Dialog:
    def __init__(self, question: Question, type_instead: Callable[[str], None]) -> None:
        self.question = question
        self.answer: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()
        self.has_keyboard = not question.uninvited
        self._type_instead = type_instead
        self._query = ""
        self._shown = list(range(len(question.options)))
        self._at = question.default
        self._has_spilt = False
        self.keys = self._bindings()

    def spill(self, width: int, screen_rows: int) -> list[str]:
        """Once the title and body outgrow the screen, they must go where the user can scroll."""
        question = self.question
        options = min(len(question.options), _MAX_OPTIONS_SHOWN)
        room = max(1, screen_rows - options - _ROWS_BESIDES_HEAD_AND_OPTIONS)
        if self._has_spilt or (len(question.body) <= room and len(self._head(width)) <= room):
            return []
        self._has_spilt = True
        return ["", question.title, *question.body]

    def lines(self, width: int, screen_rows: int) -> list[Line]:
        question = self.question
        head = self._head(width)
        if question.searchable:
            head[0] += [(ACCENT, f"  {self._query}"), ("reverse", " ")]
            head[0] += [("dim", "" if self._query else f" {tr('type to search')}")]
        options = (question.options[position] for position in self._shown)
        has_numbers = question.numbered and not question.searchable
        items = [
            (f"{number}. {option.label}" if has_numbers else option.label, option.detail)
            for number, option in enumerate(options, 1)
        ]
        height = max(2, min(_MAX_OPTIONS_SHOWN, screen_rows - _ROWS_AROUND_OPTIONS))
        selected = self._at if self.has_keyboard else None
        menu = menu_lines(items, selected, width=width, height=height)
        return [
            *head,
            *(menu or [[("dim", f"  {tr('Nothing matches.')}")]]),
            [("dim", fitted(f"  {self._hint()}", width - 1))],
        ]

    def _head(self, width: int) -> list[Line]:
        """Nothing is cut off, even if the window has narrowed since the question was put."""
        title, body = self.question.title, self.question.body
        if self._has_spilt:
            return [[("bold", fitted(title, width - 1))]]
        lines: list[Line] = [[("bold", title)], *map(parsed, [*body, ""] if body else ())]
        return [part for line in lines for part in folded(line, width - 1)]

    def _hint(self) -> str:
        if not self.has_keyboard:
            return tr("tab to answer; until then, keys go to your message")
        question = self.question
        letters = "/".join(option.key for option in question.options if option.key)
        second = question.alternative and f"ctrl+s {question.alternative}"
        return " · ".join(filter(None, (letters, tr("enter chooses"), second, tr("esc cancels"))))

    def _bindings(self) -> KeyBindings:
        keys = KeyBindings()
        for key in (*_STEPS, *_PAGES):
            keys.add(key)(self._move)
        for key in ("escape", "c-c", "c-d"):
            keys.add(key)(lambda _: self._settle(None))
        keys.add("enter")(lambda _: self._choose())
        keys.add("backspace")(lambda _: self._search(self._query[:-1]))
        keys.add("c-u")(lambda _: self._search(""))
        keys.add(Keys.Any)(self._type)
        keys.add(Keys.BracketedPaste)(self._type)
        if self.question.alternative:
            keys.add("c-s")(lambda _: self._choose(alternative=True))
        return keys

    def _move(self, event: KeyPressEvent) -> None:
        key, count = event.key_sequence[0].key, max(1, len(self._shown))
        if key in _STEPS:
            self._at = (self._at + _STEPS[key]) % count
        else:
            self._at = max(0, min(self._at + _PAGES[key], count - 1))

    def _type(self, event: KeyPressEvent) -> None:
        text, options = event.data, self.question.options
        is_paste = event.key_sequence[0].key == Keys.BracketedPaste
        if not (is_paste or text.isprintable()):
            return
        hotkeys = {
            key: position
            for position, option in enumerate(options)
            for key in (str(position + 1) if self.question.numbered else "", option.key)
        }
        if self.question.searchable:
            self._search(self._query + fitted(text, 80))
        elif text and text in hotkeys and not is_paste:
            self._settle(Answer(hotkeys[text]))
        elif self.question.uninvited:
            self._type_instead(text)

    def _search(self, query: str) -> None:
        if self.question.searchable:
            self._query, self._at = query, 0
            self._shown = matching(self.question.options, query)

    def _choose(self, *, alternative: bool = False) -> None:
        if self._shown:
            self._settle(Answer(self._shown[self._at], alternative))

    def _settle(self, answer: Answer | None) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


class TextDialog(Dialog):
    """A question whose answer is one line of text."""

    def __init__(self, question: Question, type_instead: Callable[[str], None]) -> None:
        self._line = Buffer(document=Document(question.text or ""))
        super().__init__(question, type_instead)

    def lines(self, width: int, screen_rows: int) -> list[Line]:
        line = self._line.document
        after = line.text_after_cursor or " "
        typed: Line = [(ACCENT, "> "), ("", line.text_before_cursor)]
        typed += [("reverse", after[0]), ("", after[1:])]
        hint: Line = [("dim", fitted(f"  {tr('enter accepts · esc goes back')}", width - 1))]
        return [*self._head(width), *folded(typed, width - 1), hint]

    def _bindings(self) -> KeyBindings:
        line, keys = self._line, KeyBindings()

        def move_to(position: int) -> None:
            line.cursor_position = position

        def delete_word() -> None:
            line.delete_before_cursor(-(line.document.find_start_of_previous_word(WORD=True) or 0))

        actions: dict[str, Callable[[], object]] = {
            "escape c-c c-d": lambda: self._settle(None),
            "enter": lambda: self._settle(Answer(0, text=line.text)),
            "backspace": line.delete_before_cursor,
            "delete": line.delete,
            "left c-b": line.cursor_left,
            "right c-f": line.cursor_right,
            "home c-a": lambda: move_to(0),
            "end c-e": lambda: move_to(len(line.text)),
            "c-u": lambda: line.delete_before_cursor(line.cursor_position),
            "c-w": delete_word,
        }

        def press(action: Callable[[], object], event: KeyPressEvent) -> None:
            action()

        for names, action in actions.items():
            for name in names.split():
                keys.add(name)(partial(press, action))
        keys.add(Keys.Any)(self._type)
        keys.add(Keys.BracketedPaste)(self._type)
        return keys

    def _type(self, event: KeyPressEvent) -> None:
        if event.key_sequence[0].key == Keys.BracketedPaste or event.data.isprintable():
            self._line.insert_text("".join(c if c.isprintable() else " " for c in event.data))
