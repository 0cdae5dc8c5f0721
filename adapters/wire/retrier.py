from collections.abc import Awaitable, Callable
from typing import TypeVar

from ama.domain.models.failure import CallFailed

T = TypeVar("T")


class TenacityRetrier:
    async def __call__(
        self,
        attempt: Callable[[], Awaitable[T]],
        delay_s: Callable[[int, CallFailed], float | None],
        wait: Callable[[int, CallFailed, float], Awaitable[None]],
    ) -> T:
        # Most calls never fail, so tenacity loads with the first failure and takes it from there.
        try:
            return await attempt()
        except CallFailed as failure:
            first = [failure]
        from tenacity import AsyncRetrying, RetryCallState

        planned: list[tuple[int, CallFailed, float]] = []

        def plan(state: RetryCallState) -> bool:
            failure = state.outcome.exception() if state.outcome else None
            if not isinstance(failure, CallFailed):
                return False
            delay = delay_s(state.attempt_number, failure)
            if delay is not None:
                planned.append((state.attempt_number, failure, delay))
            return delay is not None

        async def call() -> T:
            if first:
                raise first.pop()
            return await attempt()

        async def sleep(_: float) -> None:
            await wait(*planned.pop())

        return await AsyncRetrying(retry=plan, sleep=sleep)(call)
