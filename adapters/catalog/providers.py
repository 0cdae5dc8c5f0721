"""Merging the config's providers over the built-in ones, and making a `Provider` of each."""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ama.adapters.catalog.rows import FactsById, Row, overlay, switches_from
from ama.domain.errors import ConfigError
from ama.domain.models.keys import KeySettings, Login, StoredCredential, StoredKey
from ama.domain.models.model import Api, AuthHeader
from ama.domain.models.provider import INTL_SUFFIX, LONE_CHANNEL, Channel, Provider
from ama.domain.phrase import phrase, with_commas
from ama.domain.text import host_of, is_url

if TYPE_CHECKING:
    from ama.domain.relays.discovery import ProviderPatch

DEFAULT_API: Api = "openai-completions"
_AUTH_HEADERS = {
    "authorization-bearer": AuthHeader("Authorization", "Bearer "),
    "x-api-key": AuthHeader("x-api-key"),
    "x-goog-api-key": AuthHeader("x-goog-api-key"),
}


class ConfiguredProviders:
    """The `Providers` port. A built-in provider is converted only when it is asked for."""

    def __init__(
        self,
        builtin: Mapping[str, Row],
        written: Mapping[str, Row],
        stored: Mapping[str, StoredCredential],
        environ: Mapping[str, str],
        given_keys: Collection[str] = (),
    ) -> None:
        """`written` is the config's `providers`; `given_keys` names the one with `--api-key`."""
        self._given_keys = given_keys
        self._builtin, self._written = builtin, written
        self._stored, self._environ = stored, environ
        self._providers: dict[str, Provider] = {}
        self.ids = tuple({**builtin, **written})

    def check(self) -> None:
        for provider_id in self._written:
            self.get(provider_id)

    def get(self, provider_id: str) -> Provider:
        if provider_id not in self._providers:
            self._providers[provider_id] = merge_provider(
                provider_id,
                self._builtin.get(provider_id, {}),
                self._written.get(provider_id, {}),
                self._stored.get(provider_id),
                self._environ,
                has_given_key=provider_id in self._given_keys,
            )
        return self._providers[provider_id]

    def key_settings(self) -> Iterator[KeySettings]:
        for provider_id, row in (*self._builtin.items(), *self._written.items()):
            holders = (row, *row.get("channels", {}).values())
            keys = [each["apiKey"] for each in holders if "apiKey" in each]
            yield KeySettings(provider_id, row.get("envKeys", ()), keys)

    def with_patch(self, patch: "ProviderPatch") -> "ConfiguredProviders":
        from ama.adapters.config.provider_patch import patched

        row = self._written.get(patch.provider_id, {})
        return self.with_row(patch.provider_id, patched(row, patch))

    def with_row(self, provider_id: str, row: Row) -> "ConfiguredProviders":
        written = {**self._written, provider_id: row}
        return ConfiguredProviders(
            self._builtin, written, self._stored, self._environ, self._given_keys
        )


def merge_provider(
    provider_id: str,
    builtin: Row,
    written: Row,
    stored: StoredCredential | None,
    environ: Mapping[str, str],
    *,
    has_given_key: bool = False,
) -> Provider:
    """The provider that results from its built-in row, the config and auth.json.

    Raises ConfigError for a missing address or an unknown channel.
    """
    row = overlay(builtin, written)
    url, origin = _address(builtin, written, stored, environ)
    if written.get("channels") or not url:
        channels = _named_channels(provider_id, builtin, written)
        origin = "config" if written.get("channels") else "built-in"
    else:
        channels = _channels_at(_with_path(url, builtin.get("basePath")), builtin, written)
    has_stronger_key = has_given_key or stored or "apiKey" in written
    if not (url or has_stronger_key) and _has_only_intl_key(row, environ):
        intl = {name: own for name, own in channels.items() if (name or "").endswith(INTL_SUFFIX)}
        channels = {**intl, **channels}
    wanted = stored.flavor if isinstance(stored, Login) else written.get("defaultChannel")
    channels = _default_first(channels, wanted, written.get("api"))
    if moved := url_in(environ, builtin.get("channelUrlEnv")):
        first = next(iter(channels))
        channels[first] = {**channels[first], "baseUrl": moved}
    if not builtin and any("baseUrl" not in channel for channel in channels.values()):
        _require_model_urls(provider_id, written)
    _check_channel_names(provider_id, written, {*channels, *builtin.get("channels", ())})
    official = {host_of(each.get("baseUrl", "")) for each in _own_channels(builtin).values()}
    default_url = next(iter(channels.values())).get("baseUrl", "")
    shown_by = row.get("shownBy", ())
    return Provider(
        provider_id,
        {name or LONE_CHANNEL: _channel(name, own, row) for name, own in channels.items()},
        models=FactsById({model["id"]: model for model in written.get("models", ())}),
        overrides=FactsById({model["id"]: model for model in written.get("modelOverrides", ())}),
        key=row.get("apiKey"),
        key_variables=tuple(row.get("envKeys", ())),
        bearer_variables=tuple(row.get("bearerEnvKeys", ())),
        intl_variables=tuple(row.get("intlEnvKeys", ())),
        url_variable=row.get("baseUrlEnv"),
        requires_key=row.get("requiresApiKey", True),
        subscription=row.get("subscription", False),
        price_multiplier=row.get("priceMultiplier", 1),
        peak_hours=tuple(row.get("peakHours", ())),
        vendors=tuple(row.get("vendors", ())),
        uses_models_dev=row.get("modelsDev") is not False,
        catalog_api=None if "api" in written else row.get("catalogApi"),
        relay_api=row.get("relayApi"),
        suggested_model=row.get("suggestedModel"),
        builtin=bool(builtin),
        configured=bool(written),
        relay=bool(builtin) and host_of(default_url) not in official,
        url_origin=origin,
        has_unused_url="baseUrl" in written and bool(written.get("channels")),
        for_tests=bool(shown_by),
        hidden=bool(shown_by) and all(environ.get(name, "") in ("", "0") for name in shown_by),
    )


def _channel(name: str | None, own: Row, provider: Row) -> Channel:
    row = overlay(provider, own)
    header = row.get("authHeader", "")
    return Channel(
        name or LONE_CHANNEL,
        own["api"],
        own.get("baseUrl", "").rstrip("/"),
        declared=name is not None,
        key=own.get("apiKey", ""),
        auth_header=_AUTH_HEADERS.get(header) if isinstance(header, str) else AuthHeader(**header),
        headers=row.get("headers", {}),
        compat=switches_from(row),
    )


def url_in(environ: Mapping[str, str], variable: str | None) -> str:
    """The address in a variable, or an empty string if it is unset."""
    url = environ.get(variable or "", "").strip()
    if url and not is_url(url):
        raise ConfigError(
            phrase(
                "{variable} is not a URL. Set it to https://host/path, or unset it.",
                variable=variable,
            )
        )
    return url


def _address(
    builtin: Row, written: Row, stored: StoredCredential | None, environ: Mapping[str, str]
) -> tuple[str, str]:
    """An address that replaces the built-in one, and where it was given."""
    if isinstance(stored, StoredKey) and stored.base_url:
        return stored.base_url, "auth.json"
    if written.get("baseUrl"):
        return written["baseUrl"], "config"
    variable = builtin.get("baseUrlEnv")
    return url_in(environ, variable), f"${variable}"


def _with_path(url: str, path: str | None) -> str:
    """The address, with the vendor's path if the user gave only a host."""
    return url.rstrip("/") + path if path and not urlsplit(url).path.strip("/") else url


def _has_only_intl_key(row: Row, environ: Mapping[str, str]) -> bool:
    """Whether the first key variable that is set belongs to the international site."""
    in_use = next((name for name in row.get("envKeys", ()) if environ.get(name, "").strip()), None)
    return in_use in row.get("intlEnvKeys", ())


def _own_channels(row: Row) -> dict[str | None, Row]:
    lone = {"api": DEFAULT_API} | {key: row[key] for key in ("api", "baseUrl") if key in row}
    return dict(row.get("channels") or {None: lone})


def _named_channels(provider_id: str, builtin: Row, written: Row) -> dict[str | None, Row]:
    channels: dict[str | None, Row] = dict(builtin.get("channels", {}))
    for name, changes in written.get("channels", {}).items():
        channels[name] = overlay(channels.get(name, {}), changes)
        for key in ("api", "baseUrl"):
            if key not in channels[name]:
                raise ConfigError(
                    phrase(
                        "providers.{provider_id}.channels.{name}.{key} is missing. A new channel "
                        "needs both api and baseUrl.",
                        provider_id=provider_id,
                        name=name,
                        key=key,
                    )
                )
    apis = [channel["api"] for channel in channels.values()]
    if channels and not written.get("channels") and written.get("api", apis[0]) not in apis:
        return {None: {**next(iter(channels.values())), "api": written["api"]}}
    return channels or _own_channels(overlay(builtin, written))


def _channels_at(url: str, builtin: Row, written: Row) -> dict[str | None, Row]:
    """The channels for an address. A built-in channel's address selects all those on its host."""
    own: Mapping[str | None, Row] = builtin.get("channels", {})
    for name, channel in own.items():
        same_api = written.get("api", channel["api"]) == channel["api"]
        if same_api and channel["baseUrl"] == url.rstrip("/"):
            nearby = {n: c for n, c in own.items() if host_of(c["baseUrl"]) == host_of(url)}
            return {name: channel, **nearby}
    api = written.get("api") or builtin.get("api", DEFAULT_API)
    return {None: {"api": api, "baseUrl": url}}


def _default_first(
    channels: dict[str | None, Row], wanted: str | None, api: Api | None
) -> dict[str | None, Row]:
    if wanted is None or wanted not in channels:
        speaking = (name for name, channel in channels.items() if channel["api"] == api)
        wanted = next(speaking, next(iter(channels)))
    return {wanted: channels[wanted], **channels}


def _require_model_urls(provider_id: str, written: Row) -> None:
    if not all("baseUrl" in model for model in written.get("models") or [{}]):
        raise ConfigError(
            phrase(
                "providers.{provider_id}.baseUrl is missing. {provider_id} is not a built-in "
                "provider, so it needs a baseUrl or channels.",
                provider_id=provider_id,
            )
        )


def _check_channel_names(provider_id: str, written: Row, known: set[str | None]) -> None:
    names = {name or LONE_CHANNEL for name in known}
    uses = [("defaultChannel", written["defaultChannel"])] if "defaultChannel" in written else []
    uses += [
        (f"{section}[{position}].channels", name)
        for section in ("models", "modelOverrides")
        for position, model in enumerate(written.get(section, ()))
        for name in model.get("channels", ())
        if name not in names
    ]
    for path, name in uses:
        if name not in names:
            raise ConfigError(
                phrase(
                    "providers.{provider_id}.{path}: there is no channel '{name}'. Use one of: "
                    "{names}.",
                    provider_id=provider_id,
                    path=path,
                    name=name,
                    names=with_commas(sorted(names)),
                )
            )
