import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from ama.application.ports.clock import Clock
from ama.domain.errors import ModelError
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.relays.probing import (
    RATE_LIMIT_WAIT_S,
    Probe,
    ProbeLimits,
    ends_probing,
    is_rate_limit,
)
from ama.domain.value import value


class Probing(NamedTuple):
    probes: list[list[Probe]]
    """In the order of the jobs, however they finished."""
    seconds: float
    stopped_by: str


class _Traffic:
    """How many requests may be in flight, and whether any may still start."""

    def __init__(self, limit: int) -> None:
        self.stopped_by = ""
        self.one_retry_at_a_time = asyncio.Lock()
        self._limit = limit
        self._in_flight = 0
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    def halve(self) -> None:
        self._limit = max(1, self._limit // 2)

    def stop(self, failure: CallFailed) -> None:
        self.stopped_by = self.stopped_by or failure.message

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._queue:
            while self._in_flight >= self._limit:
                self._freed.clear()
                await self._freed.wait()
            self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._freed.set()


@value
class ProbeChannels:
    probe_model: Callable[[Model, float], Awaitable[None]]
    clock: Clock

    async def __call__(
        self,
        jobs: Sequence[Sequence[Model]],
        limits: ProbeLimits,
        on_progress: Callable[[int, int], None],
    ) -> Probing:
        """Jobs run side by side. Each tries its channels in turn, until one passes."""
        traffic, started_at, done = _Traffic(limits.concurrency), self.clock.now(), 0

        async def run(job: Sequence[Model]) -> list[Probe]:
            nonlocal done
            probes: list[Probe] = []
            for model in job:
                async with traffic.slot():
                    probes.append(await self._probe(model, limits.timeout_ms / 1000, traffic))
                if probes[-1].verdict == "passed":
                    break
            done += 1
            on_progress(done, len(jobs))
            return probes

        on_progress(0, len(jobs))
        probes = await asyncio.gather(*map(run, jobs))
        return Probing(probes, self.clock.now() - started_at, traffic.stopped_by)

    async def _probe(
        self, model: Model, timeout_s: float, traffic: _Traffic, *, is_retry: bool = False
    ) -> Probe:
        if traffic.stopped_by:
            return Probe(model, "not probed")
        try:
            await self.probe_model(model, timeout_s)
            return Probe(model, "passed")
        except ModelError as keyless:
            return Probe(model, "not probed", keyless.message)
        except CallFailed as failure:
            if not is_rate_limit(failure):
                if ends_probing(failure):
                    traffic.stop(failure)
                return Probe(model, "failed", failure.message)
            if is_retry:
                traffic.stop(failure)
                # A rate limit says nothing against the model.
                return Probe(model, "not probed", failure.message)
            traffic.halve()
        # It waits in its slot, or all the other probes would run into the limit first.
        await self.clock.sleep(RATE_LIMIT_WAIT_S)
        async with traffic.one_retry_at_a_time:
            return await self._probe(model, timeout_s, traffic, is_retry=True)
