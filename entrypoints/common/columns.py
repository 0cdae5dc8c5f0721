"""Padding and wrapping by display width, in which a Chinese character takes two columns."""

import re

from rich.cells import cell_len

_CHINESE = "\u3400-\u9fff"
_OPENING = "（“"
_CLOSING = "，。、；：！？）”"
# What no line break may split: a word or one Chinese character, with its punctuation.
_UNBROKEN = re.compile(rf"\s*[{_OPENING}]*(?:[^\s{_CHINESE}{_OPENING}{_CLOSING}]+|\S)[{_CLOSING}]*")


def ljust(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def rjust(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def wrap(text: str, width: int) -> list[str]:
    """One paragraph as lines. A word that is wider than `width` stays whole."""
    lines: list[str] = []
    for piece in _UNBROKEN.findall(re.sub(r"\s", " ", text)):
        if not lines:
            lines.append(piece)
        elif cell_len(lines[-1] + piece) <= width:
            lines[-1] += piece
        else:
            lines.append(piece.lstrip())
    return lines
