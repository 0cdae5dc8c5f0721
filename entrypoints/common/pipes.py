"""The standard streams of a face that speaks JSON, and the cutting of its input into lines."""

import asyncio
import codecs
import json
import os
import select
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, BinaryIO

from pydantic_core import from_json

from ama.domain.errors import UsageError
from ama.domain.phrase import phrase
from ama.domain.text import well_formed
from ama.domain.units import MB

MAX_LINE_BYTES = 64 * MB
MAX_NESTING = 200

Line = bytes | UsageError


class LineSplitter:
    """A line is refused as it passes the limit, and the rest of it is dropped as it comes."""

    def __init__(self, max_bytes: int = MAX_LINE_BYTES) -> None:
        self._max_bytes = max_bytes
        self._line: bytearray | None = bytearray()

    def feed(self, chunk: bytes) -> list[Line]:
        """An empty chunk is the end of the input, which ends the last line too."""
        *ended, begun = (chunk or b"\n").split(b"\n")
        lines: list[Line] = []
        for piece in ended:
            lines += self._extend(piece)
            if self._line and not self._line.isspace():
                lines.append(bytes(self._line))
            self._line = bytearray()
        return lines + self._extend(begun)

    def _extend(self, piece: bytes) -> list[Line]:
        if self._line is None:
            return []
        if len(self._line) + len(piece) <= self._max_bytes:
            self._line += piece
            return []
        self._line = None
        limit = self._max_bytes >> 20
        message = phrase("The line is past the limit of {limit} MB. Send less.", limit=limit)
        return [UsageError(message)]


def parse_json(line: Line) -> Any:
    """Raises UsageError, which says what is wrong with the line."""
    if isinstance(line, UsageError):
        raise line
    try:
        return _loaded(line.removeprefix(codecs.BOM_UTF8).decode())
    except UnicodeDecodeError:
        raise UsageError(phrase("The line is not valid UTF-8. Encode it so.")) from None
    except (ValueError, RecursionError) as error:
        message = phrase(
            "The line is nested past {limit} levels: {error}. Send one object a line."
            if isinstance(error, RecursionError) or "recursion" in str(error)
            else "The line is not JSON: {error}. Send one object a line.",
            limit=MAX_NESTING,
            error=error,
        )
        raise UsageError(message) from None


def _loaded(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        if "hex escape" not in str(error):
            raise
    # JavaScript writes half an emoji as an escape, which the fast parser refuses.
    mended = well_formed(json.dumps(json.loads(text), ensure_ascii=False))
    return from_json(mended, allow_inf_nan=False)


_CHUNK_BYTES = 1 << 16


def take_standard_streams() -> tuple[int, BinaryIO]:
    """Reserve stdin and stdout. Other code then reads nothing, and prints to stderr."""
    sys.stdout.flush()
    input_fd, output = os.dup(0), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    if sys.platform != "win32":  # A host may hand them over in non-blocking mode.
        os.set_blocking(input_fd, True)
        os.set_blocking(output.fileno(), True)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return input_fd, output


async def read_lines(input_fd: int) -> AsyncIterator[Line]:
    """Reads only as fast as the lines are taken. A thread reads files and Windows' pipes too."""
    loop = asyncio.get_running_loop()
    chunks: asyncio.Queue[bytes] = asyncio.Queue(1)
    has_room = threading.Semaphore()

    def pump() -> None:
        chunk = None
        while chunk != b"":
            chunk = _read(input_fd)
            has_room.acquire()
            loop.call_soon_threadsafe(chunks.put_nowait, chunk)

    _in_background(pump)
    splitter, chunk = LineSplitter(), None
    while chunk != b"":
        chunk = await chunks.get()
        has_room.release()
        for line in splitter.feed(chunk):
            yield line


def when_reader_leaves(output_fd: int, left: Callable[[], object]) -> None:
    """Call `left` once the host closes stdout. The next write may be minutes away."""
    if sys.platform == "win32":
        return
    loop, hung_up = asyncio.get_running_loop(), select.POLLERR | select.POLLHUP

    def watch() -> None:
        watching = select.poll()
        watching.register(output_fd, hung_up)
        if any(happened & hung_up for _, happened in watching.poll()):
            loop.call_soon_threadsafe(left)

    _in_background(watch)


def _read(input_fd: int) -> bytes:
    try:
        return os.read(input_fd, _CHUNK_BYTES)
    except OSError:  # Such as a socket that the host's death has reset.
        return b""


def _in_background(work: Callable[[], None]) -> None:
    def until_loop_closes() -> None:
        with suppress(RuntimeError):
            work()

    threading.Thread(target=until_loop_closes, daemon=True).start()
