import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ama.application.models.registry import Registry
from ama.application.ports.auth_store import AuthEntry
from ama.application.ports.relay_dialogue import RelayDialogue
from ama.application.relays.extend_provider import ExtendProvider, Extension, Wishes
from ama.application.relays.place_key import KeyPlace, PlaceKey
from ama.application.relays.survey_models import SurveyModels
from ama.domain.config import PROVIDER_ID
from ama.domain.errors import UsageError
from ama.domain.models.failure import CallFailed
from ama.domain.models.provider import Provider
from ama.domain.relays.addition import Addition
from ama.domain.relays.address import base_url_of, origin_of, spellings_of
from ama.domain.relays.channels import (
    RELAY_APIS,
    SHORT_NAMES,
    Channel,
    api_named,
    beside,
    channels_of,
    derived_channels,
    parse_channels,
    readings_of,
)
from ama.domain.value import value

MAX_ID_CHARS = 64
SurveyWith = Callable[[Registry, Mapping[str, AuthEntry]], SurveyModels]
"""A survey on providers and auth.json entries that are not saved yet."""


class Server(NamedTuple):
    """As the user described it."""

    provider_id: str
    base_url: str | None = None
    channels: Sequence[str] = ()
    """Each as `name=api@url`."""
    api: str = "auto"
    key_env: str | None = None


@value
class AddProvider:
    registry: Registry
    place_key: PlaceKey
    default_model: str | None
    survey_with: SurveyWith
    extend: ExtendProvider

    async def __call__(self, server: Server, wishes: Wishes, user: RelayDialogue) -> Extension:
        current = self._current(server.provider_id)
        existing = channels_of(current) if current else []
        named = bool(server.channels)
        guesses = [beside(existing, each, named=named) for each in _guesses(server, existing)]
        row = current.written if current else {}

        def drafted(channels: Sequence[Channel], key: KeyPlace) -> tuple[Addition, Registry]:
            new = {c.name: {**c.row, **key.channel_fields} for c in channels if c not in existing}
            origins = frozenset(origin_of(each.base_url) for each in (*existing, *channels))
            draft = Addition(
                server.provider_id, key.provider_fields, new, key=key.typed, key_origins=origins
            )
            return draft, self.registry.with_rows({server.provider_id: draft.added_to(row)})

        bare = drafted(guesses[0], KeyPlace())[1].provider(server.provider_id)
        wishes.scope(bare, guesses[0], ())  # A slip in the options shows before a key is typed.
        key = self.place_key(bare, guesses[0], existing, server.key_env, user)
        failures: list[CallFailed] = []
        for channels in guesses:
            draft, registry = drafted(channels, key)
            provider = registry.provider(server.provider_id)
            entries = {provider.id: {"apiKey": key.typed}} if key.typed else {}
            survey_models = self.survey_with(registry, entries)
            try:
                listing = await survey_models.list_models(provider, channels)
            except CallFailed as failure:
                if failure.kind == "network":
                    raise
                failures.append(failure)
                continue
            scope = wishes.scope(provider, channels, tuple(SHORT_NAMES.values()))
            survey = await survey_models(scope, listing, user)
            return await self.extend(draft, scope, survey, user, pick=not self.default_model)
        raise _most_telling(failures, keyless="requiresApiKey" in key.provider_fields)

    def _current(self, provider_id: str) -> Provider | None:
        plain = provider_id.isprintable() and len(provider_id) <= MAX_ID_CHARS
        if not (plain and re.fullmatch(PROVIDER_ID, provider_id)):
            raise UsageError(
                f"A provider's name has up to {MAX_ID_CHARS} characters and no /, @ or space. "
                "Write, for example: ama providers add packy --base-url URL"
            )
        if provider_id not in self.registry.provider_ids:
            return None
        provider = self.registry.provider(provider_id)
        if provider.builtin:
            raise UsageError(
                f"{provider_id} is built in. Give this server another name, such as "
                f"my-{provider_id}, or store the vendor's key with `ama auth set {provider_id}`."
            )
        return provider


def _guesses(server: Server, existing: Sequence[Channel]) -> list[list[Channel]]:
    """The channels that the user may have meant, the likeliest first."""
    only = None if server.api == "auto" else api_named(server.api)
    if server.channels:
        named = [each for each in parse_channels(server.channels) if only in (None, each.api)]
        if not named:
            raise UsageError(f"No --channel speaks {only}. Leave out --api.")
        return readings_of(named, existing)
    if server.base_url is None:
        raise UsageError("Give the server's address with --base-url, or name each --channel.")
    apis = (only,) if only else RELAY_APIS
    urls = spellings_of(base_url_of(server.base_url), apis[0])
    return [derived_channels(url, apis) for url in urls]


def _most_telling(failures: Sequence[CallFailed], *, keyless: bool) -> CallFailed:
    """A wrong path is refused in many ways; any other refusal comes from the API itself."""
    by_api = (each for each in reversed(failures) if each.kind not in ("bad_request", "bad_reply"))
    failure = next(by_api, failures[0])
    if keyless and failure.kind == "auth":
        message = "The server wants a key, and none was given. Pipe it in, or use --key-env."
        return CallFailed("auth", message, status=failure.status)
    return failure
