from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from ama.domain.models.failure import CallFailed

T = TypeVar("T")


class Retrier(Protocol):
    async def __call__(
        self,
        attempt: Callable[[], Awaitable[T]],
        delay_s: Callable[[int, CallFailed], float | None],
        wait: Callable[[int, CallFailed, float], Awaitable[None]],
    ) -> T:
        """Run `attempt` until it returns.

        After the nth CallFailed, counted from 1, `delay_s(n, failure)` is asked once. None
        raises that failure; otherwise `wait(n, failure, delay)` is awaited before the next try.
        """
