"""Fetching models.dev's api.json, cutting it down to what ama uses, and saying what changed."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ama.adapters.catalog.bundled import REFRESH_VERSION, BundledCatalog, is_entry, timestamp
from ama.adapters.catalog.rows import Row
from ama.adapters.files import file_lock, make_private_folder, write_atomically
from ama.adapters.wire.http import Http
from ama.application.ports.setup import Changes
from ama.domain.errors import AmaError
from ama.domain.models.model import LEVELS
from ama.domain.phrase import phrase
from ama.domain.text import shown

Vendors = Mapping[str, Mapping[str, Row]]
"""Snapshot entries by vendor, then by id."""

_WATCHED = ("contextWindow", "maxTokens", "cost", "status")
_PRICE_NAMES = {
    "input": "input",
    "output": "output",
    "cache_read": "cacheRead",
    "cache_write": "cacheWrite",
}
_OLD_TIER_TOKENS = 200_000
TIMEOUT_S = 120


class UnusableMetadata(AmaError):
    code = "refresh_failed"

    def __init__(self, cause: str) -> None:
        super().__init__(
            phrase(
                "{cause} Nothing was changed. Try again later, or point AMA_MODELS_DEV_URL at a "
                "copy of models.dev's api.json.",
                cause=cause,
            )
        )


def trim(body: bytes, vendors: Iterable[str]) -> Vendors:
    """These vendors' entries in an api.json. Raises UnusableMetadata if it has none of them."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        if body.lstrip().startswith(b"<"):
            raise UnusableMetadata(phrase("The model data is an HTML page.")) from None
        raise UnusableMetadata(phrase("The model data is not JSON, or was cut off.")) from None
    if not isinstance(document, dict):
        document = {}
    trimmed = {
        vendor: models
        for vendor in vendors
        if vendor in document and (models := _vendor(document[vendor]))
    }
    if not trimmed:
        raise UnusableMetadata(phrase("The model data has a shape that ama does not know."))
    return trimmed


def _vendor(raw: Any) -> dict[str, Row]:
    models = raw.get("models") if isinstance(raw, dict) else None
    kept: dict[str, Row] = {}
    for model_id in sorted(models) if isinstance(models, dict) else ():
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


def changes_between(old: Vendors, new: Vendors) -> Changes:
    before, after = _by_name(old), _by_name(new)
    changed = {
        name: {
            field: (before[name].get(field), after[name].get(field))
            for field in {**before[name], **after[name]}
            if before[name].get(field) != after[name].get(field)
        }
        for name in sorted(before.keys() & after.keys())
        if before[name] != after[name]
    }
    return Changes(sorted(after.keys() - before), sorted(before.keys() - after), changed)


def _by_name(vendors: Vendors) -> dict[str, Row]:
    return {
        f"{vendor}/{model_id}": _watched(entry)
        for vendor, models in vendors.items()
        for model_id, entry in models.items()
    }


def _watched(entry: Row) -> Row:
    watched = {field: entry[field] for field in _WATCHED if field in entry}
    prices = watched.pop("cost", {})
    return {**watched, **{f"cost.{name}": price for name, price in prices.items()}}


class ModelsDev:
    """The `MetadataSource` port: fetches api.json, and keeps a trimmed copy in the data folder."""

    def __init__(self, http: Http, url: str | None, path: Path) -> None:
        self._http, self._url, self._path = http, url, path

    async def refresh(self, vendors: Sequence[str], now_s: float) -> Changes:
        latest, saved = await self._fetch(vendors), self._saved()
        before = {vendor: saved.snapshot_rows(vendor) for vendor in latest}
        self._keep(latest, now_s)
        return changes_between(before, latest)

    async def _fetch(self, vendors: Sequence[str]) -> Vendors:
        url = self._url or self._saved().sources()["url"]
        try:
            reply = await self._http.request("GET", url, timeout_s=TIMEOUT_S)
        except AmaError as failure:
            raise UnusableMetadata(failure.message) from None
        if reply.status != 200:
            raise UnusableMetadata(
                phrase("{url} answered with status {status}.", url=shown(url), status=reply.status)
            )
        return trim(reply.body, vendors)

    def _keep(self, vendors: Vendors, fetched_at_s: float) -> None:
        make_private_folder(self._path.parent)
        with file_lock(self._path):
            earlier = self._saved().refreshed.get("providers", {})
            content = {
                "version": REFRESH_VERSION,
                "fetchedAt": timestamp(fetched_at_s),
                "providers": {**earlier, **vendors},
            }
            write_atomically(self._path, json.dumps(content, separators=(",", ":")).encode())

    def _saved(self) -> BundledCatalog:
        # No warning about a damaged file: it is about to be replaced.
        return BundledCatalog(self._path, lambda message: None)
