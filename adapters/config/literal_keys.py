"""Keys that are written out in a file, where others only point to a variable or a command."""

from collections.abc import Iterator
from typing import Any

from ama.domain.settings import ProviderRows

_SECRET_HEADER_WORDS = ("auth", "key", "token", "secret", "cookie")


def is_literal(api_key: str) -> bool:
    return api_key.startswith("$$") or not api_key.startswith(("$", "!"))


def endpoints(providers: ProviderRows) -> Iterator[Any]:
    """Every provider, channel and model: the places that can hold a key or headers."""
    for row in providers.values():
        yield row
        yield from row.get("channels", {}).values()
        yield from row.get("models", ())
        yield from row.get("modelOverrides", ())


def literal_keys(providers: ProviderRows) -> Iterator[str]:
    for endpoint in endpoints(providers):
        if (api_key := endpoint.get("apiKey")) and is_literal(api_key):
            yield api_key
            yield api_key.replace("$$", "$")
        for name, value in endpoint.get("headers", {}).items():
            if any(word in name.lower() for word in _SECRET_HEADER_WORDS):
                yield value.removeprefix("Bearer ")
