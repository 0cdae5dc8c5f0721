"""What counts as a miss, and what it costs."""

from math import sqrt

from ama.domain.cache.record import Miss
from ama.domain.models.model import Model
from ama.domain.usage import MILLION, Rates, Usage
from ama.domain.value import value

LARGE_MISS_TOKENS = 20_000
COSTLY_MISS_USD = 0.10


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
