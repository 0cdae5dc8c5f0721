"""Where the key for an endpoint may come from, best source first. Nothing here runs a command."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import field
from urllib.parse import urlsplit

from ama.domain.models.credential import KeySource
from ama.domain.models.provider import Provider, Row
from ama.domain.value import value

_VARIABLE = r"\$\$|\$\{(\w+)\}|\$([A-Za-z_]\w*)"


@value
class KeyOffer:
    source: KeySource
    description: str
    """Safe to show: `auth.json`, `$VAR`, `literal`, `command`, `oauth` or `none`."""
    secret: str = field(default="", repr=False)
    command: str = field(default="", repr=False)
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What the command runs with."""

    @property
    def present(self) -> bool:
        return bool(self.secret or self.command) or self.source == "oauth"


def key_variables(provider_id: str, row: Row) -> list[str]:
    if row.get("subscription"):
        return []
    return [*row.get("envKeys", ()), "AMA_API_KEY_" + re.sub("[^A-Z0-9]", "_", provider_id.upper())]


class KeyLookup:
    def __init__(
        self, stored: Mapping[str, Row], environ: Mapping[str, str], key_environ: Mapping[str, str]
    ) -> None:
        """`stored` is auth.json. `key_environ` may lack the usual key variables, if a profile says
        so; one that the config names is still read, from `environ`."""
        self._stored = stored
        self._environ = environ
        self._key_environ = key_environ

    def source(self, provider: Provider, channel: str | None = None) -> KeyOffer:
        """The offer that would be tried first; its source is `none` if there is no key."""
        offers = self.offers(provider, channel or provider.default_channel)
        return next((offer for offer in offers if offer.present), KeyOffer("none", "none"))

    def has_key(self, provider: Provider) -> bool:
        return any(self.source(provider, channel).present for channel in provider.channels)

    def offers(self, provider: Provider, channel: str | None, url: str = "") -> list[KeyOffer]:
        """Every place to look, the empty ones too. `url` is for a model with its own address."""
        url = url or provider.base_url(channel)
        entry = self._stored.get(provider.id, {})
        if provider.subscription:
            return [KeyOffer("oauth", "oauth")] if entry.get("type") == "oauth" else []
        ambient = address_is_ambient(provider, url)
        extra = {} if ambient else entry.get("env", {})
        variables = [
            KeyOffer("env", f"${name}", extra.get(name, self._key_environ.get(name, "")).strip())
            for name in key_variables(provider.id, provider.row)
        ]
        if ambient:
            return variables
        channel_entry = self._stored.get(f"{provider.id}@{channel}", {})
        own = [
            *self._from_entry(channel_entry, url),
            *self._from_config(provider.channels.get(channel, {}), extra),
        ]
        # A channel with a key of its own never falls back: the provider's key is billed apart.
        return own or [
            *self._from_entry(entry, url),
            *self._from_config(provider.row, extra),
            *variables,
        ]

    def secrets(self, rows: Mapping[str, Row]) -> Iterator[str]:
        """Every key of these providers, or in auth.json, that needs no command to read."""
        for provider_id, row in rows.items():
            extra = self._stored.get(provider_id, {}).get("env", {})
            for name in key_variables(provider_id, row):
                yield from (place.get(name, "").strip() for place in (self._environ, extra))
            for holder in (row, *row.get("channels", {}).values()):
                yield from (offer.secret for offer in self._from_config(holder, extra))
        for entry in self._stored.values():
            yield from (offer.secret for offer in self._from_entry(entry, entry.get("baseUrl", "")))

    def _from_entry(self, entry: Row, url: str) -> Iterator[KeyOffer]:
        if "apiKey" not in entry or not _same_host(entry.get("baseUrl") or url, url):
            return
        text, environ = entry["apiKey"].strip(), {**self._environ, **entry.get("env", {})}
        if text.startswith("!"):
            yield KeyOffer("auth-file", "auth.json command", command=text[1:], environ=environ)
        else:
            # Keys are stored as they were pasted, so a `$` inside one is just a character.
            key = _expand(text, environ) if re.fullmatch(_VARIABLE, text) else text
            yield KeyOffer("auth-file", "auth.json", key)

    def _from_config(self, row: Row, extra: Mapping[str, str]) -> Iterator[KeyOffer]:
        if not row.get("apiKey"):
            return
        text, environ = row["apiKey"].strip(), {**self._environ, **extra}
        if text.startswith("!"):
            yield KeyOffer("config", "command", command=text[1:], environ=environ)
        else:
            name = re.fullmatch(_VARIABLE, text)
            description = f"${name[1] or name[2]}" if name and name.lastindex else "literal"
            yield KeyOffer("config", description, _expand(text, environ))


def address_is_ambient(provider: Provider, url: str) -> bool:
    """A variable, which any other tool may have set, points this provider at another host."""
    by_variable = provider.relay and provider.url_origin.startswith("$")
    return by_variable and _same_host(provider.base_url(), url)


def how_to_give_key(provider: Provider, channel: str | None, offers: list[KeyOffer]) -> str:
    if provider.subscription:
        return f"Run `ama auth login {provider.id}`."
    variable = next((o.description[1:] for o in offers if o.description.startswith("$")), None)
    if address_is_ambient(provider, provider.base_url(channel)):
        return (
            f"Set {variable} or pass --api-key: "
            f"a stored key is never sent to the address in {provider.url_origin}."
        )
    shared = any(offer.source == "env" for offer in offers)
    store = f"`ama auth set {provider.id if shared else f'{provider.id}@{channel}'}`"
    advice = f"Set {variable} or run {store}." if variable else f"Run {store}."
    if not provider.builtin and all(offer.source == "env" for offer in offers):
        advice += f' If it needs none, add "requiresApiKey": false to providers.{provider.id}.'
    return advice


def _same_host(one: str, other: str) -> bool:
    return urlsplit(one).netloc.lower() == urlsplit(other).netloc.lower()


def _expand(text: str, environ: Mapping[str, str]) -> str:
    """Empty if any variable is: half a key is no key."""
    values = {m[0]: environ.get(m[1] or m[2], "").strip() for m in _references(text)}
    if not all(values.values()):
        return ""
    return re.sub(_VARIABLE, lambda match: values.get(match[0], "$"), text)


def _references(text: str) -> Iterator[re.Match[str]]:
    return (match for match in re.finditer(_VARIABLE, text) if match.lastindex)
