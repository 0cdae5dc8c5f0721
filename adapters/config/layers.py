"""Reading the layers of the configuration, lowest first, and the settings and keys in them."""

from collections.abc import Iterable, Iterator, Mapping
from os.path import isfile, realpath
from pathlib import Path
from typing import Any

from pydantic_core import SchemaValidator

from ama.adapters.catalog.rows import Row
from ama.adapters.config import jsonc
from ama.adapters.config.schema import CONFIG
from ama.adapters.hints import SchemaBuilder
from ama.application.ports.system import Warn
from ama.domain.config import Paths, Profile
from ama.domain.errors import ConfigError
from ama.domain.phrase import phrase
from ama.domain.settings import Settings
from ama.domain.value import value

_MAX_DIGITS = 16

ACCUMULATING = {
    ("permission", "allow"),
    ("permission", "ask"),
    ("permission", "deny"),
    ("tools", "disabled"),
    ("skills", "dirs"),
}

VARIABLES = {
    "AMA_CACHE_WARMING": ("cache", "warming"),
    "AMA_CACHE_RETENTION": ("cache", "retention"),
    "AMA_IDLE_TIMEOUT_MS": ("request", "idleTimeoutMs"),
    "AMA_CHATGPT_CLIENT_ID": ("auth", "chatgpt", "clientId"),
    "AMA_CHATGPT_ISSUER": ("auth", "chatgpt", "issuer"),
}
_SECRET_HEADER_WORDS = ("auth", "key", "token", "secret", "cookie")


@value
class Layer:
    """The settings from one source, such as the user's file or the flags."""

    name: str
    values: Mapping[str, Any]


def _merge(low: Any, high: Any, path: tuple[str, ...]) -> Any:
    if isinstance(low, dict) and isinstance(high, dict):
        return low | {name: _merge(low.get(name), v, (*path, name)) for name, v in high.items()}
    if path in ACCUMULATING and low:
        return list(dict.fromkeys(low + high))
    return high


def merged(layers: Iterable[Layer]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for layer in layers:
        values = _merge(values, layer.values, ())
    return values


def _user_values(path: Path, warn: Warn) -> dict[str, Any]:
    try:
        return CONFIG.check(jsonc.read(path), path, warn)
    except FileNotFoundError:
        return {}


def _profile_values(config: str | Mapping[str, Any], warn: Warn) -> dict[str, Any]:
    if not isinstance(config, str):
        return CONFIG.check(config, phrase("The profile's config"), warn)
    if not Path(config).exists():
        raise ConfigError(
            phrase("The profile's config, {config}, does not exist. Check the path.", config=config)
        )
    return _user_values(Path(config), warn)


def _has_project_layer(paths: Paths) -> bool:
    # Only a regular file: a repository could link the name to a device or a pipe.
    project = paths.project_config_file
    return isfile(project) and realpath(project) != realpath(paths.config_file)


def _environment_layers(environ: Mapping[str, str]) -> Iterator[Layer]:
    for variable, path in VARIABLES.items():
        if text := environ.get(variable, "").strip():
            value: Any = int(text) if _is_duration(variable, text) else text
            for name in reversed(path):
                value = {name: value}
            yield Layer("environment", CONFIG.check(value, variable))


def _is_duration(variable: str, text: str) -> bool:
    return variable.endswith("_MS") and text.isdecimal() and len(text) < _MAX_DIGITS


def read_layers(
    paths: Paths,
    profile: Profile,
    environ: Mapping[str, str],
    *,
    stand_in: Mapping[str, Any] | None,
    overrides: Mapping[str, Any],
    warn: Warn,
) -> list[Layer]:
    """`stand_in` takes the place of the user's and the project's files."""
    if stand_in is None:
        layers = [Layer("user", _user_values(paths.config_file, warn))]
    else:
        layers = [Layer("user", CONFIG.check(stand_in, "config", warn))]
    if profile.config is not None:
        layers.append(Layer("profile", _profile_values(profile.config, warn)))
    if stand_in is None and _has_project_layer(paths):
        from ama.adapters.config.project import project_values

        values = project_values(paths.project_config_file, merged(layers), warn)
        layers.append(Layer("project", values))
    layers += _environment_layers(environ)
    if overrides:
        layers.append(Layer("flags", CONFIG.check(overrides, phrase("The options"), warn)))
    return layers


def is_literal(api_key: str) -> bool:
    return api_key.startswith("$$") or not api_key.startswith(("$", "!"))


def endpoints(providers: Mapping[str, Row]) -> Iterator[Any]:
    """Every provider, channel and model: the places that can hold a key or headers."""
    for row in providers.values():
        yield row
        yield from row.get("channels", {}).values()
        yield from row.get("models", ())
        yield from row.get("modelOverrides", ())


def literal_keys(providers: Mapping[str, Row]) -> Iterator[str]:
    for endpoint in endpoints(providers):
        if (api_key := endpoint.get("apiKey")) and is_literal(api_key):
            yield api_key
            yield api_key.replace("$$", "$")
        for name, content in endpoint.get("headers", {}).items():
            if any(word in name.lower() for word in _SECRET_HEADER_WORDS):
                yield content.removeprefix("Bearer ")


def settings_from(config: Mapping[str, Any]) -> Settings:
    fallback = config.get("fallbackModel")
    resize = config.get("images", {}).get("resize")
    # The keys whose place or type differs between the file and Settings.
    reshaped = {
        "fallbackModels": [fallback] if isinstance(fallback, str) else fallback,
        "chatgpt": config.get("auth", {}).get("chatgpt"),
        "hookTimeoutMs": config.get("hooks", {}).get("timeoutMs"),
        "skillDirs": config.get("skills", {}).get("dirs"),
        "resizeImages": resize and resize == "auto",
        "replyLanguage": config.get("ui", {}).get("replyLanguage"),
    }
    given = {key: value for key, value in {**config, **reshaped}.items() if value is not None}
    settings: Settings = SchemaValidator(SchemaBuilder().build(Settings)).validate_python(given)
    return settings
