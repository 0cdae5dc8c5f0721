"""The process's stdin and stdout, kept for the protocol alone."""

import asyncio
import os
import select
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import BinaryIO

from ama.rpc.framing import Line, LineSplitter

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
