"""What commands print. Every line passes through here, so none can steer the terminal."""

import json
import sys
from collections.abc import Iterable, Sequence

from ama.domain.text import one_line, printable


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def note(text: str) -> None:
    """For people, beside a result that a program may be reading."""
    print(printable(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note(f"warning: {text}")


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one line a row, so that `grep` and `less -S` work on them."""
    from rich.cells import cell_len

    lines = [[one_line(printable(str(cell))) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    heading, *body = (
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        ).rstrip()
        for line in lines
    )
    print(f"\x1b[1m{heading}\x1b[0m" if sys.stdout.isatty() else heading, *body, sep="\n")
