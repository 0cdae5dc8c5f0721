"""Tokens, what they cost, and how much of a subscription is spent."""

from dataclasses import replace
from typing import Literal

from ama.domain.value import compact_value, value

MILLION = 1_000_000


@compact_value
class Cost:
    """US dollars."""

    input: float = 0.0
    output: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0
    total: float = 0.0

    def rescaled_to(self, total: float) -> "Cost":
        """The same shares of another total, such as the one that a relay reports."""
        factor = total / self.total if self.total else 0.0
        return Cost(
            self.input * factor,
            self.output * factor,
            self.cache_read * factor,
            self.cache_write * factor,
            total,
        )


@compact_value
class EstimatedTokens:
    """Tokens that were probably billed, but that the server did not report."""

    input: int = 0
    output: int = 0
    cache_read: int = 0


@compact_value
class Usage:
    """What one request used. The counts are the server's own, and the first four are disjoint.

    `cache_write_1h` is part of `cache_write`, and `reasoning` is part of `output`.
    """

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int | None = None
    """Written for the long lifetime. 0 means that the server split its writes by lifetime and
    all were short; None, that it did not say and that long was not asked for."""
    reasoning: int | None = None
    cost: Cost | None = None
    """None is unknown, never free. A decoder sets only `total`, when the server reports one."""
    cache_reported: bool | None = None
    billing: Literal["subscription"] | None = None
    estimated: EstimatedTokens | None = None
    """Set if `cost` rests on an estimate. These tokens come on top of the counts."""
    service_tier: Literal["flex"] | None = None
    """Set if the server said that it used this tier."""

    @property
    def prompt_tokens(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.output

    @property
    def usd(self) -> float | None:
        return self.cost.total if self.cost else None

    @property
    def is_billed(self) -> bool:
        return bool(self.total_tokens or self.estimated or self.usd)

    def with_estimate(self) -> "Usage":
        """The same usage with the estimated tokens moved into the counts, as totals need it."""
        if (more := self.estimated) is None:
            return self
        return replace(
            self,
            input=self.input + more.input,
            output=self.output + more.output,
            cache_read=self.cache_read + more.cache_read,
            estimated=EstimatedTokens(),
        )


@compact_value
class Rates:
    """US dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float

    def write(self, *, long: bool) -> float:
        """The price of a token that the cache does not hold yet."""
        return (self.cache_write_1h if long else self.cache_write) or self.input

    def cost(self, usage: Usage) -> Cost:
        long_writes = usage.cache_write_1h or 0
        written = (usage.cache_write - long_writes) * self.cache_write
        parts = (
            usage.input * self.input / MILLION,
            usage.output * self.output / MILLION,
            usage.cache_read * self.cache_read / MILLION,
            (written + long_writes * self.cache_write_1h) / MILLION,
        )
        return Cost(*parts, total=sum(parts))


@value
class Prices:
    base: Rates
    tiers: tuple[tuple[int, Rates], ...] = ()
    """Rising pairs of a prompt size and the rates that apply above it."""

    def at(self, prompt_tokens: int) -> Rates:
        above = (rates for size, rates in reversed(self.tiers) if prompt_tokens > size)
        return next(above, self.base)


def cost_of(usage: Usage, prices: Prices | None) -> Cost | None:
    """What a request cost. A total that the server reported outranks the price table."""
    if prices is None:
        return usage.cost
    listed = prices.at(usage.prompt_tokens).cost(usage)
    return listed if usage.cost is None else listed.rescaled_to(usage.cost.total)


def hit_rate(prompt_tokens: int, cache_read: int, cache_write: int) -> float | None:
    """The share of all prompt tokens that was read from a cache; None if none was reported."""
    return cache_read / prompt_tokens if prompt_tokens and (cache_read or cache_write) else None


@value
class QuotaWindow:
    used_percent: float
    resets_at: int | None = None
    """Epoch milliseconds."""
    window_minutes: int | None = None


@value
class Quota:
    """How much of a subscription is spent."""

    provider: str
    plan_type: str | None = None
    primary: QuotaWindow | None = None
    secondary: QuotaWindow | None = None
