"""What a setting would do in the time between two requests."""

from itertools import count
from typing import NamedTuple

from ama.domain.cache.record import CacheRecord
from ama.domain.cache.warming import Phase, warm_delay_s, warms_in, weigh, within_time_limit
from ama.domain.settings import WarmingMode


class Crossing(NamedTuple):
    warming_usd: float
    is_live: bool
    """Whether the cache lasts to the gap's end."""


class Gap(NamedTuple):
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
        for at_s in count(delay_s, delay_s) if delay_s else ():
            if at_s >= self.seconds or not within_time_limit(self.phase, at_s):
                break
            offer = weigh(
                mode,
                self.phase,
                prompt_tokens=self.prompt_tokens,
                rates=record.rates,
                long_retention=long,
                min_savings_usd=min_savings_usd,
                spent_usd=spent_usd,
            )
            if offer.action == "stop" or offer.warm_cost is None:
                break
            spent_usd, renewed_s = spent_usd + offer.warm_cost, at_s
        is_live = self.seconds - renewed_s <= record.lifetime_s(long=long)
        return Crossing(spent_usd * self.price_factor, is_live)
