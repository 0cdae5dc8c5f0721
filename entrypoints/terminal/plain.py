"""The line interface: no colours, no cursor movement, and a script on stdin works too."""

import asyncio
import os
import shutil
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from types import FrameType

from ama.common.language import encoding_for, tr, yes_or_no
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase
from ama.domain.text import printable
from ama.terminal.keys import Keymap
from ama.terminal.ui import QUIET_S, Answer, Controls, Question, Typed, matching, translated

MAX_LINE_MB = 32
_MAX_LISTED = 30
_KEYS: dict[bool | None, str] = {True: "y", False: "n"}


class _Lines:
    """Stdin, read only while someone waits for it. The latest to ask gets the next line."""

    def __init__(self) -> None:
        self._waiting: list[asyncio.Future[bytes]] = []
        self._unclaimed: deque[bytes] = deque()
        self._is_reading = False
        # Not sys.stdin, whose lock a blocked reader would hold while Python shuts down.
        self._file = os.fdopen(sys.stdin.fileno(), "rb", closefd=False)
        self._encoding = encoding_for(sys.stdin)

    async def next(self) -> str | None:
        line = self._unclaimed.popleft() if self._unclaimed else await self._await_line()
        if len(line) > MAX_LINE_MB * 2**20:
            raise UsageError(
                phrase("A line is over the limit of {size} MB. Send less.", size=MAX_LINE_MB)
            )
        text = line.decode(self._encoding, "replace").removeprefix("\N{BYTE ORDER MARK}")
        return text.rstrip("\r\n") if line else None

    async def _await_line(self) -> bytes:
        waiter = asyncio.get_running_loop().create_future()
        self._waiting.append(waiter)
        self._read_if_wanted()
        line: bytes = await waiter
        return line

    def _read_if_wanted(self) -> None:
        self._waiting = [waiter for waiter in self._waiting if not waiter.done()]
        if self._waiting and not self._is_reading:
            self._is_reading = True
            loop = asyncio.get_running_loop()
            threading.Thread(target=self._read, args=(loop,), daemon=True).start()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        line = b""
        with suppress(OSError):  # The terminal has hung up.
            line = self._file.readline(MAX_LINE_MB * 2**20 + 1)
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(self._deliver, line)

    def _deliver(self, line: bytes) -> None:
        self._is_reading = False
        if waiter := next((each for each in reversed(self._waiting) if not each.done()), None):
            waiter.set_result(line)
        else:
            self._unclaimed.append(line)
        self._read_if_wanted()


class PlainUI:
    is_inline = False

    def __init__(self) -> None:
        self.keymap = Keymap()
        self.has_bell = False
        self.is_attended = sys.stdin.isatty()
        self._lines = _Lines()
        self._asking = asyncio.Lock()
        self._controls: Controls | None = None
        self._wants_line = self._is_prompting = False

    @property
    def width(self) -> int:
        return shutil.get_terminal_size().columns

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        loop, leave = asyncio.get_running_loop(), signal.getsignal(signal.SIGINT)

        def interrupt_or_leave(number: int, frame: FrameType | None) -> None:
            if not (self._controls and self._controls.interrupt()) and callable(leave):
                leave(number, frame)

        if self.is_attended:
            signal.signal(
                signal.SIGINT, lambda *got: loop.call_soon_threadsafe(interrupt_or_leave, *got)
            )
        try:
            yield
        finally:
            self._controls = None
            signal.signal(signal.SIGINT, leave)

    def attach(self, controls: Controls, history: Sequence[str]) -> None:
        self._controls = controls

    def show(self, rows: Sequence[str]) -> None:
        if rows:
            lines = ["", *rows] if self._is_prompting else rows
            print(printable("\n".join(lines)), flush=True)
            self._is_prompting = False

    def refresh(self) -> None:
        if self._controls:
            self._controls.catch_up()
            if self._wants_line and not self._asking.locked() and not self._controls.frame().live:
                self._prompt("> ")

    def alert(self) -> None:
        """This interface writes no control characters, so it has no bell."""

    async def read(self) -> Typed | None:
        self._wants_line = True
        self.refresh()
        try:
            line = await self._line()
        finally:
            self._wants_line = False
        while line and line.endswith("\\"):
            line = f"{line[:-1]}\n{await self._line() or ''}"
        return None if line is None else Typed(line)

    async def choose(self, question: Question) -> Answer | None:
        question = translated(question)
        async with self._asking:
            self.show(["", question.title, *question.body])
            if question.text is not None:
                return await self._text(question.text)
            shown = list(range(len(question.options)))
            self._list(question, shown)
            if not self.is_attended:
                return None
            keys = {option.key: at for at, option in enumerate(question.options) if option.key}
            while reply := await self._reply(question):
                numbers = {str(number): at for number, at in enumerate(shown, 1)}
                key = _KEYS.get(yes_or_no(reply), reply.lower())
                if (position := (numbers | keys).get(key)) is not None:
                    return Answer(position)
                if question.searchable:
                    shown = matching(question.options, reply)
                    self._list(question, shown)
            return None

    def offer(self, text: str) -> None:
        if self.is_attended:
            self.show([tr("Yours to send: {text}", text=text.strip())])

    async def _text(self, current: str) -> Answer | None:
        if not self.is_attended:
            return None
        self.show([tr("Now: {current}", current=current)] if current else [])
        self._prompt(tr("Your text (empty cancels): "))
        line = await self._line()
        return Answer(0, text=line) if line else None

    def _list(self, question: Question, shown: Sequence[int]) -> None:
        options = (question.options[position] for position in shown[:_MAX_LISTED])
        rows = [f"{n:>3}. {o.label}  {o.detail}".rstrip() for n, o in enumerate(options, 1)]
        if len(shown) > _MAX_LISTED:
            rows.append("     " + tr("and {count} more", count=len(shown) - _MAX_LISTED))
        self.show(rows or [tr("Nothing matches.")])

    async def _reply(self, question: Question) -> str:
        asked_at = time.monotonic()
        while True:
            if question.searchable:
                self._prompt(tr("Number or words to search (empty cancels): "))
            else:
                self._prompt(tr("Number (empty cancels): "))
            line = await self._line()
            if line is None or not question.uninvited or time.monotonic() - asked_at >= QUIET_S:
                return (line or "").strip()
            self.show(
                [tr("That was typed before the question, so it is no answer: {line}", line=line)]
            )

    async def _line(self) -> str | None:
        line = await self._lines.next()
        self._is_prompting = self._is_prompting and line is None
        return line

    def _prompt(self, text: str) -> None:
        if self.is_attended and not self._is_prompting:
            self._is_prompting = True
            print(text, end="", flush=True)
