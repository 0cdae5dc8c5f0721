from collections.abc import Sequence
from typing import Literal

from ama.application.ports.auth_store import AuthEntry, AuthStore
from ama.domain.value import value


@value
class StoredKey:
    """All that may be shown of an entry."""

    name: str
    kind: Literal["key", "command", "oauth"]
    flavor: str | None = None
    plan: str | None = None
    needs_login: bool = False


def _described(name: str, entry: AuthEntry) -> StoredKey:
    if entry.get("type") == "oauth":
        expired = entry.get("needsLogin", False)
        return StoredKey(name, "oauth", entry["flavor"], entry.get("planType"), expired)
    return StoredKey(name, "command" if entry["apiKey"].startswith("!") else "key")


@value
class ListKeys:
    stores: Sequence[AuthStore]

    def __call__(self) -> list[list[StoredKey]]:
        """One list for each store, in lookup order."""
        return [[_described(*item) for item in store.entries().items()] for store in self.stores]
