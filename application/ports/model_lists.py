from collections.abc import Sequence
from typing import Protocol

from ama.domain.models.credential import Credential
from ama.domain.models.model import Model
from ama.domain.relays.discovery import ServedModel


class ModelLists(Protocol):
    async def __call__(self, endpoint: Model, credential: Credential) -> Sequence[ServedModel]:
        """Every page of the list of the server that `endpoint` is on, repeats and all.

        Raises CallFailed, with the status of a refusal, for anything that is no model list.
        """
