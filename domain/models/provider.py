"""A provider: its built-in row, if it has one, under what the user wrote."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from ama.domain.errors import ConfigError
from ama.domain.models.model import Api
from ama.domain.urls import host_of, is_url, shown
from ama.domain.value import value

Row = Mapping[str, Any]
"""A provider, channel or model in the spelling of config.json."""

DEFAULT_API: Api = "openai-completions"
_MERGED_BY_KEY = ("headers", "compat", "promptCache", "samplingParams")


@value
class Provider:
    id: str
    row: Row = field(repr=False)
    """The merged row, for what applies to the whole provider: name, keys, headers, compat."""
    written: Row = field(repr=False)
    """The user's own part of it; empty if the config does not mention this provider."""
    channels: Mapping[str | None, Row] = field(repr=False)
    """The default first. A provider without channels has one, named None."""
    models: Mapping[str, Row] = field(repr=False)
    overrides: Mapping[str, Row] = field(repr=False)
    builtin: bool
    relay: bool
    """A built-in provider that was pointed away from its vendor."""
    url_origin: str
    """`built-in`, `config`, `auth.json`, or a `$VARIABLE`."""

    @property
    def default_channel(self) -> str | None:
        return next(iter(self.channels))

    def base_url(self, channel: str | None = None) -> str:
        url: str = self.channels[channel or self.default_channel].get("baseUrl", "")
        return url.rstrip("/")

    def shown_url(self, channel: str | None = None) -> str:
        return shown(self.base_url(channel)) or "-"

    @property
    def requires_key(self) -> bool:
        return bool(self.row.get("requiresApiKey", True))

    @property
    def subscription(self) -> bool:
        return bool(self.row.get("subscription"))

    @property
    def for_tests(self) -> bool:
        return "shownBy" in self.row


def overlay(*rows: Row) -> dict[str, Any]:
    """Later rows win. Tables of independent settings merge; any other value is replaced."""
    merged: dict[str, Any] = {}
    for row in rows:
        for key, given in row.items():
            by_key = key in _MERGED_BY_KEY and key in merged
            merged[key] = {**merged[key], **given} if by_key else given
    return merged


def merge_provider(
    provider_id: str, builtin: Row, written: Row, stored: Row, environ: Mapping[str, str]
) -> Provider:
    """`stored` is the provider's entry in auth.json. Raises ConfigError for a dangling channel."""
    row = overlay(builtin, written)
    url, origin = _address(builtin, written, stored, environ)
    if written.get("channels") or not url:
        channels = _named_channels(provider_id, builtin, written)
        origin = "config" if written.get("channels") else "built-in"
    else:
        channels = _channels_at(url, builtin, written)
    if "api" in written:
        row.pop("catalogApi", None)
    wanted = stored.get("flavor") or written.get("defaultChannel")
    channels = _default_first(channels, wanted, written.get("api"))
    if moved := url_in(environ, builtin.get("channelUrlEnv")):
        first = next(iter(channels))
        channels[first] = {**channels[first], "baseUrl": moved}
    if not builtin and any("baseUrl" not in channel for channel in channels.values()):
        _require_model_urls(provider_id, written)
    _check_channel_names(provider_id, written, {*channels, *builtin.get("channels", ())})
    official = {host_of(each["baseUrl"]) for each in _own_channels(builtin).values() if builtin}
    default_url = next(iter(channels.values())).get("baseUrl", "")
    return Provider(
        provider_id,
        row,
        written,
        channels,
        models={model["id"]: model for model in written.get("models", ())},
        overrides={model["id"]: model for model in written.get("modelOverrides", ())},
        builtin=bool(builtin),
        relay=bool(builtin) and host_of(default_url) not in official,
        url_origin=origin,
    )


def url_in(environ: Mapping[str, str], variable: str | None) -> str:
    url = environ.get(variable or "", "").strip()
    if url and not is_url(url):
        raise ConfigError(f"{variable} is not a URL. Set it to https://host/path, or unset it.")
    return url


def _address(
    builtin: Row, written: Row, stored: Row, environ: Mapping[str, str]
) -> tuple[str, str]:
    """An address that replaces the built-in one, and where it was given."""
    if stored.get("baseUrl"):
        return stored["baseUrl"], "auth.json"
    if written.get("baseUrl"):
        return written["baseUrl"], "config"
    variable = builtin.get("baseUrlEnv")
    return url_in(environ, variable), f"${variable}"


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
                    f"providers.{provider_id}.channels.{name}.{key} is missing. "
                    "A new channel needs both api and baseUrl."
                )
    apis = [channel["api"] for channel in channels.values()]
    if channels and not written.get("channels") and written.get("api", apis[0]) not in apis:
        return {None: {**next(iter(channels.values())), "api": written["api"]}}
    return channels or _own_channels(overlay(builtin, written))


def _channels_at(url: str, builtin: Row, written: Row) -> dict[str | None, Row]:
    """The address of a built-in channel selects it and its neighbours; any other stands alone."""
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
            f"providers.{provider_id}.baseUrl is missing. {provider_id} is not a built-in "
            "provider, so it needs a baseUrl or channels."
        )


def _check_channel_names(provider_id: str, written: Row, known: set[str | None]) -> None:
    names = {name or "default" for name in known}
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
                f"providers.{provider_id}.{path}: there is no channel '{name}'. "
                f"Use one of: {', '.join(sorted(names))}."
            )
