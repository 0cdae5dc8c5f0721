"""Decoding a file so that encoding it again gives the same bytes."""

import codecs
import os
import re
import stat
from typing import BinaryIO

from ama.domain.errors import ToolError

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
