"""Running totals of requests."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields

from ama.domain.cache.record import Miss
from ama.domain.usage import Usage


@dataclass(slots=True)
class Spend:
    requests: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    priced_usd: float = 0.0
    """Of the requests that have a price; a subscription's have none."""
    unpriced_requests: int = 0
    subscription_requests: int = 0
    subscription_tokens: int = 0
    rated_prompt_tokens: int = 0
    """Of the replies from endpoints that report their cache."""
    rated_read_tokens: int = 0
    hit_rate: float | None = field(default=None, metadata={"nullable": True})

    @staticmethod
    def sum_of(parts: Collection["Spend"]) -> "Spend":
        names = [field.name for field in fields(Spend) if field.name != "hit_rate"]
        total = Spend(**{name: sum(getattr(part, name) for part in parts) for name in names})
        if total.rated_prompt_tokens:
            total.hit_rate = total.rated_read_tokens / total.rated_prompt_tokens
        return total

    def add(self, usage: Usage, *, rated: bool = False) -> None:
        self.requests += 1
        self.input += usage.input
        self.output += usage.output
        self.cache_read += usage.cache_read
        self.cache_write += usage.cache_write
        if usage.billing == "subscription":
            self.subscription_requests += 1
            self.subscription_tokens += usage.total_tokens
        elif usage.cost is None:
            self.unpriced_requests += 1
        else:
            self.priced_usd += usage.cost.total
        if rated and (prompt_tokens := usage.prompt_tokens) > 0:
            self.rated_prompt_tokens += prompt_tokens
            self.rated_read_tokens += usage.cache_read
            self.hit_rate = self.rated_read_tokens / self.rated_prompt_tokens


@dataclass(slots=True)
class Loss:
    misses: int = 0
    missed_tokens: int = 0
    priced_usd: float = 0.0
    unpriced_misses: int = 0

    def add(self, miss: Miss, usage: Usage) -> None:
        self.misses += 1
        self.missed_tokens += miss.missed_tokens
        if usage.billing != "subscription":
            self.priced_usd += miss.missed_cost or 0.0
            self.unpriced_misses += miss.missed_cost is None
