"""What Chat Completions and Responses have in common."""

import os
from collections.abc import Mapping
from urllib.parse import quote

from ama.adapters.wire.encoder import with_model_headers
from ama.adapters.wire.payload import Json
from ama.domain.models.request import ModelRequest

MIN_OUTPUT_TOKENS = 16
MAX_CACHE_KEY_CHARS = 64
IMAGE_DETAIL = "high"
"""Has the server shrink an image to 2,500 patches. `auto` bills all, and fails past 30,000."""


def cache_fields(request: ModelRequest, *, has_ttl_option: bool) -> Json:
    compat = request.model.compat
    if request.retention == "none":
        # These models write the cache, at a premium, unless told to use breakpoints only.
        explicit = compat.supports_explicit_prompt_cache_mode or compat.supports_prewarm
        return {"prompt_cache_options": {"mode": "explicit"}} if explicit else {}
    fields: Json = {}
    if compat.send_prompt_cache_key and request.cache_key:
        fields["prompt_cache_key"] = request.cache_key[:MAX_CACHE_KEY_CHARS]
    if request.uses_long_retention:
        if has_ttl_option and compat.supports_explicit_prompt_cache_mode:
            fields["prompt_cache_options"] = {"ttl": "12h"}
        elif compat.cache_control_format == "none":
            fields["prompt_cache_retention"] = "24h"
    return fields


def headers(request: ModelRequest) -> dict[str, str]:
    model, affinity = request.model, {}
    if model.compat.send_session_affinity_headers and request.cache_key:
        session = quote(request.cache_key, errors="replace")
        if model.host == "openrouter.ai" or model.compat.thinking_format == "openrouter":
            affinity = {"x-session-id": session}
        else:
            affinity = {"x-session-affinity": session, "x-client-request-id": os.urandom(16).hex()}
    return with_model_headers(model, affinity)


def system_role(request: ModelRequest) -> str:
    model = request.model
    return "developer" if model.reasoning and model.compat.supports_developer_role else "system"


_STRICT_KEYWORDS = {
    *("type", "description", "title", "enum", "const", "anyOf", "items", "pattern"),
    *("properties", "required", "additionalProperties", "minimum", "maximum"),
    *("minItems", "maxItems"),
}


def is_strict(schema: object) -> bool:
    """Whether strict mode takes the schema: each object is closed and requires all its keys."""
    if not isinstance(schema, Mapping) or not schema.keys() <= _STRICT_KEYWORDS:
        return False
    if "type" not in schema:
        return "anyOf" in schema and all(map(is_strict, schema["anyOf"]))
    if "array" in schema["type"]:
        return is_strict(schema.get("items"))
    if "object" not in schema["type"]:
        return True
    properties = schema.get("properties", {})
    return (
        schema.get("additionalProperties") is False
        and set(schema.get("required", ())) == set(properties)
        and all(map(is_strict, properties.values()))
    )
