"""The shape of one model in the snapshot and in the user's refreshed copy of it."""

from collections.abc import Mapping

_TEXTS = ("name", "family", "knowledge", "releaseDate", "status", "canonical", "efforts")
_TYPES: Mapping[str, type] = {
    **dict.fromkeys(_TEXTS, str),
    **dict.fromkeys(("contextWindow", "inputLimit", "maxTokens"), int),
    **dict.fromkeys(("reasoning", "toolCall"), bool),
    "input": list,
    "cost": dict,
}


def is_entry(entry: object) -> bool:
    # By hand, since this runs at start-up: building a pydantic schema would take longer.
    return (
        isinstance(entry, dict)
        and all(type(value) is _TYPES.get(key) for key, value in entry.items())
        and entry.get("contextWindow", 0) > 0
        and _is_cost(entry.get("cost", {}))
    )


def _is_cost(cost: dict[str, object]) -> bool:
    tiers = cost.get("tiers", [])
    return (
        all(_is_amount(value) for key, value in cost.items() if key != "tiers")
        and isinstance(tiers, list)
        and all(isinstance(t, dict) and "inputTokensAbove" in t and _is_cost(t) for t in tiers)
    )


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < float("inf")
