"""From checked config keys to the domain's settings."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from ama.application.ports.notices import Warn
from ama.domain.settings import Settings, available_mode
from ama.domain.text import camel_case

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")


def _build(cls: type[T], written: Mapping[str, Any]) -> T:
    values = {}
    for field in fields(cls):
        if (value := written.get(camel_case(field.name))) is None:
            continue
        if isinstance(field.type, type) and is_dataclass(field.type):
            value = _build(field.type, value)
        values[field.name] = tuple(value) if isinstance(value, list) else value
    return cls(**values)


def settings_from(config: Mapping[str, Any], warn: Warn) -> Settings:
    permission = config.get("permission", {})
    if mode := permission.get("mode"):
        permission = {**permission, "mode": available_mode(mode, warn)}
    fallback = config.get("fallbackModel")
    resize = config.get("images", {}).get("resize")
    # The keys whose place or type differs between the file and Settings.
    reshaped = {
        "permission": permission,
        "fallbackModels": [fallback] if isinstance(fallback, str) else fallback,
        "chatgpt": config.get("auth", {}).get("chatgpt"),
        "hookTimeoutMs": config.get("hooks", {}).get("timeoutMs"),
        "skillDirs": config.get("skills", {}).get("dirs"),
        "resizeImages": resize and resize == "auto",
    }
    return _build(Settings, {**config, **reshaped})
