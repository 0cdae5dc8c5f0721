"""Cutting models.dev's api.json down to what ama uses, in the spelling of config.json."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ama.adapters.catalog.entries import is_entry
from ama.domain.errors import AmaError
from ama.domain.models.changes import Vendors
from ama.domain.models.provider import Row
from ama.domain.models.thinking import LEVELS

_PRICE_NAMES = {
    "input": "input",
    "output": "output",
    "cache_read": "cacheRead",
    "cache_write": "cacheWrite",
}
_OLD_TIER_TOKENS = 200_000


class UnusableMetadata(AmaError):
    code = "refresh_failed"

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause} Nothing was changed. Try again later, or point AMA_MODELS_DEV_URL "
            "at a copy of models.dev's api.json."
        )


def trim(body: bytes, vendors: Iterable[str], prefixes: Mapping[str, list[str]]) -> Vendors:
    """Raises UnusableMetadata unless the body is a whole api.json with some of these vendors."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        is_page = body.lstrip().startswith(b"<")
        cause = "an HTML page" if is_page else "not JSON, or was cut off"
        raise UnusableMetadata(f"The model data is {cause}.") from None
    if not isinstance(document, dict):
        document = {}
    trimmed = {
        vendor: models
        for vendor in vendors
        if vendor in document and (models := _vendor(document[vendor], prefixes.get(vendor)))
    }
    if not trimmed:
        raise UnusableMetadata("The model data has a shape that ama does not know.")
    return trimmed


def _vendor(raw: Any, prefixes: list[str] | None) -> dict[str, Row]:
    models = raw.get("models") if isinstance(raw, dict) else None
    kept: dict[str, Row] = {}
    for model_id in sorted(models) if isinstance(models, dict) else ():
        if prefixes is None or model_id.partition("/")[0] in prefixes:
            try:
                entry = _entry(raw["models"][model_id])
            except (KeyError, TypeError, AttributeError):
                # One odd model should not cost the user all the others.
                continue
            if is_entry(entry):
                kept[model_id] = entry
    return kept


def _entry(model: Row) -> Row:
    limit, modalities = model["limit"], model["modalities"]
    if "text" not in modalities["output"]:
        return {}
    fields = {
        "name": model.get("name"),
        "family": model.get("family"),
        "knowledge": model.get("knowledge"),
        "releaseDate": model.get("release_date"),
        "status": model["status"] if model.get("status") in ("beta", "deprecated") else None,
        "canonical": model.get("canonical_model_id"),
        "contextWindow": limit["context"],
        "inputLimit": limit.get("input") if limit.get("input") != limit["context"] else None,
        "maxTokens": limit.get("output"),
        "input": ["text", "image"] if "image" in modalities["input"] else ["text"],
        "efforts": _efforts(model.get("reasoning_options") or ()),
        "cost": _cost(model.get("cost") or {}),
    }
    entry = {key: value for key, value in fields.items() if value}
    entry["reasoning"] = bool(model.get("reasoning"))
    if model.get("tool_call") is False:
        entry["toolCall"] = False
    return entry


def _efforts(options: Iterable[Row]) -> str:
    """The effort levels that a model takes, with `toggle` if thinking can be switched off."""
    words = [word for option in options for word in option.get("values") or [option["type"]]]
    if not any(level in words for level in LEVELS):
        return ""
    return " ".join(word for word in ("toggle", "none", *LEVELS) if word in words)


def _cost(cost: Row) -> Row:
    tiers = [
        {"inputTokensAbove": tier["tier"]["size"], **_rates(tier)}
        for tier in cost.get("tiers", ())
        if tier["tier"].get("type", "context") == "context"
    ]
    if not tiers and "context_over_200k" in cost:
        tiers = [{"inputTokensAbove": _OLD_TIER_TOKENS, **_rates(cost["context_over_200k"])}]
    return {**_rates(cost), **({"tiers": tiers} if tiers else {})}


def _rates(prices: Row) -> Row:
    # A write price of 0 means no surcharge: the tokens are still billed as input.
    return {
        ours: prices[theirs]
        for theirs, ours in _PRICE_NAMES.items()
        if prices.get(theirs) is not None and (theirs != "cache_write" or prices[theirs])
    }
