"""From checked config keys to the domain's settings."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import SchemaValidator

from ama.adapters.hints import SchemaBuilder
from ama.domain.settings import Settings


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
