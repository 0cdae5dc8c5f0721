"""Stored keys and logins, and the order in which a key is looked for."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from ama.domain.models.provider import Channel, Provider
from ama.domain.models.request import Credential, KeySource
from ama.domain.phrase import joined, phrase
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.domain.login.attempt import IssuedTokens
    from ama.domain.login.flavor import Flavor, FlavorName, Flavors

REFRESH_MARGIN_MS = 5 * 60_000
_VARIABLE = r"\$\$|\$\{(\w+)\}|\$([A-Za-z_]\w*)"


@value
class StoredKey:
    """An API key in auth.json."""

    key: str = field(repr=False)
    """The key itself, `$VARIABLE` or `!command`."""
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables that go with the key."""
    base_url: str | None = None
    """The address that the key belongs to. No other host gets it."""


@value
class Login:
    """A ChatGPT login in auth.json. Times are epoch milliseconds."""

    flavor: "FlavorName"
    access_token: str = field(default="", repr=False)
    refresh_token: str = field(default="", repr=False)
    expires_at: int = 0
    id_token: str | None = field(default=None, repr=False)
    client_id: str | None = None
    issuer: str | None = None
    account_id: str | None = None
    plan_type: str | None = None
    email: str | None = None
    last_refresh: int | None = None
    acknowledged_at: int | None = None
    needs_login: bool = False

    def with_tokens(self, tokens: "IssuedTokens", now_ms: int) -> Self:
        news = {name: value for name, value in vars(tokens).items() if value and name != "scope"}
        return replace(self, **news, last_refresh=now_ms)

    def has_expired(self, now_ms: int) -> bool:
        return self.expires_at <= now_ms

    def needs_refresh(self, now_ms: int) -> bool:
        return self.expires_at - now_ms < REFRESH_MARGIN_MS

    def made_by(self, flavors: "Flavors") -> "Flavor":
        """The flavor with the issuer and client that made this login, whatever the config says."""
        flavor = flavors[self.flavor].as_client(self.client_id)
        return replace(flavor, issuer=self.issuer or flavor.issuer)

    def credential(self, flavor: "Flavor") -> Credential:
        headers = {"originator": flavor.originator} if flavor.originator else {}
        if flavor.originator and self.account_id:
            headers["ChatGPT-Account-ID"] = self.account_id
        return Credential(self.access_token, "oauth", headers)

    @property
    def masked_email(self) -> str | None:
        if not self.email:
            return None
        _, at, domain = self.email.rpartition("@")
        return f"{self.email[0]}***{at}{domain if at else ''}"


StoredCredential = StoredKey | Login


@value
class KeySettings:
    """What the config, or the built-in data, says about one provider's keys."""

    provider_id: str
    variables: Sequence[str]
    keys: Sequence[str] = field(repr=False)
    """The provider's and its channels', each the key itself, `$VARIABLE` or `!command`."""


@value
class KeyOffer:
    """One place where a key may be, and what is there."""

    source: KeySource
    description: str
    """Safe to show: `auth.json`, `$VAR`, `literal`, `command`, `oauth` or `none`."""
    secret: str = field(default="", repr=False)
    command: str = field(default="", repr=False)
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What the command runs with."""
    is_bearer: bool = False

    @property
    def present(self) -> bool:
        return bool(self.secret or self.command) or self.source == "oauth"


class KeyLookup:
    """Knows the places where a provider's key may be, and which of them outranks which."""

    def __init__(
        self,
        stored: Mapping[str, StoredCredential],
        environ: Mapping[str, str],
        key_environ: Mapping[str, str],
    ) -> None:
        """A profile may remove the usual key variables from `key_environ`.

        A variable that the config names is still read, from `environ`.
        """
        self._stored = stored
        self._environ = environ
        self._key_environ = key_environ

    def source(self, provider: Provider, channel: str | None = None) -> KeyOffer:
        """The offer that would be tried first; its source is `none` if there is no key."""
        offers = self.offers(provider, provider.channel(channel))
        return next((offer for offer in offers if offer.present), KeyOffer("none", phrase("none")))

    def has_key(self, provider: Provider) -> bool:
        return any(self.source(provider, channel).present for channel in provider.channels)

    def offers(self, provider: Provider, channel: Channel, url: str = "") -> list[KeyOffer]:
        """Every place to look, the empty ones too. `url` is for a model with its own address."""
        url = url or channel.base_url
        entry = self._stored.get(provider.id)
        if provider.subscription:
            return [KeyOffer("oauth", "oauth")] if isinstance(entry, Login) else []
        ambient = _address_is_ambient(provider, url)
        extra = {} if ambient else self._extra_variables(provider.id)
        environ = {**self._key_environ, **extra} if extra else self._key_environ
        variables = [
            KeyOffer(
                "env",
                f"${name}",
                environ.get(name, "").strip(),
                is_bearer=name in provider.bearer_variables,
            )
            for name in _key_variables(provider, channel)
        ]
        if ambient:
            return variables
        channel_entry = self._stored.get(f"{provider.id}@{channel.declared_name}")
        own = [*self._from_entry(channel_entry, url), *self._from_config(channel.key, extra)]
        # A channel with a key of its own never falls back: the provider's key is billed apart.
        return own or [
            *self._from_entry(entry, url),
            *self._from_config(provider.key, extra),
            *variables,
        ]

    def secrets(self, settings: Iterable[KeySettings]) -> Iterator[str]:
        """Every key of these providers, or in auth.json, that needs no command to read."""
        for each in settings:
            extra = self._extra_variables(each.provider_id)
            for name in (*each.variables, _own_variable(each.provider_id)):
                yield from (place.get(name, "").strip() for place in (self._environ, extra))
            for key in each.keys:
                yield from (offer.secret for offer in self._from_config(key, extra))
        for entry in self._stored.values():
            if isinstance(entry, StoredKey):
                yield from (offer.secret for offer in self._from_entry(entry, entry.base_url or ""))

    def _extra_variables(self, provider_id: str) -> Mapping[str, str]:
        entry = self._stored.get(provider_id)
        return entry.environ if isinstance(entry, StoredKey) else {}

    def _from_entry(self, entry: StoredCredential | None, url: str) -> Iterator[KeyOffer]:
        if not isinstance(entry, StoredKey) or not _same_host(entry.base_url or url, url):
            return
        text, environ = entry.key.strip(), {**self._environ, **entry.environ}
        if text.startswith("!"):
            yield KeyOffer(
                "auth-file", phrase("auth.json command"), command=text[1:], environ=environ
            )
        else:
            # Keys are stored as they were pasted, so a `$` inside one is just a character.
            key = _expand(text, environ) if re.fullmatch(_VARIABLE, text) else text
            yield KeyOffer("auth-file", "auth.json", key)

    def _from_config(self, written: str | None, extra: Mapping[str, str]) -> Iterator[KeyOffer]:
        if not written:
            return
        text, environ = written.strip(), {**self._environ, **extra}
        if text.startswith("!"):
            yield KeyOffer("config", phrase("command"), command=text[1:], environ=environ)
        else:
            name = re.fullmatch(_VARIABLE, text)
            description = f"${name[1] or name[2]}" if name and name.lastindex else phrase("literal")
            yield KeyOffer("config", description, _expand(text, environ))


def _key_variables(provider: Provider, channel: Channel) -> list[str]:
    """The provider's key variables, with those meant for this address first."""
    of_site = provider.intl_variables if channel.is_intl else ()
    meant = provider.bearer_variables if provider.relay else of_site
    return list(dict.fromkeys([*meant, *provider.key_variables, _own_variable(provider.id)]))


def _own_variable(provider_id: str) -> str:
    return "AMA_API_KEY_" + re.sub("[^A-Z0-9]", "_", provider_id.upper())


def _address_is_ambient(provider: Provider, url: str) -> bool:
    """Whether the address comes from a variable, which any other tool may have set."""
    by_variable = provider.relay and provider.url_origin.startswith("$")
    return by_variable and _same_host(provider.default_channel.base_url, url)


def how_to_give_key(provider: Provider, channel: Channel, offers: list[KeyOffer]) -> str:
    """Advice for a user whose channel has no key."""
    if provider.subscription:
        return phrase("Run `ama auth login {provider}`.", provider=provider.id)
    variable = next((o.description[1:] for o in offers if o.description.startswith("$")), None)
    if _address_is_ambient(provider, channel.base_url):
        return phrase(
            "Set {variable} or pass --api-key: a stored key is never sent to the address in "
            "{url_origin}.",
            variable=variable,
            url_origin=provider.url_origin,
        )
    shared = any(offer.source == "env" for offer in offers)
    store = f"`ama auth set {provider.id if shared else f'{provider.id}@{channel.name}'}`"
    advice = (
        phrase("Set {variable} or run {store}.", variable=variable, store=store)
        if variable
        else phrase("Run {store}.", store=store)
    )
    if not provider.builtin and all(offer.source == "env" for offer in offers):
        keyless = phrase(
            'If it needs none, add "requiresApiKey": false to providers.{provider}.',
            provider=provider.id,
        )
        return joined((advice, keyless))
    return advice


def _same_host(one: str, other: str) -> bool:
    return urlsplit(one).netloc.lower() == urlsplit(other).netloc.lower()


def _expand(text: str, environ: Mapping[str, str]) -> str:
    """The text with its variables filled in, or an empty string if one of them is unset."""
    values = {m[0]: environ.get(m[1] or m[2], "").strip() for m in _references(text)}
    if not all(values.values()):
        return ""
    return re.sub(_VARIABLE, lambda match: values.get(match[0], "$"), text)


def _references(text: str) -> Iterator[re.Match[str]]:
    return (match for match in re.finditer(_VARIABLE, text) if match.lastindex)
