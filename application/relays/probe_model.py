import asyncio
from typing import Any

from ama.application.call_model import CallModel, CallWatcher
from ama.application.ports.clock import Clock
from ama.domain.conversation.stream import BlockStart, Delta, StreamEvent, StreamListener
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.relays.probing import GRACE_S, minimal_request
from ama.domain.value import value


class _Signs(CallWatcher):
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
    call_model: CallModel
    clock: Clock

    async def __call__(self, model: Model, timeout_s: float) -> None:
        """Hang up as soon as the model is seen to answer. Raises CallFailed if it does not."""
        signs = _Signs()
        call = asyncio.ensure_future(self.call_model(minimal_request(model), signs))
        try:
            await self._wait(timeout_s, call, signs.started)
            if not (call.done() or signs.started.done()):
                advice = "A longer --probe-timeout may help."
                raise CallFailed("network", f"No answer within {timeout_s:g} s. {advice}")
            await self._wait(GRACE_S, call, signs.content)
            if call.done() and not signs.content.done():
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
