"""The configuration as it can be shown: every setting, its source, and no key."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from ama.adapters.config.layers import ACCUMULATING, Layer, endpoints, merged
from ama.adapters.config.schema import CONFIG
from ama.domain.config import EffectiveSetting

_HIDDEN = "(hidden)"


def _defaults(shape: Any) -> dict[str, Any]:
    return {
        name: _defaults(key["schema"])
        if key["schema"]["type"] == "typed-dict"
        else key["metadata"]["pydantic_js_updates"].get("default")
        for name, key in shape["fields"].items()
    }


def _hide_keys(providers: dict[str, Any]) -> None:
    for endpoint in endpoints(providers):
        # A command is hidden too: `!echo sk-…` holds its key.
        api_key = endpoint.get("apiKey", "")
        if api_key and not (api_key[0] == "$" and api_key[1:].strip("{}").isidentifier()):
            endpoint["apiKey"] = _HIDDEN
        if "headers" in endpoint:
            endpoint["headers"] = dict.fromkeys(endpoint["headers"], _HIDDEN)


def effective_settings(layers: Sequence[Layer]) -> dict[str, EffectiveSetting]:
    defaults = Layer("default", _defaults(CONFIG.shape) | {"providers": {}})
    values = deepcopy(merged([defaults, *layers]))
    del values["$schema"], values["version"]
    _hide_keys(values["providers"])

    def leaves(path: tuple[str, ...], value: Any) -> Iterator[tuple[str, tuple[Any, str]]]:
        if isinstance(value, dict):
            for name, inner in value.items():
                yield from leaves((*path, name), inner)
        else:
            yield ".".join(path), (value, source(path, value))

    def source(path: tuple[str, ...], value: Any) -> str:
        setters = [layer.name for layer in layers if _sets(layer.values, path)]
        is_joint = isinstance(value, dict) or path in ACCUMULATING
        return "+".join(dict.fromkeys(setters) if is_joint else setters[-1:]) or defaults.name

    return {
        name: EffectiveSetting(value, source((name,), value), dict(leaves((name,), value)))
        for name, value in values.items()
    }


def _sets(values: Any, path: tuple[str, ...]) -> bool:
    for name in path:
        values = values.get(name, {}) if isinstance(values, dict) else {}
    return bool(values != {})
