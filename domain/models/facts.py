"""A model's facts, layered from models.dev, the catalog and the config."""

import re
from collections.abc import Iterable
from typing import Any

from ama.domain.models.provider import Row, overlay
from ama.domain.models.thinking import LEVELS
from ama.domain.usage import Prices, Rates

Layer = tuple[str, Row]
"""Where some facts come from (`models.dev`, `catalog` or `config`), and the facts."""

DEFAULT_MAX_TOKENS = 8192
UNLISTED_MAX_TOKENS = 65536
LONG_WRITE_FACTOR = 2
TRACED = (
    *("name", "contextWindow", "inputLimit", "maxTokens", "reasoning", "input", "cost"),
    *("thinkingLevelMap", "promptCache"),
)


def merge_layers(layers: Iterable[Layer]) -> tuple[dict[str, Any], dict[str, str]]:
    """The facts, later layers winning, and the origin of each."""
    facts: dict[str, Any] = {}
    origins = dict.fromkeys(TRACED, "default")
    for origin, row in layers:
        old_cost, cost = facts.get("cost", {}), row.get("cost")
        facts = overlay(facts, row)
        # A full price list stands alone: the cache rates and tiers of another would not fit it.
        if cost and not {"input", "output"} <= cost.keys():
            facts["cost"] = {**old_cost, **cost}
        origins.update((key, origin) for key in TRACED if key in row)
    return facts, origins


def snapshot_facts(entry: Row, *, listed: bool) -> Row:
    """What a models.dev entry says. Only a model that a catalog lists is trusted in full."""
    facts = dict(entry)
    limits = [entry.get("maxTokens"), entry.get("contextWindow")]
    if limits[0]:
        facts["maxTokens"] = min(filter(None, [*limits, None if listed else UNLISTED_MAX_TOKENS]))
    if "efforts" in entry and not listed:
        facts["thinkingLevelMap"] = _thinking_map(entry["efforts"].split())
    return facts


def _thinking_map(efforts: list[str]) -> Row:
    levels: dict[str, str | None] = {x: x if x in efforts else None for x in LEVELS[1:]}
    if "none" in efforts:
        return {"off": "none", **levels}
    return levels if "toggle" in efforts else {"off": None, **levels}


def catalog_facts(catalog: Row, model_id: str) -> dict[str, Any]:
    """The settings of every family that the id belongs to, under those of its own entry."""
    families = (f for f in catalog.get("families", ()) if re.search(f["match"], model_id))
    return overlay(*families, *(m for m in catalog.get("models", ()) if m["id"] == model_id))


def portable_facts(facts: Row) -> Row:
    """The part of a catalog entry that belongs to the model itself, whoever serves it."""
    portable = {key: facts[key] for key in ("promptCache", "thinkingLevelMap") if key in facts}
    if "adaptiveThinking" in facts.get("compat", ()):
        portable["compat"] = {"adaptiveThinking": facts["compat"]["adaptiveThinking"]}
    return portable


def prices_from(cost: Row, *, multiplier: float = 1, long_costs_more: bool) -> Prices | None:
    """A missing cache price is the input price: no discount is assumed."""
    if "input" not in cost or "output" not in cost:
        return None

    def rates(row: Row) -> Rates:
        fresh = row.get("input", cost["input"])
        write = row.get("cacheWrite", fresh)
        long = row.get("cacheWrite1h", LONG_WRITE_FACTOR * fresh if long_costs_more else write)
        listed = (fresh, row.get("output", cost["output"]), row.get("cacheRead", fresh))
        return Rates(*(price * multiplier for price in (*listed, write, long)))

    tiers = sorted(cost.get("tiers", ()), key=lambda tier: tier["inputTokensAbove"])
    return Prices(rates(cost), tuple((tier["inputTokensAbove"], rates(tier)) for tier in tiers))
