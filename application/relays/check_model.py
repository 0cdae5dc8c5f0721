from typing import NamedTuple

from ama.application.call_model import CallModel
from ama.application.ports.clock import Clock
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.models.model import Model
from ama.domain.relays.probing import minimal_request
from ama.domain.value import value


class Checked(NamedTuple):
    reply: AssistantMessage
    seconds: float


@value
class CheckModel:
    call_model: CallModel
    clock: Clock

    async def __call__(self, model: Model) -> Checked:
        """One minimal request, never retried. Raises CallFailed."""
        sent_at = self.clock.now()
        reply = await self.call_model(minimal_request(model))
        return Checked(reply, self.clock.now() - sent_at)
