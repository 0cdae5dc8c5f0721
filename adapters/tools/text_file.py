"""Decoding a file so that encoding it again gives the same bytes."""

import codecs
import os
import re
import stat
from collections.abc import Iterable
from typing import BinaryIO

from ama.application.ports.tools import ToolOutput
from ama.domain.conversation.messages import Content, Text
from ama.domain.errors import ToolError
from ama.domain.secrets import Secrets

BOM = "\ufeff"
HEAD_BYTES = 8192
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


LINE_CUT = "… [line cut]"


def clip_line(line: str, max_chars: int, secrets: Secrets) -> str:
    """Masks first, so that the cut leaves no half of a secret."""
    masked = secrets.mask(line)
    return masked if len(masked) <= max_chars else masked[:max_chars] + LINE_CUT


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


def listing(lines: list[str], *notes: str, **details: str | int) -> ToolOutput:
    """What was read or found. `lines` in its details lets a face show just the count."""
    return ToolOutput(with_notes(lines, *notes), details={"lines": len(lines), **details})
