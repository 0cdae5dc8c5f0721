from typing import Protocol

from ama.domain.models.credential import Credential
from ama.domain.models.model import Model


class Credentials(Protocol):
    async def for_model(self, model: Model) -> Credential:
        """The key for this model's host, already known to the mask. Cheap after the first call.

        Raises ModelError (`key_missing`) when there is none, CallFailed for an expired login.
        """

    def require(self, model: Model) -> None:
        """Raise as `for_model` would if no key or login is set. It runs and sends nothing."""

    async def renew(self, model: Model, refused: Credential) -> Credential | None:
        """Another credential after a 401, or None if there can be no other."""
