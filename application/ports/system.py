"""The plainest ports: the time, the machine, a new file and a way to warn the user."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar


class Clock(Protocol):
    def now(self) -> float:
        """Epoch seconds."""

    async def sleep(self, seconds: float) -> None: ...


class Machine(Protocol):
    """The computer that ama runs on."""

    def describe(self) -> str:
        """Its system and shell, for the model."""

    def today(self) -> str:
        """The local date, as YYYY-MM-DD."""


def now_ms(clock: Clock) -> int:
    return round(clock.now() * 1000)


T = TypeVar("T")


async def within(clock: Clock, seconds: float, work: Awaitable[T]) -> T:
    """`asyncio.wait_for` on the clock port: cancels the work and raises TimeoutError."""
    working = asyncio.ensure_future(work)
    timer = asyncio.ensure_future(clock.sleep(seconds))
    try:
        await asyncio.wait((working, timer), return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        raise TimeoutError
    finally:
        working.cancel()
        timer.cancel()
        await asyncio.gather(working, timer, return_exceptions=True)


CreateFile = Callable[[str, str], None]
"""Saves text at a path. Raises OSError, and FileExistsError rather than replace anything."""

Warn = Callable[[str], None]
"""Tells the user of something that does not stop the work."""
