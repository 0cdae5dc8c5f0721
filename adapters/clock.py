"""The system's time, and time limits that allow for a suspended process."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

_LATE_S = 0.05
_MAX_CATCH_UP_S = 5.0


class SystemClock:
    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class Alarm:
    """Calls back after a delay. If ama was suspended at that moment, as by Ctrl+Z, it first gets
    time to read what arrived meanwhile."""

    def __init__(self, delay_s: float, callback: Callable[[], object]) -> None:
        self._loop = asyncio.get_running_loop()
        self._callback = callback
        self._timer = self._loop.call_later(delay_s, self._ring)

    def cancel(self) -> None:
        self._timer.cancel()

    def _ring(self) -> None:
        late_s = self._loop.time() - self._timer.when()
        if late_s > _LATE_S:
            self._timer = self._loop.call_later(min(late_s, _MAX_CATCH_UP_S), self._callback)
        else:
            self._callback()


@asynccontextmanager
async def time_limit(seconds: float | None) -> AsyncIterator[None]:
    """As `asyncio.timeout`, but timed by an Alarm."""
    async with asyncio.timeout(None) as timeout:
        alarm = None if seconds is None else Alarm(seconds, lambda: timeout.reschedule(0))
        try:
            yield
        finally:
            if alarm:
                alarm.cancel()
