"""Decoding a file so that encoding it again gives the same bytes."""

import codecs
import os
import re
import stat
from collections.abc import Iterable
from typing import BinaryIO

from ama.application.ports.tools import ToolContext, ToolOutput
from ama.domain.conversation.messages import Content, Text
from ama.domain.conversation.reads import NUMBERED_EVERY, line_number
from ama.domain.errors import ToolError
from ama.domain.secrets import Secrets

BOM = "\ufeff"
HEAD_BYTES = 8192
LINE_CUT = "… [line cut]"
_LEFT_OUT = (
    r"(?m)^\[(?:Lines \d+-\d+ are the same as .*|The (?:\d+ )?lines? above occurs? \d+ times .*"
    rf"|.*More follows: use offset=\d+\.)](?=\r?$)|{re.escape(LINE_CUT)}"
)
"""The notes that stand for text which a result does not show."""
_UNDECODED = re.compile("[\udc80-\udcff]")


def open_regular(path: str) -> BinaryIO:
    """Open a file for reading. A pipe or device is refused, since reading it may never end."""
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        raise ToolError(f"{path} is a folder. Use glob to see its files.")
    if not stat.S_ISREG(mode):
        raise ToolError(f"{path} is a pipe, socket or device, not a regular file.")
    return open(path, "rb")


def encoding_of(head: bytes, path: str) -> str:
    """UTF-16 if a byte order mark says so, else UTF-8. Decoding with it keeps the mark."""
    if head.startswith(codecs.BOM_UTF16_LE) and not head.startswith(codecs.BOM_UTF32_LE):
        return "utf-16-le"
    if head.startswith(codecs.BOM_UTF16_BE):
        return "utf-16-be"
    if b"\0" in head[:HEAD_BYTES]:
        raise ToolError(f"{path} is a binary file. Use bash to work with it.")
    return "utf-8"


def lossless_errors(encoding: str) -> str:
    return "surrogateescape" if encoding == "utf-8" else "surrogatepass"


def has_undecoded(text: str) -> bool:
    """Whether it stands for bytes that are not UTF-8."""
    return not text.isascii() and bool(_UNDECODED.search(text))


def newline_of(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def clip_line(line: str, max_chars: int, secrets: Secrets) -> str:
    """Masks first, so that the cut leaves no half of a secret."""
    masked = secrets.mask(line)
    return masked if len(masked) <= max_chars else masked[:max_chars] + LINE_CUT


def refuse_copied_marks(old: str, new: str) -> None:
    """A model that copies from a result can take ama's notes and line numbers along."""
    if notes := set(re.findall(_LEFT_OUT, new)) - set(re.findall(_LEFT_OUT, old)):
        raise ToolError(
            f"{min(notes)!r} stands for text that a result left out, and writing it would lose "
            "that text. Use edit on the text around it."
        )
    if line := _copied_with_number(*(re.split(r"\r?\n", text) for text in (old, new))):
        raise ToolError(f"{line[:80]!r} starts with a line number from read. Leave those out.")


def _copied_with_number(old: list[str], new: list[str]) -> str | None:
    """A new line that looks as `read` shows it. In a table, the lines around it have ids too."""
    known = set(old)
    labels = {number: line for line in new if "\t" in line and (number := line_number(line))}
    for number, line in labels.items():
        is_old_line = old[number - 1 : number] == [line.partition("\t")[2]]
        is_in_place = number % NUMBERED_EVERY == 0 and new[number - 1 : number] == [line]
        is_alone = number - 1 not in labels and number + 1 not in labels
        if (is_old_line or is_in_place) and is_alone and line not in known:
            return line
    return None


def take(lines: Iterable[str], limit: int, max_chars: int) -> tuple[list[str], bool]:
    """The first lines that fit, at least one, and whether there were more."""
    taken: list[str] = []
    for line in lines:
        max_chars -= len(line) + 1
        if len(taken) >= limit or (taken and max_chars < 0):
            return taken, True
        taken.append(line)
    return taken, False


def with_notes(lines: list[str], *notes: str) -> Content:
    return (Text("\n".join([*lines, *(f"[{note}]" for note in notes if note)])),)


def listing(
    context: ToolContext, lines: list[str], *notes: str, if_none: str = "", **details: str | int
) -> ToolOutput:
    """What was read or found. `lines` in its details lets a face show just the count."""
    if not context.for_model:
        for note in filter(None, notes):
            context.remark(f"[{note}]")
        notes = ()
    elif if_none and not lines:
        lines = [if_none]
    return ToolOutput(with_notes(lines, *notes), details={"lines": len(lines), **details})
