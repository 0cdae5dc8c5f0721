"""What commands print. Every line passes through here, so none can steer the terminal."""

import errno
import io
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from ama.common.language import encoding_for, tr, translate
from ama.domain.phrase import phrase
from ama.domain.text import one_line, printable


class _TerminalFile(io.FileIO):
    """Drops what is written after the terminal has closed, so that ama can still clean up."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            return len(data)


def prepare_streams() -> None:
    """Make stdout and stderr take any text, and outlast their terminal."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        encoding = encoding_for(stream)
        if stream.isatty() and sys.platform != "win32":
            file = _TerminalFile(stream.fileno(), "w", closefd=False)
            stream = io.TextIOWrapper(io.BufferedWriter(file), encoding, line_buffering=True)
            setattr(sys, name, stream)
        stream.reconfigure(encoding=encoding, errors="replace")


def say(text: str = "") -> None:
    print(printable(translate(text)), flush=True)


def note(text: str) -> None:
    """For people, beside a result that a program may be reading."""
    print(printable(translate(text)), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note(phrase("warning: {text}", text=text))


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)


def yes_no(holds: object) -> str:
    return phrase("yes") if holds else phrase("no")


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one line a row, so that `grep` and `less -S` work on them.

    The headings are templates, marked with `translatable`.
    """
    from rich.cells import cell_len

    from ama.common.columns import ljust

    cells = ((translate(str(cell)) for cell in row) for row in (map(tr, headings), *rows))
    lines = [[one_line(printable(cell)) for cell in row] for row in cells]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    heading, *body = ("  ".join(map(ljust, line, widths)).rstrip() for line in lines)
    print(f"\x1b[1m{heading}\x1b[0m" if sys.stdout.isatty() else heading, *body, sep="\n")
