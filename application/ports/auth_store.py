from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

AuthEntry = Mapping[str, Any]
"""One entry of auth.json, validated and in the file's own spelling: a key or a login."""


class AuthStore(Protocol):
    def entries(self) -> Mapping[str, AuthEntry]:
        """Read afresh, by `provider` or `provider@channel`. Raises ConfigError if damaged."""

    def locked(self) -> AbstractAsyncContextManager[None]:
        """Keep out every other writer, in this process or another."""

    def save(self, changes: Mapping[str, AuthEntry | None]) -> None:
        """Replace these entries in one atomic step; None removes one. Call it under `locked`."""
