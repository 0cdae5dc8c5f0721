"""What replies have revealed about one endpoint's cache."""

from dataclasses import replace
from math import gcd, inf
from typing import Literal

from ama.domain.cache.record import CacheRecord, CacheState, Retention
from ama.domain.models.model import Model
from ama.domain.usage import MILLION, Rates, Usage
from ama.domain.value import value

_SILENT_AFTER = 3
_LEAST_NOISE_TOKENS = 1024
_BLOCK_SIZES = range(128, 8192 + 1)
_FIVE_MINUTES_S = 300.0
_TRUSTED_CHANCES = 2
WarmingFault = Literal["no_cache_hits", "not_renewed", "too_costly", "error"]

_CHANCES = 2
_LEGAL_OUTPUT_TOKENS = 64
"""No protocol's smallest output is larger."""
_TOLERATED_OUTPUT_SHARE = 0.1


@value
class Payoff:
    """Whether warming has paid on one endpoint.

    A relay may never hit, ignore the output limit, or keep a prefix for less time than the catalog
    says, always or now and then. So an endpoint has two chances, and no way to earn more. Each
    wasted warming takes one and suspends warming. A real request that hits lifts the suspension,
    if a chance is left.
    """

    chances: int = _CHANCES
    fault: WarmingFault | None = None
    suspended: bool = False
    output_tokens: int | None = None
    """The length of the latest warming's reply; None before the first."""

    @property
    def is_in_doubt(self) -> bool:
        return self.output_tokens is None or self.fault is not None

    def obstacle(self, sent_in_gap: int) -> WarmingFault | None:
        # A warming that fails wastes the one before it too, so the last chance covers only one.
        is_used_up = self.fault is not None and sent_in_gap >= min(self.chances, 1)
        return self.fault if self.suspended or is_used_up else None

    def output_is_costly(self, rates: Rates, miss_usd: float) -> bool:
        """Whether the endpoint's replies to warmings eat too much of what they save."""
        if self.output_tokens is None or self.output_tokens <= _LEGAL_OUTPUT_TOKENS:
            return False
        return self.output_tokens * rates.output / MILLION > _TOLERATED_OUTPUT_SHARE * miss_usd

    def after_waste(self, fault: WarmingFault, warmings: int) -> "Payoff":
        chances = max(0, self.chances - warmings)
        return replace(self, chances=chances, fault=fault, suspended=True)

    def after_hit(self) -> "Payoff":
        return replace(self, suspended=False) if self.suspended and self.chances else self


class EndpointCache:
    """Whether an endpoint reports its cache, in what blocks, and how long it keeps it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._has_reported = False
        self._empty_in_a_row = 0
        self._first_read = 0
        self._common_divisor = 0
        self._writes_only_short = False
        self._shortest_lost_s = inf
        self.longest_kept_s = 0.0
        """The longest gap that short retention has been seen to outlast."""
        self.long_chances = 1 if model.long_retention == "untried" else _TRUSTED_CHANCES
        """How many misses in a row `auto` retention accepts under long retention."""

    @property
    def state(self) -> CacheState:
        if (forced := self.model.compat.cache_reporting) != "auto":
            return forced
        if self._has_reported:
            return "reported"
        return "silent" if self._empty_in_a_row >= _SILENT_AFTER else "unknown"

    @property
    def granularity(self) -> int | None:
        """The block size in which reads are reported, once two different reads agree on one."""
        return self._common_divisor if self._common_divisor in _BLOCK_SIZES else None

    @property
    def min_tokens(self) -> int:
        return self.model.prompt_cache.min_tokens or _LEAST_NOISE_TOKENS

    @property
    def noise_floor(self) -> int:
        return max(_LEAST_NOISE_TOKENS, self.min_tokens, self.granularity or 0)

    def ttl_s(self, retention: Retention) -> float | None:
        promised = self.model.prompt_cache
        if retention == "long":
            return promised.long if self.keeps_long else None
        # Responses splits its writes too, but its short lifetime is not five minutes.
        told = self._writes_only_short and self.model.api != "openai-responses"
        return promised.short or (_FIVE_MINUTES_S if told else None)

    @property
    def keeps_long(self) -> bool:
        return self.model.long_retention != "absent" and self.long_chances > 0

    def trust_long(self) -> None:
        self.long_chances = _TRUSTED_CHANCES

    def has_expired(self, retention: Retention, gap_s: float) -> bool:
        """Whether a prefix is surely gone. Some caches outlast a promise, and some make none."""
        promised_s = self.ttl_s(retention) or self.ttl_s("short")
        if promised_s and self.longest_kept_s <= promised_s:
            return gap_s > promised_s
        return gap_s > self.longest_kept_s and gap_s >= self._shortest_lost_s

    def observe_gap(self, gap_s: float, record: CacheRecord, usage: Usage) -> None:
        """Learn from the request that followed one of short retention after this long."""
        if record.miss and record.miss.reason == "idle":
            self._shortest_lost_s = min(self._shortest_lost_s, gap_s)
            if gap_s <= self.longest_kept_s:
                self.longest_kept_s = 0.0
        # A server that bills by lifetime keeps to it. A late hit there is on an older, long entry.
        elif (
            usage.cache_read and usage.cache_write_1h is None and not (record.miss or record.reset)
        ):
            self.longest_kept_s = max(self.longest_kept_s, gap_s)

    def applied(self, asked: Retention, usage: Usage) -> Retention:
        """Some relays accept a long lifetime and write a short one."""
        refused = not self.keeps_long or _wrote_only_short(usage)
        return "short" if asked == "long" and refused else asked

    def observe(self, usage: Usage, *, should_have_hit: bool) -> None:
        if usage.cache_read or usage.cache_write:
            self._has_reported = True
        elif should_have_hit:
            self._empty_in_a_row += 1
        self._writes_only_short |= _wrote_only_short(usage)
        self._first_read = self._first_read or usage.cache_read
        if usage.cache_read not in (0, self._first_read):
            self._common_divisor = gcd(self._common_divisor, self._first_read, usage.cache_read)


def _wrote_only_short(usage: Usage) -> bool:
    return usage.cache_write > 0 and usage.cache_write_1h == 0


def endpoint_key(model: Model) -> str:
    return f"{model.provider}|{model.host}|{model.id}@{model.channel}"


class Endpoints:
    """What is known of each endpoint's cache. Every session of a process shares it."""

    def __init__(self) -> None:
        self._known: dict[str, EndpointCache] = {}
        self.payoffs: dict[str, Payoff] = {}
        self.on_trial: set[str] = set()
        """Endpoints in doubt, to which a warming is in flight."""

    def of(self, model: Model) -> EndpointCache:
        key = endpoint_key(model)
        if key not in self._known:
            self._known[key] = EndpointCache(model)
        endpoint = self._known[key]
        endpoint.model = model  # A refusal may have corrected it since.
        return endpoint
