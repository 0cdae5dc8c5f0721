import random
from collections.abc import Awaitable, Callable
from typing import TypeVar, cast

import tenacity

from ama.domain.models.failure import CallFailed
from ama.domain.settings import RetrySettings
from ama.domain.value import component

T = TypeVar("T")

_JITTER_SHARE = 0.25
_LONGEST_ASKED_WAIT_S = 120.0


@component
class TenacityRetrier:
    jitter: Callable[[], float] = random.random

    async def __call__(
        self,
        attempt: Callable[[], Awaitable[T]],
        settings: RetrySettings,
        *,
        wants_retry: Callable[[CallFailed], bool],
        before_sleep: Callable[[int, CallFailed, float], None],
        sleep: Callable[[float], Awaitable[None]],
    ) -> T:
        longest_s = settings.max_delay_ms / 1000
        backoff = tenacity.wait_exponential(settings.base_delay_ms / 1000, max=longest_s)

        def is_worth_retrying(error: BaseException) -> bool:
            return (
                isinstance(error, CallFailed)
                and error.retryable
                and (error.retry_after_s or 0) <= max(longest_s, _LONGEST_ASKED_WAIT_S)
                and wants_retry(error)
            )

        def delay_s(state: tenacity.RetryCallState) -> float:
            if (asked_s := _failure(state).retry_after_s) is not None:
                return asked_s
            return backoff(state) * (1 - _JITTER_SHARE * self.jitter())

        return await tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(is_worth_retrying),
            stop=tenacity.stop_after_attempt(1 + settings.max_retries if settings.enabled else 1),
            wait=delay_s,
            before_sleep=lambda at: before_sleep(
                at.attempt_number, _failure(at), at.upcoming_sleep
            ),
            sleep=sleep,
            reraise=True,
        )(attempt)


def _failure(state: tenacity.RetryCallState) -> CallFailed:
    return cast(CallFailed, state.outcome and state.outcome.exception())
