import asyncio
from collections.abc import Awaitable
from contextlib import aclosing
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from ama.container.wire import WireWiring

T = TypeVar("T")


def run_online(wiring: "WireWiring", work: Awaitable[T]) -> T:
    """Run a use case to its end, then close the connections that it opened."""

    async def run() -> T:
        async with aclosing(wiring.http()):
            return await work

    return asyncio.run(run())
