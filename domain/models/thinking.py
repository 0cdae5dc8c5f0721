from typing import get_args

from ama.domain.models.model import Model, ThinkingLevel

LEVELS: tuple[ThinkingLevel, ...] = get_args(ThinkingLevel)
ANSWER_TOKENS = 1024
_BUDGET_TOKENS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 16384}


def supported_levels(model: Model) -> tuple[ThinkingLevel, ...]:
    if not model.reasoning:
        return ("off",)
    mapped = model.thinking_map
    # A level that the map leaves out is supported, except `xhigh`.
    levels = (x for x in LEVELS if mapped.get(x, None if x == "xhigh" else x) is not None)
    return tuple(levels) or ("off",)


def nearest_level(model: Model, wanted: ThinkingLevel) -> ThinkingLevel:
    """The wanted level, else the next higher one that the model has, else its highest."""
    supported = supported_levels(model)
    higher = (level for level in LEVELS[LEVELS.index(wanted) :] if level in supported)
    return next(higher, supported[-1])


def budget_tokens(model: Model, level: ThinkingLevel) -> int:
    """Taken from the model's output limit, not a request's: a new budget voids the cache."""
    mapped = model.thinking_map.get(level)
    wanted = mapped if isinstance(mapped, int) else _BUDGET_TOKENS.get(level, 0)
    return min(wanted, max(0, model.max_tokens - ANSWER_TOKENS))
