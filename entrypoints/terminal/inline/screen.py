"""A prompt_toolkit application at the foot of the scrollback, and printing above it."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import (
    asynccontextmanager,
    contextmanager,
    redirect_stderr,
    redirect_stdout,
    suppress,
)
from functools import lru_cache
from typing import Any, TextIO, cast

from prompt_toolkit import Application
from prompt_toolkit.data_structures import Point
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI, to_formatted_text
from prompt_toolkit.key_binding import KeyBindingsBase
from prompt_toolkit.layout import ConditionalContainer, Layout, UIContent, UIControl, Window
from prompt_toolkit.layout.screen import Screen as Cells
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from ama.domain.text import printable, well_formed
from ama.terminal.inline.menu import Line

Show = Callable[[Sequence[str]], None]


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


_FRAME_S = 0.03
_ESCAPE_WAIT_S = 0.04
# Between these two, a terminal that knows them paints nothing, so erasing does not flicker.
_HOLD_PAINT, _PAINT = "\x1b[?2026h", "\x1b[?2026l"


class Screen:
    def __init__(self, layout: Layout, lay_out: Callable[[], float | None]) -> None:
        """`lay_out` runs before each frame, and says in how many seconds another is due."""
        self._lay_out = lay_out
        self._unprinted: list[str] = []
        self._is_holding = False
        self._next_frame: asyncio.TimerHandle | None = None
        self._drawn: tuple[Cells, Point] | None = None
        """The last frame, and where it left the cursor."""
        self._drawn_width = 0
        self._parts = [each for each in layout.find_all_controls() if isinstance(each, Rows)]
        self._drawn_heights: list[int] = []
        output = create_output()
        if isinstance(output, Vt100_Output):
            # Nothing here needs the cursor's row, and a late report would land in the shell.
            output.enable_cpr = False
        self.app: Application[None] = Application(
            layout,
            output=output,
            erase_when_done=True,
            min_redraw_interval=_FRAME_S,
            terminal_size_polling_interval=0.5 if sys.platform == "win32" else None,
            before_render=lambda _: self._before_frame(),
            after_render=lambda _: self._after_frame(),
        )
        self.app.ttimeoutlen = self.app.timeoutlen = _ESCAPE_WAIT_S

    @asynccontextmanager
    async def running(self, on_hangup: Callable[[], None]) -> AsyncIterator[None]:
        drawing = asyncio.create_task(
            self.app.run_async(set_exception_handler=False, handle_sigint=False)
        )
        drawing.add_done_callback(lambda _: on_hangup())
        await asyncio.sleep(0)
        try:
            with capturing_output(self.print):
                yield
        finally:
            if self.app.is_running and not self.app.is_done:
                self.app.exit()
            with suppress(EOFError, OSError):
                await drawing

    def print(self, rows: Sequence[str]) -> None:
        """From any thread."""
        self._unprinted.extend(rows)
        if self.app.is_running:
            self.app.invalidate()
        else:
            with suppress(OSError):  # The terminal has hung up.
                self._write_rows()
                self.app.output.flush()

    def _before_frame(self) -> None:
        if self._next_frame:
            self._next_frame.cancel()
        self._erase_rewrapped_rows()
        if (wait_s := self._lay_out()) is not None:
            self._next_frame = asyncio.get_running_loop().call_later(wait_s, self.app.invalidate)
        heights, heights_before = [len(part.lines) for part in self._parts], self._drawn_heights
        self._drawn_heights = heights
        # Rows that have moved are drawn afresh, as tmux wraps a row by the most that it has held.
        if self._unprinted or (heights_before and heights != heights_before):
            self._is_holding = True
            self.app.output.write_raw(_HOLD_PAINT)
            self.app.renderer.erase()
            self._write_rows()

    def _erase_rewrapped_rows(self) -> None:
        """A window that narrows wraps the last frame onto more rows than prompt_toolkit erases."""
        output = self.app.output
        width, width_before = max(1, output.get_size().columns), self._drawn_width
        self._drawn_width = width
        if self._drawn and width < width_before and _rewraps_lines():
            self.app.renderer.erase()
            output.cursor_up(_rows_added_above(*self._drawn, width))
            output.erase_down()
        if width != width_before:
            self._drawn = None

    def _after_frame(self) -> None:
        cells = self.app.renderer.last_rendered_screen
        window = self.app.layout.current_window
        # A frame that met a resize may be cut instead of wrapped. The one before it was wrapped,
        # and still counts unless it has been erased.
        if self.app.output.get_size().columns == self._drawn_width:
            self._drawn = (cells, cells.get_cursor_position(window)) if cells else None
        elif self._is_holding:
            self._drawn = None
        if self._is_holding:
            self._is_holding = False
            self.app.output.write_raw(_PAINT)
            self.app.output.flush()

    def _write_rows(self) -> None:
        rows = self._unprinted[:]
        del self._unprinted[: len(rows)]
        self.app.output.write_raw("".join(f"{row}\r\n" for row in rows))


def _rewraps_lines() -> bool:
    """Nearly all terminals do. xterm itself and the Linux console cut the lines instead."""
    term = os.environ.get("TERM", "")
    return not (term == "linux" or (term.startswith("xterm") and "XTERM_VERSION" in os.environ))


def _rows_added_above(cells: Cells, cursor: Point, width: int) -> int:
    """How many more rows lie between a frame's top and its cursor, once wrapped to this width."""
    rows = (cells.data_buffer[y] for y in range(cursor.y))
    ends = (max((x for x, cell in row.items() if cell.char != " "), default=0) for row in rows)
    return sum(end // width for end in ends) + cursor.x // width


class _CapturedOutput:
    def __init__(self, stream: TextIO, show: Show) -> None:
        self._stream = stream
        self._show = show
        self._unfinished: list[str] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        lines, newline, rest = text.rpartition("\n")
        if newline:
            self._unfinished.append(lines)
            self.end_line()
        if rest:
            self._unfinished.append(rest)
        return len(text)

    def end_line(self) -> None:
        parts, self._unfinished = self._unfinished, []
        if parts:
            self._show(printable(well_formed("".join(parts))).split("\n"))


@contextmanager
def capturing_output(show: Show) -> Iterator[None]:
    """Capture what a host module or library prints. `show` runs in whichever thread prints."""
    captured = _CapturedOutput(sys.stdout, show)
    with redirect_stdout(cast("TextIO", captured)), redirect_stderr(cast("TextIO", captured)):
        try:
            yield
        finally:
            captured.end_line()
