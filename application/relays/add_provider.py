"""Connecting a new server, and deciding where its key is kept."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace

from ama.application.keys import usable_key
from ama.application.models.registry import Registry
from ama.application.ports.setup import RelayDialogue
from ama.application.relays.extend_provider import AddOptions, ExtendProvider, ProviderUpdate
from ama.application.relays.survey_models import SurveyModels
from ama.domain.config import PROVIDER_ID
from ama.domain.errors import ModelError, UsageError
from ama.domain.models.failure import CallFailed
from ama.domain.models.keys import KeyLookup, StoredCredential, StoredKey
from ama.domain.models.provider import Channel, Provider
from ama.domain.notice import Notice, Notify
from ama.domain.phrase import joined, phrase
from ama.domain.relays.channels import (
    RELAY_APIS,
    SHORT_NAMES,
    api_named,
    base_url_of,
    beside,
    channels_of,
    derived_channels,
    origin_of,
    parse_channels,
    readings_of,
    spellings_of,
)
from ama.domain.relays.discovery import ProviderPatch
from ama.domain.value import value

MAX_ID_CHARS = 64


@value
class KeyPlace:
    """Where a server's key is to be kept. With no field set, the provider keeps the key it has."""

    provider_reference: str = ""
    """A `$VARIABLE` for the provider."""
    channel_reference: str = ""
    """A `$VARIABLE` for each new channel."""
    keyless: bool = False
    typed: str = field(default="", repr=False)
    """For auth.json."""


@value
class PlaceKey:
    """Decides which key a server gets and where it is kept, so that no other host gets it."""

    keys: KeyLookup
    stored: Mapping[str, StoredCredential]
    environ: Mapping[str, str]
    notify: Notify

    def __call__(
        self,
        provider: Provider,
        channels: Sequence[Channel],
        existing: Sequence[Channel],
        variable: str | None,
        user: RelayDialogue,
    ) -> KeyPlace:
        trusted = {origin_of(channel.base_url) for channel in existing}
        others = sorted({origin_of(c.base_url) for c in channels} - trusted) if existing else []
        # A key whose variable is unset today would go to the new host tomorrow.
        is_set_up = provider.id in self.stored or provider.key is not None
        has_key = is_set_up or self.keys.has_key(provider)
        if variable is not None:
            reference = self._reference(variable)
            if not (is_set_up or others):
                return KeyPlace(provider_reference=reference)
            if provider.id not in self.stored and provider.key == reference:
                return KeyPlace()
            if any(channel in existing for channel in channels):
                self.notify(
                    Notice("channels_keep_key", {"provider": provider.id, "variable": variable})
                )
            return KeyPlace(channel_reference=reference)
        typed = "" if has_key or not provider.requires_key else user.ask_key(provider.id).strip()
        if others and (has_key or typed):
            # A typed key becomes the provider's, so its older hosts get it too.
            user.allow_key_reuse(provider.id, others if has_key else sorted(trusted))
        if typed:
            return KeyPlace(typed=usable_key(typed))
        return KeyPlace(keyless=not (has_key or existing))

    def _reference(self, name: str) -> str:
        if re.fullmatch(r"[A-Za-z_]\w*", name) and self.environ.get(name, "").strip():
            return f"${name}"
        # What looks like no variable's name may be the key itself.
        is_a_name = re.fullmatch(r"[A-Z][A-Z0-9_]*", name)
        unset = (
            phrase("{name} is not set.", name=name)
            if is_a_name
            else phrase("That variable is not set.")
        )
        advice = phrase(
            "--key-env takes the name of an exported variable that holds the key, with no $ "
            "before it."
        )
        raise ModelError(joined((unset, advice)), code="key_missing")


SurveyWith = Callable[[Registry, Mapping[str, StoredKey]], SurveyModels]
"""Makes a `SurveyModels` for providers and keys that are not saved yet."""


@value
class Server:
    """A server to connect, as the user described it."""

    provider_id: str
    base_url: str | None = None
    channels: Sequence[str] = ()
    """Each as `name=api@url`."""
    api: str = "auto"
    key_env: str | None = None


@value
class AddProvider:
    """Connects a relay or local server: finds its models and channels, and saves them."""

    registry: Registry
    place_key: PlaceKey
    default_model: str | None
    survey_with: SurveyWith
    extend: ExtendProvider

    async def __call__(
        self, server: Server, options: AddOptions, user: RelayDialogue
    ) -> ProviderUpdate:
        current = self._current(server.provider_id)
        existing = channels_of(current) if current else []
        named = bool(server.channels)
        guesses = [beside(existing, each, named=named) for each in _guesses(server, existing)]

        def drafted(channels: Sequence[Channel], key: KeyPlace) -> tuple[ProviderPatch, Registry]:
            new = [replace(c, key=key.channel_reference) for c in channels if c not in existing]
            origins = frozenset(origin_of(each.base_url) for each in (*existing, *channels))
            draft = ProviderPatch(
                server.provider_id,
                new,
                key=key.typed,
                key_reference=key.provider_reference,
                keyless=key.keyless,
                key_origins=origins,
            )
            return draft, self.registry.with_patch(draft)

        bare = drafted(guesses[0], KeyPlace())[1].provider(server.provider_id)
        options.scope(bare, guesses[0], ())  # A slip in the options shows before a key is typed.
        key = self.place_key(bare, guesses[0], existing, server.key_env, user)
        failures: list[CallFailed] = []
        for channels in guesses:
            draft, registry = drafted(channels, key)
            provider = registry.provider(server.provider_id)
            entries = {provider.id: StoredKey(key.typed)} if key.typed else {}
            survey_models = self.survey_with(registry, entries)
            try:
                listing = await survey_models.list_models(provider, channels)
            except CallFailed as failure:
                if failure.kind == "network":
                    raise
                failures.append(failure)
                continue
            scope = options.scope(provider, channels, tuple(SHORT_NAMES.values()))
            report = await survey_models(scope, listing, user)
            return await self.extend(draft, scope, report, user, pick=not self.default_model)
        raise _most_telling(failures, keyless=key.keyless)

    def _current(self, provider_id: str) -> Provider | None:
        plain = provider_id.isprintable() and len(provider_id) <= MAX_ID_CHARS
        if not (plain and re.fullmatch(PROVIDER_ID, provider_id)):
            raise UsageError(
                phrase(
                    "A provider's name has up to {limit} characters and no /, @ or space. Write, "
                    "for example: ama providers add packy --base-url URL",
                    limit=MAX_ID_CHARS,
                )
            )
        if provider_id not in self.registry.provider_ids:
            return None
        provider = self.registry.provider(provider_id)
        if provider.builtin:
            raise UsageError(
                phrase(
                    "{provider} is built in. Give this server another name, such as "
                    "my-{provider}, or store the vendor's key with `ama auth set {provider}`.",
                    provider=provider_id,
                )
            )
        return provider


def _guesses(server: Server, existing: Sequence[Channel]) -> list[list[Channel]]:
    """The channels that the user may have meant, the likeliest first."""
    only = None if server.api == "auto" else api_named(server.api)
    if server.channels:
        named = [each for each in parse_channels(server.channels) if only in (None, each.api)]
        if not named:
            raise UsageError(phrase("No --channel speaks {only}. Leave out --api.", only=only))
        return readings_of(named, existing)
    if server.base_url is None:
        raise UsageError(
            phrase("Give the server's address with --base-url, or name each --channel.")
        )
    apis = (only,) if only else RELAY_APIS
    urls = spellings_of(base_url_of(server.base_url), apis[0])
    return [derived_channels(url, apis) for url in urls]


def _most_telling(failures: Sequence[CallFailed], *, keyless: bool) -> CallFailed:
    """The failure to report: one from the API itself, rather than the refusal of a wrong path."""
    by_api = (each for each in reversed(failures) if each.kind not in ("bad_request", "bad_reply"))
    failure = next(by_api, failures[0])
    if keyless and failure.kind == "auth":
        message = phrase(
            "The server wants a key, and none was given. Pipe it in, or use --key-env."
        )
        return CallFailed("auth", message, status=failure.status)
    return failure
