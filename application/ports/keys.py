"""Ports for storing keys, and for getting the one that a request needs."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from ama.domain.models.keys import StoredCredential
from ama.domain.models.model import Model
from ama.domain.models.request import Credential


class AuthStore(Protocol):
    """One file of keys and logins."""

    def entries(self) -> Mapping[str, StoredCredential]:
        """Read afresh, by `provider` or `provider@channel`. Raises ConfigError if damaged."""

    def locked(self) -> AbstractAsyncContextManager[None]:
        """Keep out every other writer, in this process or another."""

    def save(self, changes: Mapping[str, StoredCredential | None]) -> None:
        """Replace these entries in one atomic step; None removes one. Call it under `locked`."""


def stored_credentials(stores: Sequence[AuthStore]) -> Mapping[str, StoredCredential]:
    """The entries of all the stores. An earlier store outranks a later one."""
    return {name: entry for store in reversed(stores) for name, entry in store.entries().items()}


class KeyCommands(Protocol):
    async def __call__(self, command: str, environ: Mapping[str, str]) -> str:
        """What the command prints. Raises AmaError, quoting none of it, if it fails or hangs."""


class Credentials(Protocol):
    async def for_model(self, model: Model) -> Credential:
        """The key for this model's host, already known to the mask. Cheap after the first call.

        Raises ModelError (`key_missing`) when there is none, CallFailed for an expired login.
        """

    def require(self, model: Model) -> None:
        """Raise as `for_model` would if no key or login is set. It runs and sends nothing."""

    async def renew(self, model: Model, refused: Credential) -> Credential | None:
        """Another credential after a 401, or None if there can be no other."""
