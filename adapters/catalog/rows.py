"""Translating between the domain's facts and JSON rows in the spelling of config.json.

The config, the bundled catalogs and the models.dev snapshot all use that spelling.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import cache
from typing import Any

from ama.domain.models.facts import ModelFacts, PriceList, Switches
from ama.domain.models.model import LEVELS, Compat, PromptCache, ThinkingMap
from ama.domain.text import camel_case

Row = Mapping[str, Any]
"""A provider, channel or model as a file has it."""

_MERGED_BY_KEY = ("headers", "compat", "promptCache", "samplingParams")
_PRICE_KEYS = ("input", "output", "cacheRead", "cacheWrite", "cacheWrite1h")


def overlay(*rows: Row) -> dict[str, Any]:
    """Merge rows, later ones winning. Tables of independent settings merge key by key."""
    merged: dict[str, Any] = {}
    for row in rows:
        for key, given in row.items():
            by_key = key in _MERGED_BY_KEY and key in merged
            merged[key] = {**merged[key], **given} if by_key else given
    return merged


class FactsById(Mapping[str, ModelFacts]):
    """Models by id, each converted on first use: a run needs one of thousands."""

    def __init__(self, rows: Mapping[str, Row]) -> None:
        self._rows = rows
        self._facts: dict[str, ModelFacts] = {}

    def __getitem__(self, model_id: str) -> ModelFacts:
        if model_id not in self._facts:
            self._facts[model_id] = facts_from(self._rows[model_id])
        return self._facts[model_id]

    def __contains__(self, model_id: object) -> bool:
        return model_id in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def facts_from(row: Row) -> ModelFacts:
    cache_facts: Any = _by_field(PromptCache, row["promptCache"]) if "promptCache" in row else None
    return ModelFacts(
        name=row.get("name"),
        context_window=row.get("contextWindow"),
        input_limit=row.get("inputLimit"),
        max_tokens=row.get("maxTokens"),
        reasoning=row.get("reasoning"),
        accepts_images="image" in row["input"] if "input" in row else None,
        calls_tools=row.get("toolCall"),
        status=row.get("status"),
        prices=_prices_from(row["cost"]) if "cost" in row else None,
        prompt_cache=cache_facts,
        thinking_map=_levels_of(row["efforts"])
        if "efforts" in row
        else row.get("thinkingLevelMap"),
        sampling_params=row.get("samplingParams"),
        api=row.get("api"),
        base_url=row.get("baseUrl"),
        headers=row.get("headers"),
        compat=switches_from(row) or None,
        channels=tuple(row["channels"]) if "channels" in row else None,
        without_channels=tuple(row.get("withoutChannels", ())) or None,
        by_channel=FactsById(row["byChannel"]) if "byChannel" in row else None,
        models_dev=row.get("modelsDev"),
        canonical=row.get("canonical"),
    )


def row_from(facts: ModelFacts) -> dict[str, Any]:
    """The config's keys for the facts that ama can learn from a server."""
    prices = zip(_PRICE_KEYS, vars(facts.prices or PriceList()).values(), strict=False)
    row = {
        "channels": list(facts.channels or ()),
        "api": facts.api,
        "contextWindow": facts.context_window,
        "input": ["text", "image"] if facts.accepts_images else None,
        "reasoning": facts.reasoning,
        "cost": {key: price for key, price in prices if price is not None},
        "maxTokens": facts.max_tokens,
        "compat": {camel_case(name): setting for name, setting in (facts.compat or {}).items()},
        "promptCache": {camel_case(name): n for name, n in (facts.prompt_cache or {}).items()},
    }
    unmatched = {"modelsDev": False} if facts.models_dev is False else {}
    return {key: given for key, given in row.items() if given} | unmatched


def switches_from(row: Row) -> Switches:
    return _by_field(Compat, row.get("compat", {}))


def _by_field(cls: type, table: Row) -> dict[str, Any]:
    names = _field_names(cls)
    return {
        names[key]: tuple(given) if isinstance(given, list) else given
        for key, given in table.items()
        if key in names
    }


@cache
def _field_names(cls: type) -> dict[str, str]:
    return {camel_case(field.name): field.name for field in fields(cls)}


def _prices_from(cost: Row) -> PriceList:
    tiers = None
    if "tiers" in cost:
        tiers = tuple((tier["inputTokensAbove"], _prices_from(tier)) for tier in cost["tiers"])
    fresh, output, read, write, long = map(cost.get, _PRICE_KEYS)
    return PriceList(fresh, output, read, write, long, tiers)


def _levels_of(efforts: str) -> ThinkingMap:
    """The thinking levels of a snapshot entry, which lists the efforts that the model takes."""
    words = efforts.split()
    levels: dict[str, str | None] = {x: x if x in words else None for x in LEVELS[1:]}
    if "none" in words:
        return {"off": "none", **levels}
    return levels if "toggle" in words else {"off": None, **levels}
