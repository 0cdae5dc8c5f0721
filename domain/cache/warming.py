"""When to renew a cached prefix, and whether that pays."""

from typing import Literal, get_args

from ama.domain.cache.payoff import WarmingFault
from ama.domain.models.request import ModelRequest
from ama.domain.settings import WarmingMode
from ama.domain.usage import MILLION, Rates
from ama.domain.value import value

Phase = Literal["streaming", "idle"]
"""Whether the gap is spent waiting for a tool or for the user."""

WarmingStop = (
    Literal[
        "off",
        "closed",
        "no_request",
        "run_ended",
        "waiting_for_user",
        "stale",
        "subscription",
        "retention_none",
        "no_ttl",
        "ttl_too_short",
        "thinking_budget",
        "payload_replaced",
        "reporting_unknown",
        "reporting_silent",
        "no_price",
        "below_min_savings",
        "max_cost",
        "max_duration",
        "budget",
        "late",
        "declined",
    ]
    | WarmingFault
)
"""Why a cache is not being warmed."""

_MARGIN_S = 10
_HOUR_S = 3600
_LONGEST_GAP_S = {"streaming": 3600, "idle": 1800}
_CHANCE_OF_RETURN = {"streaming": 1.0, "idle": 0.15}


@value
class WarmingOffer:
    """One warming, weighed. Costs are US dollars; None without prices."""

    action: Literal["warm", "stop"]
    phase: Phase
    prompt_tokens: int
    warm_cost: float | None
    miss_cost: float | None
    probability: float
    reason: WarmingStop | None = None

    @property
    def expected_savings_usd(self) -> float | None:
        if self.miss_cost is None or self.warm_cost is None:
            return None
        return self.probability * self.miss_cost - self.warm_cost


def warm_delay_s(ttl_s: float) -> float | None:
    """How long after a request is sent to renew it; None if it expires too soon to try."""
    latest_s = ttl_s - _MARGIN_S
    return max(1.0, min(latest_s, ttl_s * 0.9)) if latest_s > 0 else None


def next_warming_at(renewed_at: float, ttl_s: float, now: float) -> float:
    """If the usual time has passed, wait until the last moment: the gap may end by itself."""
    due = renewed_at + (warm_delay_s(ttl_s) or 0)
    return due if now <= due else max(now, renewed_at + ttl_s - _MARGIN_S)


def warms_in(mode: WarmingMode, phase: Phase) -> bool:
    return mode in ("idle", "auto") or mode == phase


def within_time_limit(phase: Phase, gap_s: float) -> bool:
    return gap_s <= _LONGEST_GAP_S[phase]


def calls_for_long_retention(phase: Phase, gap_s: float) -> bool:
    """Whether `auto` takes a miss after this gap as the sign to switch."""
    return phase == "idle" and gap_s < _HOUR_S


def obstacle(request: ModelRequest, ttl_s: float | None) -> WarmingStop | None:
    """Why this request can never be warmed, whatever it would save."""
    model = request.model
    # A budget must stay below max_tokens, and a smaller budget would void the cache.
    budgeted = model.api == "anthropic-messages" and not model.compat.adaptive_thinking
    if model.subscription:
        return "subscription"
    if request.retention == "none":
        return "retention_none"
    if ttl_s is None:
        return "no_ttl"
    if warm_delay_s(ttl_s) is None:
        return "ttl_too_short"
    if budgeted and request.thinking != "off":
        return "thinking_budget"
    return None


def weigh(
    mode: WarmingMode,
    phase: Phase,
    *,
    prompt_tokens: int,
    rates: Rates | None,
    long_retention: bool,
    min_savings_usd: float,
    spent_usd: float,
) -> WarmingOffer:
    """`spent_usd` is what earlier warmings have cost within this gap."""
    chance = _CHANCE_OF_RETURN[phase]
    if rates is None:
        return WarmingOffer("stop", phase, prompt_tokens, None, None, chance, "no_price")
    write_rate = (rates.cache_write_1h if long_retention else rates.cache_write) or rates.input
    miss_cost = prompt_tokens * (write_rate - rates.cache_read) / MILLION
    warm_cost = (prompt_tokens * rates.cache_read + rates.output) / MILLION
    through_pause = mode == "auto" and phase == "idle"
    reason: WarmingStop | None = None
    if not through_pause and chance * miss_cost - warm_cost < min_savings_usd:
        reason = "below_min_savings"
    elif spent_usd + warm_cost > (miss_cost / 2 if through_pause else miss_cost):
        reason = "max_cost"
    action: Literal["warm", "stop"] = "stop" if reason else "warm"
    return WarmingOffer(action, phase, prompt_tokens, warm_cost, miss_cost, chance, reason)


BEYOND_SETTINGS = (
    "closed",
    "subscription",
    "thinking_budget",
    "payload_replaced",
    *get_args(WarmingFault),
)
"""The reasons that hold whatever `cache.warming` says."""
REASONS = {
    "closed": "the session was not open",
    "off": "cache.warming is off",
    "no_request": "nothing has been sent yet",
    "run_ended": 'the run is over; cache.warming "auto" also warms through pauses',
    "subscription": "a subscription's backend is never warmed",
    "retention_none": 'cache.retention is "none"',
    "no_ttl": "the cache's lifetime is unknown; set the model's promptCache.short",
    "ttl_too_short": "the cache lives for 10 seconds or less",
    "thinking_budget": "a request with a thinking budget cannot be replayed cheaply",
    "payload_replaced": "a host replaced the request body",
    "reporting_unknown": "the endpoint has not yet reported a cache read or write",
    "reporting_silent": "the endpoint does not report its cache",
    "no_price": "the model has no prices; set its cost",
    "below_min_savings": "it would save less than cache.minSavingsUsd",
    "max_cost": "more warming would cost more than the miss is worth",
    "max_duration": "the gap is too long",
    "budget": "the cost limit is reached",
    "late": "the timer fired after the cache had expired",
    "stale": "the next request will have another prefix",
    "declined": "a host declined it",
    "error": "the warming request failed",
    "no_cache_hits": "a warming did not find the prefix in the cache",
    "not_renewed": "the cache was lost although it was warmed",
    "too_costly": "the endpoint bills too much for a warming",
    "waiting_for_user": 'ama is waiting for you; cache.warming "auto" also warms through pauses',
}
