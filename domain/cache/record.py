"""What is recorded of the cache with each reply: its state, and any miss with its cause."""

from math import sqrt
from typing import Literal

from ama.domain.models.model import Model
from ama.domain.notice import Notice
from ama.domain.usage import MILLION, Rates, Usage
from ama.domain.value import compact_value, value

Retention = Literal["none", "short", "long"]
CacheState = Literal["unknown", "reported", "silent"]
MissCause = Literal["prefix_changed", "model_changed", "idle", "subtask", "evicted"]

ASSUMED_TTL_S = 600.0
"""For a cache whose vendor promises no lifetime."""
LARGE_MISS_TOKENS = 20_000
COSTLY_MISS_USD = 0.10


@value
class Miss:
    """Tokens that were billed again although the request before had cached them."""

    missed_tokens: int
    reason: MissCause
    idle_ms: int
    missed_cost: float | None = None
    detail: Literal["system", "tools", "history", "settings"] | None = None
    where: str | None = None
    """`change` in English, such as `tool grep`."""
    advice: str | None = None
    """`fix` in English."""
    change: Notice | None = None
    """The first part of the prefix that differed."""
    fix: Notice | None = None
    """The setting that would have kept an expired cache, or why there is none."""


@compact_value
class CacheRecord:
    """How the cache served one request."""

    state: CacheState
    retention: Retention
    """As the endpoint applied it: `long` only where that is supported."""
    short_ttl_s: float | None = None
    long_ttl_s: float | None = None
    """None where the endpoint has no long retention."""
    rates: Rates | None = None
    reset: bool = False
    """The context was rewritten on purpose, so a cold start is no miss."""
    after_pause: bool = False
    """The gap before this request was spent waiting for the user, not for a tool."""
    unwarmable: str | None = None
    """Why no mode could have warmed that gap: one of `BEYOND_SETTINGS`."""
    miss: Miss | None = None
    pruned_tokens: int | None = None
    """How much larger the prompt would be if nothing had been pruned to save money; an estimate.
    What the model fetched back is taken off, so it may be negative."""
    fetched_tokens: int | None = None
    """The pruned text that the model has fetched back. It rises in the request after a fetch."""
    prunable_tokens: int | None = None
    """After a gap that outlasts short retention: what would have been pruned on a cold cache."""
    room_tokens: int | None = None
    """The size at which the prompt would have been shrunk in any case. Set once it is pruned."""

    def promised_s(self, *, long: bool) -> float | None:
        return (self.long_ttl_s if long else None) or self.short_ttl_s

    def lifetime_s(self, *, long: bool) -> float:
        return self.promised_s(long=long) or ASSUMED_TTL_S


def is_miss(missed_tokens: int, reusable_tokens: int, noise_floor: int) -> bool:
    """The larger the prefix, the smaller the share of it that may go unread unremarked."""
    if missed_tokens < noise_floor:
        return False
    tolerated = min(0.30, max(0.02, 0.10 * sqrt(100_000 / reusable_tokens)))
    return missed_tokens >= LARGE_MISS_TOKENS or missed_tokens / reusable_tokens > tolerated


def rebilled_usd(missed_tokens: int, usage: Usage, rates: Rates | None) -> float | None:
    """What those tokens cost in this request, less what reading them would have."""
    if rates is None:
        return None
    listed = rates.cost(usage.with_estimate())
    paid_rate = (listed.input + listed.cache_write) / (usage.input + usage.cache_write)
    relay_factor = usage.cost.total / listed.total if usage.cost and listed.total else 1.0
    return max(0.0, missed_tokens * (paid_rate - rates.cache_read / MILLION) * relay_factor)


def worth_announcing(miss: Miss) -> bool:
    return miss.missed_tokens >= LARGE_MISS_TOKENS or (miss.missed_cost or 0) >= COSTLY_MISS_USD


@value
class Rebill:
    """What giving up a cache on purpose costs, above the price of reading it."""

    tokens: int
    usd: float | None

    @property
    def needs_consent(self) -> bool:
        """Without a price, the size decides."""
        return self.usd >= COSTLY_MISS_USD if self.usd else self.tokens >= LARGE_MISS_TOKENS


def rebill(model: Model, prompt_tokens: int) -> Rebill:
    if model.subscription or model.prices is None:
        return Rebill(prompt_tokens, 0.0 if model.subscription else None)
    rates = model.prices.at(prompt_tokens)
    extra_rate = (rates.cache_write or rates.input) - rates.cache_read
    return Rebill(prompt_tokens, prompt_tokens * extra_rate / MILLION)
