"""The life of a face that serves another program on the standard streams."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, BinaryIO

from ama.common import exit_codes
from ama.common.pipes import Line, read_lines, take_standard_streams, when_reader_leaves
from ama.common.signals import run_until_signal
from ama.domain.value import value


@value
class Client:
    """The program at the other end."""

    lines: AsyncIterator[Line]
    output: BinaryIO
    gone: asyncio.Event
    """Set once it reads no more."""

    async def serve(self, answering: Coroutine[Any, Any, None]) -> int:
        """Answer until the input ends or the client goes away. Returns the exit code."""
        serving, leaving = asyncio.create_task(answering), asyncio.create_task(self.gone.wait())
        try:
            await asyncio.wait([serving, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not serving.done():
                return exit_codes.CLOSED_OUTPUT
            serving.result()
            return exit_codes.OK
        finally:
            serving.cancel()
            leaving.cancel()
            await asyncio.wait([serving])


def run_server(serve: Callable[[Client], Awaitable[int]]) -> int:
    input_fd, output = take_standard_streams()

    async def main() -> int:
        client = Client(read_lines(input_fd), output, asyncio.Event())
        when_reader_leaves(output.fileno(), client.gone.set)
        return await serve(client)

    try:
        return run_until_signal(main(), output.fileno())
    finally:
        with suppress(OSError):
            output.close()
