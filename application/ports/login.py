from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from ama.domain.login.attempt import Callback, DeviceCode, Grant, IssuedTokens
from ama.domain.login.flavor import Flavor
from ama.domain.models.request import Credential
from ama.domain.usage import Quota


class Issuer(Protocol):
    """Tokens are known to the mask before they are returned. A fault that may pass raises
    CallFailed, and any other LoginFailed."""

    async def exchange(self, flavor: Flavor, grant: Grant) -> IssuedTokens: ...

    async def verify(self, flavor: Flavor, id_token: str, nonce: str) -> None:
        """Check the signature, issuer, audience, expiry and nonce."""

    async def refresh(self, flavor: Flavor, refresh_token: str) -> IssuedTokens:
        """Spends the token. Raises LoginExpired only if it can never work again."""

    async def revoke(self, flavor: Flavor, refresh_token: str) -> None: ...

    async def device_code(self, flavor: Flavor) -> DeviceCode: ...

    async def device_grant(self, flavor: Flavor, device: DeviceCode) -> Grant | None:
        """None until the user has entered the code."""


class Installation(Protocol):
    """The ids by which the issuer knows this copy of ama. A logout keeps them."""

    def host_id(self) -> str:
        """Made and stored on first use."""

    def client_id(self, issuer: str) -> str | None: ...

    def keep_client_id(self, issuer: str, client_id: str) -> None: ...


class CallbackPort(Protocol):
    @property
    def number(self) -> int: ...

    async def receive(self, is_expected: Callable[[Callback], bool]) -> Callback:
        """Turns every other request away, and goes on waiting."""


Listen = Callable[[Sequence[int]], AbstractAsyncContextManager[CallbackPort]]
"""Listens on the first free loopback port of these; 0 is any. LoginFailed if all are busy."""


class QuotaSource(Protocol):
    async def __call__(self, flavor: Flavor, credential: Credential) -> Quota:
        """Raises CallFailed, with the status of a refusal."""
