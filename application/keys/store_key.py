import re

from ama.application.ports.auth_store import AuthStore
from ama.domain.config import CHANNEL_NAME, PROVIDER_ID, is_header_value
from ama.domain.errors import UsageError
from ama.domain.secrets import MASK
from ama.domain.value import value


def check_entry_name(name: str) -> None:
    if not (name.isprintable() and re.fullmatch(f"{PROVIDER_ID}(@{CHANNEL_NAME})?", name)):
        raise UsageError("Name a provider or provider@channel, such as openai or zhipu@coding.")


def usable_key(typed: str) -> str:
    """The key, or `!command`, less the whitespace around it."""
    key = typed.strip()
    if not key.removeprefix("!"):
        raise UsageError("The key is empty. Type it at the prompt, or pipe it in.")
    if MASK in key:
        raise UsageError(f"{MASK} stands in for a hidden key. Give the key itself.")
    if not key.startswith("!") and (" " in key or not is_header_value(key)):
        raise UsageError(
            "The key holds a space, a line break or a character outside ASCII. "
            "Copy it again, with nothing around it."
        )
    return key


@value
class StoreKey:
    store: AuthStore

    async def __call__(self, name: str, typed: str) -> None:
        """The entry's other fields, such as its `baseUrl`, stay."""
        check_entry_name(name)
        key = usable_key(typed)
        async with self.store.locked():
            entry = self.store.entries().get(name, {})
            if entry.get("type") == "oauth":
                raise UsageError(f"{name} holds a login. Run `ama auth logout {name}` first.")
            self.store.save({name: {**entry, "apiKey": key}})
