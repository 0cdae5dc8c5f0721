"""Probing models with minimal requests, many at a time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from ama.application.call_model import CallModel, CallWatcher
from ama.application.ports.system import Clock
from ama.domain.conversation.stream import BlockStart, Delta, StreamEvent, StreamListener
from ama.domain.errors import ModelError
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.phrase import phrase
from ama.domain.relays.probing import (
    GRACE_S,
    RATE_LIMIT_WAIT_S,
    Probe,
    ProbeLimits,
    ends_probing,
    is_rate_limit,
    minimal_request,
)
from ama.domain.value import value


class _FirstOutput(CallWatcher):
    """Notes when a reply starts, and when its first content arrives."""

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self.started: asyncio.Future[None] = loop.create_future()
        self.content: asyncio.Future[None] = loop.create_future()

    def attempt_started(self, request: ModelRequest) -> StreamListener:
        return self._on_event

    def _on_event(self, event: StreamEvent) -> None:
        if not self.started.done():
            self.started.set_result(None)
        # An empty block proves nothing: relays open one before their upstream has answered.
        is_call = isinstance(event, BlockStart) and event.type == "toolcall_start"
        if (is_call or isinstance(event, Delta)) and not self.content.done():
            self.content.set_result(None)


@value
class ProbeModel:
    """Finds out whether one model answers, with as little output as possible."""

    call_model: CallModel
    clock: Clock

    async def __call__(self, model: Model, timeout_s: float) -> None:
        """Hang up as soon as the model is seen to answer. Raises CallFailed if it does not."""
        seen = _FirstOutput()
        call = asyncio.ensure_future(self.call_model(minimal_request(model), seen))
        try:
            await self._wait(timeout_s, call, seen.started)
            if not (call.done() or seen.started.done()):
                message = phrase(
                    "No answer within {timeout_s:g} s. A longer --probe-timeout may help.",
                    timeout_s=timeout_s,
                )
                raise CallFailed("network", message)
            await self._wait(GRACE_S, call, seen.content)
            if call.done() and not seen.content.done():
                call.result()
        finally:
            call.cancel()
            await asyncio.gather(call, return_exceptions=True)

    async def _wait(self, seconds: float, *events: asyncio.Future[Any]) -> None:
        timer = asyncio.ensure_future(self.clock.sleep(seconds))
        try:
            await asyncio.wait((*events, timer), return_when=asyncio.FIRST_COMPLETED)
        finally:
            timer.cancel()


@value
class Probing:
    """The results of a batch of probes."""

    probes: list[list[Probe]]
    """In the order of the jobs, however they finished."""
    seconds: float
    stopped_by: str


class _Throttle:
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
    """Runs many probes at once, slows down at a rate limit and stops at a refused key."""

    probe_model: Callable[[Model, float], Awaitable[None]]
    clock: Clock

    async def __call__(
        self,
        jobs: Sequence[Sequence[Model]],
        limits: ProbeLimits,
        on_progress: Callable[[int, int], None],
    ) -> Probing:
        """Jobs run side by side. Each tries its channels in turn, until one passes."""
        throttle, started_at, done = _Throttle(limits.concurrency), self.clock.now(), 0

        async def run(job: Sequence[Model]) -> list[Probe]:
            nonlocal done
            probes: list[Probe] = []
            for model in job:
                async with throttle.slot():
                    probes.append(await self._probe(model, limits.timeout_ms / 1000, throttle))
                if probes[-1].verdict == "passed":
                    break
            done += 1
            on_progress(done, len(jobs))
            return probes

        on_progress(0, len(jobs))
        probes = await asyncio.gather(*map(run, jobs))
        return Probing(probes, self.clock.now() - started_at, throttle.stopped_by)

    async def _probe(
        self, model: Model, timeout_s: float, throttle: _Throttle, *, is_retry: bool = False
    ) -> Probe:
        if throttle.stopped_by:
            return Probe(model, "not probed")
        try:
            await self.probe_model(model, timeout_s)
            return Probe(model, "passed")
        except ModelError as keyless:
            return Probe(model, "not probed", keyless.message)
        except CallFailed as failure:
            if not is_rate_limit(failure):
                if ends_probing(failure):
                    throttle.stop(failure)
                return Probe(model, "failed", failure.message)
            if is_retry:
                throttle.stop(failure)
                # A rate limit says nothing against the model.
                return Probe(model, "not probed", failure.message)
            throttle.halve()
        # It waits in its slot, or all the other probes would run into the limit first.
        await self.clock.sleep(RATE_LIMIT_WAIT_S)
        async with throttle.one_retry_at_a_time:
            return await self._probe(model, timeout_s, throttle, is_retry=True)
