"""Preparing a session for the replay: what each reply costs with a live and an expired cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ama.domain.cache.record import ASSUMED_TTL_S, CacheRecord
from ama.domain.cache.warming import Gap, Phase, warm_delay_s
from ama.domain.report.bill import REPLY, SUMMARY, WARMING, BilledRequest
from ama.domain.usage import MILLION, Cost, Rates, Usage


@dataclass(slots=True)
class PromptCost:
    """US dollars for one prompt under each retention."""

    short: float
    long: float
    none: float


@dataclass(slots=True)
class ReplayStep:
    """One reply, and the gap before it."""

    billed_usd: float
    """The prompt, and the warmings before it."""
    live: PromptCost
    lapsed: PromptCost
    gap: Gap | None = None
    """None if the gap was too short for the cache to expire."""
    saved_by_warming_usd: float = 0.0
    warming_usd: float = 0.0
    record: CacheRecord | None = None
    price_factor: float = 1.0
    used_long: bool = False
    """Whether it wrote for the long lifetime, or followed a request that did."""
    saved_by_pruning_usd: float | None = None


@dataclass(slots=True)
class _Reply:
    sent_at: int
    usage: Usage
    record: CacheRecord
    rates: Rates
    price_factor: float
    """What the endpoint billed over the listed price."""
    bills_writes: bool

    def cost(self, read: int, extra_tokens: int = 0) -> PromptCost:
        """What the prompt would cost if this many of its tokens were read from the cache."""
        usage, record, rates = self.usage, self.record, self.rates
        scale, prompt = self.price_factor / MILLION, usage.prompt_tokens + extra_tokens
        if record.retention == "none":
            full = 0
        elif self.bills_writes:
            full = min(usage.input, prompt - read)
        else:  # An implicit cache: it cannot be switched off, and writing to it is free.
            usd = (read * rates.cache_read + (prompt - read) * rates.input) * scale
            return PromptCost(usd, usd, usd)
        base, written = read * rates.cache_read + full * rates.input, prompt - read - full
        short_rate = rates.cache_write or rates.input
        long_rate = (record.long_ttl_s and rates.cache_write_1h) or short_rate
        return PromptCost(
            (base + written * short_rate) * scale,
            (base + written * long_rate) * scale,
            prompt * rates.input * scale,
        )

    def cost_with(self, extra_tokens: int, read: int) -> float:
        """What the prompt would cost under its own retention, if it were this much longer."""
        cost = self.cost(min(read, self.usage.prompt_tokens + extra_tokens), extra_tokens)
        return {"short": cost.short, "long": cost.long, "none": cost.none}[self.record.retention]

    def gap_until(self, at_ms: int, phase: Phase, *, warmable: bool = True) -> Gap:
        seconds, size = (at_ms - self.sent_at) / 1000, self.usage.prompt_tokens
        return Gap(seconds, phase, self.record, size, warmable, self.price_factor)


@lru_cache(maxsize=32)
def quiet_s(promised_s: float | None) -> float:
    """The longest gap in which nothing is warmed and nothing expires."""
    ttl_s = promised_s or ASSUMED_TTL_S
    return warm_delay_s(ttl_s) or ttl_s


def steps_of(requests: Sequence[BilledRequest], counted: Sequence[bool]) -> Iterator[ReplayStep]:
    """A step for each priced reply from an endpoint that reports its cache.

    A summary is a step that costs the same under every setting. Warmings after the last reply
    are one more step, with no prompt.
    """
    bill_writes = {request.model for request in requests if request.usage.cache_write}
    before: _Reply | None = None
    warming_usd, renewed_at, unpruned = 0.0, 0, _Unpruned()
    for request, counts in zip(requests, counted, strict=True):
        kind, sent_at, usage, record = request.kind, request.sent_at, request.usage, request.cache
        if kind == WARMING and before:
            warming_usd += usage.cost.total if counts and usage.cost else 0.0
            renewed_at = sent_at
        elif kind == SUMMARY and before and counts and usage.cost:
            usd = usage.cost.total - usage.cost.output
            yield ReplayStep(usd, PromptCost(usd, usd, usd), PromptCost(usd, usd, usd))
        if kind != REPLY:
            unpruned.summarized |= kind != WARMING
            continue
        reply = None
        if record and record.state == "reported" and record.rates and (cost := usage.cost):
            factor = _price_factor(usage, cost, record.rates)
            reply = _Reply(
                sent_at, usage, record, record.rates, factor, request.model in bill_writes
            )
            step = _step(before, reply, cost.total - cost.output + warming_usd, renewed_at)
            step.warming_usd, step.record, step.price_factor = warming_usd, record, factor
            step.used_long = "long" in (record.retention, before and before.record.retention)
            if before:
                step.saved_by_pruning_usd = unpruned.saving_usd(before, reply, renewed_at)
            if counts:
                yield step
        before, warming_usd, renewed_at = reply, 0.0, sent_at
    if before and warming_usd:
        free = PromptCost(0.0, 0.0, 0.0)
        gap = before.gap_until(renewed_at + 1, "idle")
        yield ReplayStep(warming_usd, free, free, gap, warming_usd=warming_usd)


@dataclass(slots=True)
class _Unpruned:
    """Follows a session as it would have gone if results had been pruned only for room."""

    extra_tokens: int = 0
    """What the latest prompt would have held on top of what it did."""
    cleared_tokens: int = 0
    """What was pruned to save money, but would have gone for room by now."""
    settled_tokens: int = 0
    """The start of the prompt that the latest pruning left in the cache."""
    summarized: bool = False

    def saving_usd(self, before: _Reply, reply: _Reply, renewed_at: int) -> float | None:
        """How much more this step would have cost. A rewrite makes it negative."""
        record, usage, earlier_extra = reply.record, reply.usage, self.extra_tokens
        summarized, self.summarized = self.summarized, False
        if record.pruned_tokens is None or summarized:
            self.extra_tokens = self.cleared_tokens = 0
        if record.pruned_tokens is None:
            return None
        read, earlier_size = usage.cache_read, before.usage.prompt_tokens + earlier_extra
        is_live = read > before.usage.prompt_tokens / 2
        if record.reset and not summarized:
            self.settled_tokens = read
            lifetime_s = before.record.lifetime_s(long=before.record.retention == "long")
            is_live = read > 0 or (reply.sent_at - renewed_at) / 1000 <= lifetime_s
            read = earlier_size if is_live else 0
        elif is_live:
            read += earlier_extra
        if self._makes_room(reply, record.pruned_tokens, is_live=is_live):
            read = min(read, self.settled_tokens)
        usd = reply.cost_with(self.extra_tokens, read) - reply.cost_with(0, usage.cache_read)
        if (record.fetched_tokens or 0) > (before.record.fetched_tokens or 0):
            # The request that fetched text back would not have been made. The next one would have
            # written what it wrote, so what it added is one read of the prompt, and its reply.
            output_usd = before.usage.cost.output if before.usage.cost else 0.0
            usd -= before.cost_with(earlier_extra, earlier_size) + output_usd
        return usd

    def _makes_room(self, reply: _Reply, pruned_tokens: int, *, is_live: bool) -> bool:
        """Prune to half the room: when it is full, or sooner if the cache is cold anyway."""
        room, size = reply.record.room_tokens, reply.usage.prompt_tokens
        extra = pruned_tokens - min(self.cleared_tokens, max(0, pruned_tokens))
        self.extra_tokens = extra
        if room and size + extra > (room if is_live else room // 2):
            self.extra_tokens = min(extra, max(0, room // 2 - size))
        self.cleared_tokens = pruned_tokens - self.extra_tokens
        return self.extra_tokens < extra


def _price_factor(usage: Usage, billed: Cost, rates: Rates) -> float:
    """A relay's total is spread evenly over a cost's parts, so any one part tells its markup."""
    if listed_output := usage.output * rates.output / MILLION:
        return billed.output / listed_output
    listed = rates.cost(usage).total
    return billed.total / listed if listed else 1.0


def _step(before: _Reply | None, reply: _Reply, billed_usd: float, renewed_at: int) -> ReplayStep:
    record, as_read = reply.record, reply.cost(reply.usage.cache_read)
    if before is None:
        return ReplayStep(billed_usd, as_read, as_read)
    gap = None
    if (reply.sent_at - before.sent_at) / 1000 > quiet_s(before.record.short_ttl_s):
        phase: Phase = "idle" if record.after_pause else "streaming"
        gap = before.gap_until(reply.sent_at, phase, warmable=record.unwarmable is None)
    if record.reset or (record.miss and record.miss.reason != "idle"):
        # No setting would have changed what this one read.
        return ReplayStep(billed_usd, as_read, as_read, gap)
    if record.miss or before.record.retention == "none":
        reusable = min(before.usage.prompt_tokens, reply.usage.prompt_tokens)
        return ReplayStep(billed_usd, reply.cost(reusable), as_read, gap)
    if gap is None:
        return ReplayStep(billed_usd, as_read, as_read)
    was_long = before.record.retention == "long"
    ttl_s = before.record.lifetime_s(long=was_long)
    if (reply.sent_at - renewed_at) / 1000 > ttl_s:
        # The cache outlived its promise unaided.
        return ReplayStep(billed_usd, as_read, as_read, gap)
    lapsed = reply.cost(0)
    avoided = lapsed.long - as_read.long if was_long else lapsed.short - as_read.short
    return ReplayStep(billed_usd, as_read, lapsed, gap, avoided if gap.seconds > ttl_s else 0.0)
