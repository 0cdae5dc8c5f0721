"""The live rows, an open question, the input and the status bar, and the keys that work them."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial

from prompt_toolkit.filters import Condition
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import DynamicKeyBindings, KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import ConditionalContainer, HSplit, Layout, VerticalAlign

from ama.common.language import tr
from ama.domain.phrase import phrase
from ama.terminal.inline.dialog import Dialog, TextDialog
from ama.terminal.inline.editor import Editor
from ama.terminal.inline.menu import Line, fitted
from ama.terminal.inline.screen import Rows, Screen, parsed
from ama.terminal.keys import Keymap
from ama.terminal.ui import QUIET_S, Answer, Controls, Frame, Option, Question, Typed, translated

_SECOND_PRESS_S = 2.0
# Terminals that tell these two from Enter send one of these. Both count as ctrl+j.
_MODIFIED_ENTER = ("\x1b[27;2;13~", "\x1b[27;5;13~", "\x1b[13;2u", "\x1b[13;5u")
AWAY_S = 5.0


class Bell:
    """Calls back a user who has left the keyboard, and only once until the next key."""

    def __init__(self, ring: Callable[[], None]) -> None:
        self._ring = ring
        self._key_pressed_at = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def ring_if_away(self) -> None:
        if self._timer is None:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_at(self._key_pressed_at + AWAY_S, self._ring)

    def reset(self) -> None:
        """The user is here, so a ring that is still to come is dropped."""
        if self._timer:
            self._timer.cancel()
        self._timer, self._key_pressed_at = None, asyncio.get_running_loop().time()


class InlineUI:
    is_inline = True
    is_attended = True

    def __init__(self) -> None:
        learn_modified_enter()
        self._controls: Controls | None = None
        self._dialog: Dialog | None = None
        self._asking = asyncio.Lock()
        self._sent: deque[Typed] = deque()
        self._has_news = asyncio.Event()
        self._has_left = False
        self._busy_until = self._may_leave_until = 0.0
        self._search: asyncio.Task[None] | None = None
        self._editor = Editor(DynamicKeyBindings(lambda: self._keys), self._note_typing)
        self._live, self._foot = Rows(), Rows()
        self._question = Rows(
            DynamicKeyBindings(lambda: self._dialog.keys if self._dialog else None)
        )
        editor = ConditionalContainer(self._editor.window, Condition(self._editor_has_keyboard))
        parts = [self._live.container, self._question.container, editor, self._foot.container]
        self._layout = Layout(HSplit(parts, align=VerticalAlign.TOP), self._editor.window)
        self._screen = Screen(self._layout, self._lay_out)
        self._bell = Bell(self._screen.app.output.bell)
        self._screen.app.key_processor.before_key_press += lambda _: self._bell.reset()
        self.keymap = Keymap()
        self.has_bell = False

    @property
    def keymap(self) -> Keymap:
        return self._keymap

    @keymap.setter
    def keymap(self, keymap: Keymap) -> None:
        self._keymap, self._keys = keymap, self._bindings(keymap)

    @property
    def width(self) -> int:
        return self._screen.app.output.get_size().columns

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        self._has_left = False
        self._bell.reset()
        async with self._screen.running(on_hangup=self._leave):
            try:
                yield
            finally:
                self._controls = None
                self._bell.reset()

    def attach(self, controls: Controls, history: Sequence[str]) -> None:
        self._controls = controls
        self._editor.suggest = controls.suggest
        self._editor.remember(history)
        self.refresh()

    def show(self, rows: Sequence[str]) -> None:
        self._screen.print(rows)

    def refresh(self) -> None:
        self._screen.app.invalidate()

    def alert(self) -> None:
        if self.has_bell:
            self._bell.ring_if_away()

    async def read(self) -> Typed | None:
        while not (self._sent or self._has_left):
            self._has_news.clear()
            await self._has_news.wait()
        self.refresh()
        return None if self._has_left else self._sent.popleft()

    async def choose(self, question: Question) -> Answer | None:
        async with self._asking:
            if self._has_left:
                return None
            kind = Dialog if question.text is None else TextDialog
            self._dialog = dialog = kind(translated(question), self._type_instead)
            self._note_typing()
            self._give_keyboard(to_dialog=dialog.has_keyboard)
            if question.uninvited:
                self.alert()
            try:
                return await dialog.answer
            finally:
                self._dialog = None
                self._give_keyboard(to_dialog=False)

    def offer(self, text: str) -> None:
        if text.startswith("@"):
            before = self._editor.buffer.document.text_before_cursor
            self._editor.insert(f" {text}" if before[-1:].strip() else text)
        else:
            self._editor.prepend(text)

    def _lay_out(self) -> float | None:
        rows, width = self._screen.app.output.get_size()
        frame, now = Frame(), time.monotonic()
        if self._controls:
            self._controls.catch_up()
            frame = self._controls.frame()
        waits = [frame.stale_in_s, self._may_leave_until - now, self._wait_for_quiet(now)]
        if self._dialog and (spilt := self._dialog.spill(width, rows)):
            self.show(spilt)
        self._question.lines = self._dialog.lines(width, rows) if self._dialog else ()
        self._foot.lines = [[("dim", "─" * (width - 1))], *self._foot_lines(frame, width, now)]
        unread: list[Line] = [[("dim", f"  {fitted(t.text, width - 3)}")] for t in self._sent]
        live = [*map(parsed, frame.live), *unread, []]
        taken = len(self._question.lines) + len(self._foot.lines)
        input_rows = self._editor.window.preferred_height(width, rows).preferred
        self._live.lines = live[-max(1, rows - taken - input_rows - 1) :]
        return min((wait for wait in waits if wait is not None and wait > 0), default=None)

    def _foot_lines(self, frame: Frame, width: int, now: float) -> list[Line]:
        if self._editor.is_suggesting and self._editor_has_keyboard():
            return self._editor.suggestion_lines(width)
        if now < self._may_leave_until:
            return [[("ansiyellow", self.keymap.hint("app.clear", tr("again to leave")))]]
        return list(map(parsed, frame.status))

    def _wait_for_quiet(self, now: float) -> float | None:
        """A question takes the keyboard once the input is empty and nobody is typing."""
        if self._dialog is None or self._dialog.has_keyboard or self._editor.buffer.text:
            return None
        if now >= self._busy_until:
            self._give_keyboard(to_dialog=True)
        return self._busy_until - now

    def _note_typing(self) -> None:
        self._busy_until = time.monotonic() + QUIET_S
        self.refresh()

    def _editor_has_keyboard(self) -> bool:
        return not (self._dialog and self._dialog.has_keyboard)

    def _give_keyboard(self, *, to_dialog: bool) -> None:
        if self._dialog:
            self._dialog.has_keyboard = to_dialog
        self._layout.focus(self._question if to_dialog else self._editor.window)
        self.refresh()

    def _type_instead(self, text: str) -> None:
        self._give_keyboard(to_dialog=False)
        self._editor.paste(text)

    def _bindings(self, keymap: Keymap) -> KeyBindings:
        buffer = self._editor.buffer
        own: dict[str, Callable[[], object]] = {
            "tui.input.submit": self._send,
            "app.message.followUp": partial(self._send, follow_up=True),
            "tui.input.newLine": partial(self._editor.insert, "\n"),
            "app.interrupt": self._interrupt,
            "app.model.select": partial(self._post, Typed("/model", by_shortcut=True)),
            "app.paste.image": partial(self._post, Typed("/paste", by_shortcut=True)),
            "app.history.search": self._search_history,
            "app.editor.external": self._editor.open_externally,
            "app.clear": self._clear,
            "app.exit": lambda: buffer.delete() if buffer.text else self._leave(),
            "app.suspend": self._screen.app.suspend_to_background,
        }

        def press(action: str, event: KeyPressEvent) -> None:
            if action in own:
                own[action]()
            elif self._controls:
                self._controls.act(action)

        keys = KeyBindings()
        self._editor.bind_navigation(keys)
        is_asked = Condition(lambda: bool(self._dialog) and not self._editor.is_suggesting)
        keys.add("tab", filter=is_asked)(lambda _: self._give_keyboard(to_dialog=True))
        for action, chosen in keymap.keys.items():
            for key in chosen:
                keys.add(*sequence_of(key))(partial(press, action))
        return keys

    def _send(self, *, follow_up: bool = False) -> None:
        self._note_typing()
        if text := self._editor.enter():
            self._post(Typed(text, follow_up))

    def _post(self, typed: Typed) -> None:
        self._sent.append(typed)
        self._has_news.set()

    def _interrupt(self) -> bool:
        if self._editor.is_suggesting:
            self._editor.dismiss()
            return True
        return bool(self._controls and self._controls.interrupt())

    def _clear(self) -> None:
        if self._editor.buffer.text:
            self._editor.take()
        elif time.monotonic() < self._may_leave_until:
            self._leave()
        elif not self._interrupt():
            self._may_leave_until = time.monotonic() + _SECOND_PRESS_S

    def _leave(self) -> None:
        self._has_left = True
        self._has_news.set()
        self._interrupt()
        if self._dialog and not self._dialog.answer.done():
            self._dialog.answer.set_result(None)

    def _search_history(self) -> None:
        async def search() -> None:
            texts = list(dict.fromkeys(reversed(self._editor.buffer.history.get_strings())))
            question = Question(
                phrase("History"), [Option(text) for text in texts], searchable=True
            )
            if answer := await self.choose(question):
                self._editor.prepend(texts[answer.position])

        self._search = asyncio.create_task(search())


def learn_modified_enter() -> None:
    ANSI_SEQUENCES.update(dict.fromkeys(_MODIFIED_ENTER, Keys.ControlJ))


def sequence_of(key: str) -> tuple[str, ...]:
    if key in ("shift+enter", "ctrl+enter"):
        return ("c-j",)
    name = key.removeprefix("alt+").replace("ctrl+", "c-").replace("shift+", "s-")
    return ("escape", name) if key.startswith("alt+") else (name,)
