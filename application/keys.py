"""Storing, listing and removing the keys in auth.json."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from ama.application.ports.keys import AuthStore
from ama.domain.config import CHANNEL_NAME, PROVIDER_ID, is_header_value
from ama.domain.errors import ModelError, UsageError
from ama.domain.models.keys import Login, StoredCredential, StoredKey
from ama.domain.phrase import phrase
from ama.domain.secrets import MASK
from ama.domain.value import value


def check_entry_name(name: str) -> None:
    if not (name.isprintable() and re.fullmatch(f"{PROVIDER_ID}(@{CHANNEL_NAME})?", name)):
        raise UsageError(
            phrase("Name a provider or provider@channel, such as openai or zhipu@coding.")
        )


def usable_key(typed: str) -> str:
    """The key, or `!command`, less the whitespace around it."""
    key = typed.strip()
    if not key.removeprefix("!"):
        raise UsageError(phrase("The key is empty. Type it at the prompt, or pipe it in."))
    if MASK in key:
        raise UsageError(
            phrase("{mask} stands in for a hidden key. Give the key itself.", mask=MASK)
        )
    if not key.startswith("!") and (" " in key or not is_header_value(key)):
        raise UsageError(
            phrase(
                "The key holds a space, a line break or a character outside ASCII. Copy it again, "
                "with nothing around it."
            )
        )
    return key


@value
class StoreKey:
    """Stores a key. The address and variables of the key that it replaces stay."""

    store: AuthStore

    async def __call__(self, name: str, typed: str) -> None:
        check_entry_name(name)
        key = usable_key(typed)
        async with self.store.locked():
            entry = self.store.entries().get(name) or StoredKey(key)
            if isinstance(entry, Login):
                raise UsageError(
                    phrase("{name} holds a login. Run `ama auth logout {name}` first.", name=name)
                )
            self.store.save({name: replace(entry, key=key)})


@value
class KeySummary:
    """What may be shown of a stored key or login."""

    name: str
    kind: Literal["key", "command", "oauth"]
    flavor: str | None = None
    plan: str | None = None
    needs_login: bool = False


def _described(name: str, entry: StoredCredential) -> KeySummary:
    if isinstance(entry, Login):
        return KeySummary(name, "oauth", entry.flavor, entry.plan_type, entry.needs_login)
    return KeySummary(name, "command" if entry.key.startswith("!") else "key")


@value
class ListKeys:
    """Lists the stored keys and logins, without their values."""

    stores: Sequence[AuthStore]

    def __call__(self) -> list[list[KeySummary]]:
        """One list for each store, in lookup order."""
        return [[_described(*item) for item in store.entries().items()] for store in self.stores]


@value
class RemoveKey:
    """Deletes a stored key. A login has to be ended with `SignOut` instead."""

    store: AuthStore

    async def __call__(self, name: str) -> None:
        # Also before the lock, which would create the config folder for nothing.
        self._check_is_a_key(name)
        async with self.store.locked():
            self._check_is_a_key(name)
            self.store.save({name: None})

    def _check_is_a_key(self, name: str) -> None:
        entry = self.store.entries().get(name)
        if entry is None:
            raise ModelError(
                phrase(
                    "No key is stored for {name}. `ama auth list` shows those that are.", name=name
                ),
                code="key_missing",
            )
        if isinstance(entry, Login):
            raise UsageError(
                phrase("{name} holds a login. End it with `ama auth logout {name}`.", name=name)
            )
