from collections.abc import Callable

from ama.application.ports.credentials import Credentials
from ama.domain.models.credential import Credential
from ama.domain.models.model import Model


class RouteCredentials:
    """A login for a subscription and a key for all else. The login's code loads on first use."""

    def __init__(self, keys: Credentials, logins: Callable[[], Credentials]) -> None:
        self._keys = keys
        self._logins = logins

    async def for_model(self, model: Model) -> Credential:
        return await self._source(model).for_model(model)

    def require(self, model: Model) -> None:
        self._source(model).require(model)

    async def renew(self, model: Model, refused: Credential) -> Credential | None:
        return await self._source(model).renew(model, refused)

    def _source(self, model: Model) -> Credentials:
        return self._logins() if model.subscription else self._keys
