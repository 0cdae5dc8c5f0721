import asyncio
import heapq
from collections.abc import Awaitable, Callable
from itertools import count


async def _let_tasks_run() -> None:
    for _ in range(50):
        await asyncio.sleep(0)


class FakeClock:
    """Time passes only when a test moves it.

    A sleep of at most `skip_s` ends at once and moves the clock, which suits retry waits.
    `settle` lets woken tasks finish their work; give your own if they do real I/O.
    """

    def __init__(
        self,
        start: float = 1_800_000_000.0,
        *,
        skip_s: float = 0.0,
        settle: Callable[[], Awaitable[None]] = _let_tasks_run,
    ) -> None:
        self._now = start
        self._skip_s = skip_s
        self._settle = settle
        self._sleepers: list[tuple[float, int, asyncio.Future[None]]] = []
        self._order = count()

    def now(self) -> float:
        return self._now

    async def sleep(self, seconds: float) -> None:
        if seconds <= self._skip_s:
            self._now += max(0.0, seconds)
            await asyncio.sleep(0)
            return
        woken = asyncio.get_running_loop().create_future()
        heapq.heappush(self._sleepers, (self._now + seconds, next(self._order), woken))
        await woken

    async def advance(self, seconds: float) -> None:
        """Wake each sleeper at its own time, in order."""
        end = self._now + seconds
        await self._settle()
        while self._sleepers and self._sleepers[0][0] <= end:
            due, _, woken = heapq.heappop(self._sleepers)
            if not woken.done():
                self._now = max(self._now, due)
                woken.set_result(None)
                await self._settle()
        self._now = max(self._now, end)

    def jump(self, seconds: float) -> None:
        """Lose time with no timer firing, as a suspended laptop does."""
        self._now += seconds
