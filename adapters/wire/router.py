from collections.abc import Callable

from ama.application.ports.gateway import ModelGateway
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.models.credential import Credential
from ama.domain.models.request import ModelRequest


class RoutingGateway:
    """Picks the gateway by the model's protocol, and builds only the one that is used."""

    def __init__(self, real: Callable[[], ModelGateway], fake: Callable[[], ModelGateway]) -> None:
        self._real = real
        self._fake = fake

    async def send(self, request: ModelRequest, credential: Credential, reply: ReplyDraft) -> None:
        gateway = self._fake() if request.model.api == "fake" else self._real()
        await gateway.send(request, credential, reply)
