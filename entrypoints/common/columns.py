"""Padding and wrapping by display width, in which a Chinese character takes two columns."""

import re
from collections.abc import Sequence
from itertools import pairwise

from rich.cells import cell_len

_CHINESE = "\u3400-\u9fff"
_OPENING = "（“"
_CLOSING = "，。、；：！？）”"
# What no line break may split: a word or one Chinese character, with its punctuation.
_UNBROKEN = re.compile(
    rf"\s*([{_OPENING}]*(?:[^\s{_CHINESE}{_OPENING}{_CLOSING}]+|\S)[{_CLOSING}]*)"
)


def ljust(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def rjust(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def aligned(rows: Sequence[tuple[str, str]]) -> str:
    """Names, with their texts in a second column."""
    column = max((cell_len(name) for name, _ in rows), default=0) + 2
    below = "\n" + " " * column
    return "\n".join(ljust(name, column) + text.replace("\n", below) for name, text in rows)


def has_chinese(text: str) -> bool:
    return bool(re.search(f"[{_CHINESE}]", text))


def line_breaks(text: str, width: int) -> list[int]:
    """Where the further lines of a paragraph start. A word wider than `width` stays whole."""
    breaks, used = [], 0
    for piece in _UNBROKEN.finditer(text.rstrip()):
        if used and used + cell_len(piece[0]) > width:
            breaks.append(piece.start(1))
            used = cell_len(piece[1])
        else:
            used += cell_len(piece[0])
    return breaks


def wrap(text: str, width: int) -> list[str]:
    text = re.sub(r"\s", " ", text).rstrip()
    edges = [0, *line_breaks(text, width), len(text)] if text else []
    return [text[start:end].rstrip() for start, end in pairwise(edges)]
