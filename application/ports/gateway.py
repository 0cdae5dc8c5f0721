from typing import Protocol

from ama.domain.conversation.draft import ReplyDraft
from ama.domain.models.credential import Credential
from ama.domain.models.request import ModelRequest


class ModelGateway(Protocol):
    async def send(self, request: ModelRequest, credential: Credential, reply: ReplyDraft) -> None:
        """Make one attempt, writing into `reply` as the answer arrives.

        Returns only for a complete reply; anything else raises CallFailed. A cancel
        disconnects at once.
        """
