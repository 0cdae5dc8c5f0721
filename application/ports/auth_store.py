from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from ama.domain.models.keys import StoredCredential


class AuthStore(Protocol):
    """One file of keys and logins."""

    def entries(self) -> Mapping[str, StoredCredential]:
        """Read afresh, by `provider` or `provider@channel`. Raises ConfigError if damaged."""

    def locked(self) -> AbstractAsyncContextManager[None]:
        """Keep out every other writer, in this process or another."""

    def save(self, changes: Mapping[str, StoredCredential | None]) -> None:
        """Replace these entries in one atomic step; None removes one. Call it under `locked`."""
