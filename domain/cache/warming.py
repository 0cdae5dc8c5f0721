"""When to renew a cached prefix, whether that pays, and which setting would have kept it."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Literal, get_args

from ama.domain.cache.endpoint import WarmingFault
from ama.domain.cache.record import CacheRecord
from ama.domain.models.request import ModelRequest
from ama.domain.notice import Notice
from ama.domain.settings import CacheSettings, WarmingMode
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


@lru_cache(maxsize=32)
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
    warm_cost, miss_cost = _stakes_usd(prompt_tokens, rates, long=long_retention)
    budget_usd = _budget_usd(mode, phase, warm_cost, miss_cost, min_savings_usd)
    reason: WarmingStop | None = None
    if budget_usd is None:
        reason = "below_min_savings"
    elif spent_usd + warm_cost > budget_usd:
        reason = "max_cost"
    action: Literal["warm", "stop"] = "stop" if reason else "warm"
    return WarmingOffer(action, phase, prompt_tokens, warm_cost, miss_cost, chance, reason)


def _stakes_usd(prompt_tokens: int, rates: Rates, *, long: bool) -> tuple[float, float]:
    """What one warming costs, and what a miss would."""
    warm_cost = (prompt_tokens * rates.cache_read + rates.output) / MILLION
    miss_cost = prompt_tokens * (rates.write(long=long) - rates.cache_read) / MILLION
    return warm_cost, miss_cost


def _budget_usd(
    mode: WarmingMode, phase: Phase, warm_cost: float, miss_cost: float, min_savings_usd: float
) -> float | None:
    """The most that the warmings of one gap may cost; None if they would save too little."""
    if mode == "auto" and phase == "idle":
        return miss_cost / 2
    pays = _CHANCE_OF_RETURN[phase] * miss_cost - warm_cost >= min_savings_usd
    return miss_cost if pays else None


BEYOND_SETTINGS = (
    "closed",
    "subscription",
    "thinking_budget",
    "payload_replaced",
    *get_args(WarmingFault),
)
"""The reasons that hold whatever `cache.warming` says."""


@dataclass(slots=True)
class Crossing:
    """What a setting would have done in a gap."""

    warming_usd: float
    is_live: bool
    """Whether the cache lasts to the gap's end."""


@dataclass(slots=True)
class Gap:
    """The time between two requests, to be replayed under other settings."""

    seconds: float
    phase: Phase
    record: CacheRecord
    """Of the request before the gap, whose prefix is at stake."""
    prompt_tokens: int
    warmable: bool = True
    price_factor: float = 1.0
    """What the endpoint bills over the listed price."""

    def cross(self, mode: WarmingMode, min_savings_usd: float, *, long: bool) -> Crossing:
        record = self.record
        long = long and record.long_ttl_s is not None
        promised_s = record.promised_s(long=long)
        warms = self.warmable and warms_in(mode, self.phase)
        delay_s = warm_delay_s(promised_s) if warms and promised_s else None
        spent_usd = renewed_s = 0.0
        if delay_s and delay_s < self.seconds and record.rates:
            warm_cost, miss_cost = _stakes_usd(self.prompt_tokens, record.rates, long=long)
            budget_usd = _budget_usd(mode, self.phase, warm_cost, miss_cost, min_savings_usd)
            for at_s in count(delay_s, delay_s):
                is_due = at_s < self.seconds and within_time_limit(self.phase, at_s)
                if not is_due or budget_usd is None or spent_usd + warm_cost > budget_usd:
                    break
                spent_usd, renewed_s = spent_usd + warm_cost, at_s
        is_live = self.seconds - renewed_s <= record.lifetime_s(long=long)
        return Crossing(spent_usd * self.price_factor, is_live)


def fix_for_expiry(
    gap: Gap,
    record: CacheRecord,
    settings: CacheSettings,
    not_warmed_because: WarmingStop | None,
    *,
    is_subtask: bool,
) -> Notice:
    """The setting that would have kept the cache alive until the request of this `record`."""
    mode, was_long = settings.warming, gap.record.retention == "long"
    long_would_last = not was_long and gap.seconds < (record.long_ttl_s or 0)
    if long_would_last and record.retention == "long":
        return Notice("long_retention_in_use")
    better: WarmingMode = "auto" if gap.phase == "idle" else "streaming"
    would_help = mode == "off" or (gap.phase == "idle" and mode != "auto")
    if would_help and gap.cross(better, settings.min_savings_usd, long=was_long).is_live:
        return (
            Notice("set_warm_subagents") if is_subtask else Notice("set_warming", {"mode": better})
        )
    if long_would_last:
        return Notice("set_long_retention")
    why = record.unwarmable or ("no_ttl" if record.short_ttl_s is None else not_warmed_because)
    # These lie in the mode, and no mode would have done.
    if why and why not in ("off", "run_ended", "waiting_for_user", "max_duration"):
        return Notice("not_warmed", {"reason": why})
    return Notice("no_setting_helps")
