from collections.abc import Awaitable, Callable

from ama.application.ports.clock import Clock
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.relays.cache_trial import CacheTrial, cache_request
from ama.domain.value import value


@value
class ProbeCache:
    call_model: Callable[[ModelRequest], Awaitable[AssistantMessage]]
    clock: Clock

    async def __call__(self, model: Model, tokens: int, gap_s: float) -> CacheTrial:
        request = cache_request(model, tokens)
        first = await self.call_model(request)
        await self.clock.sleep(gap_s)
        second = await self.call_model(request)
        return CacheTrial(model, first.usage, second.usage)
