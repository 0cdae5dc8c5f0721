"""Models and providers as tables and as JSON. No view holds a key or a header."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ama.cli.output import note, say, say_table, yes_no
from ama.common.language import tr, translate
from ama.domain.models.model import Model, supported_levels
from ama.domain.phrase import joined, phrase, translatable, with_commas
from ama.domain.text import camel_case
from ama.domain.units import tokens
from ama.domain.usage import Rates

if TYPE_CHECKING:
    from ama.application.models.listing import ListedModel, ListedProvider
    from ama.application.ports.setup import Changes

_MARKS = {"config": "*", "catalog": "^", "default": "~", "models.dev": ""}
_LEGEND = phrase("Values are from models.dev, or: * your config, ^ ama's catalog, ~ the default.")


def _origins(model: Model) -> dict[str, str]:
    """Where each fact comes from, under the name that these views give it."""
    names = {"accepts_images": "input", "prices": "cost", "thinking_map": "thinkingLevelMap"}
    return {names.get(name, camel_case(name)): origin for name, origin in model.origins.items()}


def _rates_json(rates: Rates) -> dict[str, float]:
    return {
        "input": rates.input,
        "output": rates.output,
        "cacheRead": rates.cache_read,
        "cacheWrite": rates.cache_write,
        "cacheWrite1h": rates.cache_write_1h,
    }


def model_json(model: Model) -> dict[str, Any]:
    prices, cache = model.prices, model.prompt_cache
    cost = prices and {
        **_rates_json(prices.base),
        "tiers": [{"inputTokensAbove": size, **_rates_json(rates)} for size, rates in prices.tiers],
    }
    return {
        "provider": model.provider,
        "id": model.id,
        "name": model.name,
        "channel": model.channel,
        "channels": model.channels,
        "api": model.api,
        "contextWindow": model.context_window,
        "inputLimit": model.input_limit,
        "maxTokens": model.max_tokens,
        "input": ["text", "image"] if model.accepts_images else ["text"],
        "reasoning": model.reasoning,
        "thinkingLevels": supported_levels(model),
        "toolCall": model.calls_tools,
        "cost": cost,
        "promptCache": {"short": cache.short, "long": cache.long, "minTokens": cache.min_tokens},
        "status": model.status,
        "origins": _origins(model),
    }


def price_text(model: Model) -> str:
    if model.prices is None:
        return phrase("plan") if model.subscription else "$?"
    return f"${model.prices.base.input:.4g}/{model.prices.base.output:.4g}"


def _facts(model: Model) -> dict[str, str]:
    return {
        "contextWindow": tokens(model.context_window),
        "maxTokens": tokens(model.max_tokens),
        "input": yes_no(model.accepts_images),
        "reasoning": yes_no(model.reasoning),
        "cost": price_text(model),
    }


_HEADINGS = translatable(
    ("MODEL", "CHANNEL", "CONTEXT", "OUTPUT", "IMAGES", "THINKS", "$/M IN/OUT", "KEY", "")
)


def say_models(listing: Iterable["ListedModel"]) -> None:
    def row(listed: "ListedModel") -> list[str]:
        model, origins = listed.model, _origins(listed.model)
        marked = (
            text if "?" in text else translate(text) + _MARKS[origins[field]]
            for field, text in _facts(model).items()
        )
        notes = filter(None, [model.status, None if model.calls_tools else tr("no tools")])
        name = f"{model.provider}/{model.id}"
        return [name, model.channel or "-", *marked, listed.key.description, with_commas(notes)]

    say_table(_HEADINGS, map(row, listing))
    note(_LEGEND)


def say_origins(model: Model) -> None:
    facts = _facts(model) | {"input": phrase("text, image" if model.accepts_images else "text")}
    origins = _origins(model)
    rows = ((field, text, origins[field]) for field, text in facts.items())
    say_table(translatable(("FIELD", "VALUE", "FROM")), rows)


def say_changes(changes: "Changes") -> None:
    for name in changes.added:
        say(phrase("added    {name}", name=name))
    for name in changes.removed:
        say(phrase("removed  {name}", name=name))
    for name, fields in changes.changed.items():
        shown = with_commas(f"{key} {old} -> {new}" for key, (old, new) in fields.items())
        say(phrase("changed  {name}: {changes}", name=name, changes=shown))
    totals = phrase(
        "Refreshed: {added} added, {removed} removed, {changed} changed.",
        added=len(changes.added),
        removed=len(changes.removed),
        changed=len(changes.changed),
    )
    kept = phrase("Removed models that ship with ama stay known.") if changes.removed else ""
    say(joined((totals, kept)))


def provider_json(listed: "ListedProvider") -> dict[str, Any]:
    provider = listed.provider
    channels = [
        {
            "name": name,
            "api": provider.channels[name].api,
            "baseUrl": provider.channels[name].shown_url,
            "keySource": key.source,
            "key": key.description,
        }
        for name, key in listed.keys.items()
    ]
    return {
        "id": provider.id,
        "baseUrlFrom": provider.url_origin,
        "models": listed.model_count,
        "channels": channels,
    }


def say_providers(listing: Iterable["ListedProvider"]) -> None:
    rows = (
        (each["id"], c["name"], c["api"], c["baseUrl"], each["baseUrlFrom"], c["key"])
        for each in map(provider_json, listing)
        for c in each["channels"]
    )
    say_table(translatable(("PROVIDER", "CHANNEL", "PROTOCOL", "ADDRESS", "FROM", "KEY")), rows)
