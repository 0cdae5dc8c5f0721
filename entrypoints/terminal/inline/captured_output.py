"""Captures what a host module or library prints, and shows it above the input area."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from ama.domain.text import printable, well_formed

Show = Callable[[Sequence[str]], None]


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
    """`show` is called from whichever thread prints."""
    captured = _CapturedOutput(sys.stdout, show)
    with redirect_stdout(cast("TextIO", captured)), redirect_stderr(cast("TextIO", captured)):
        try:
            yield
        finally:
            captured.end_line()
