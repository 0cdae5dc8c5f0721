from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from ama.domain.models.failure import CallFailed
from ama.domain.settings import RetrySettings

T = TypeVar("T")


class Retrier(Protocol):
    async def __call__(
        self,
        attempt: Callable[[], Awaitable[T]],
        settings: RetrySettings,
        *,
        wants_retry: Callable[[CallFailed], bool],
        before_sleep: Callable[[int, CallFailed, float], None],
        sleep: Callable[[float], Awaitable[None]],
    ) -> T:
        """Run `attempt` until it returns, or raise its last failure.

        A passing fault is retried after the wait that the server asks for, or else after one
        that doubles each time. `before_sleep` gets the number of failures, the last one and
        that wait in seconds.
        """
