"""A session as steps: each reply with the gap before it, priced for a live and a lapsed cache."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ama.domain.cache.record import CacheRecord
from ama.domain.cache.warming import Phase
from ama.domain.report.bill import REPLY, WARMING, BilledRequest, lifetime_s
from ama.domain.usage import MILLION, Rates, Usage


class PromptCost(NamedTuple):
    """US dollars for one prompt under each retention."""

    short: float
    long: float
    none: float


class Gap(NamedTuple):
    seconds: float
    phase: Phase
    record: CacheRecord
    """Of the request before the gap, whose prefix is at stake."""
    prompt_tokens: int
    price_factor: float
    """What the endpoint billed over the listed price."""


class Step(NamedTuple):
    billed_usd: float
    """The prompt, and the warmings before it."""
    live: PromptCost
    lapsed: PromptCost
    gap: Gap | None
    saved_by_warming_usd: float = 0.0


_FREE = PromptCost(0.0, 0.0, 0.0)


def steps_of(requests: Sequence[BilledRequest], counted: Sequence[bool]) -> Iterator[Step]:
    """Only priced replies from an endpoint that reports its cache make a step.

    Warmings after the last reply make one more, with no prompt.
    """
    bill_writes = {request.model for request in requests if request.usage.cache_write}
    before: tuple[BilledRequest, CacheRecord, float] | None = None
    warming_usd, renewed_at = 0.0, 0
    for request, counts in zip(requests, counted, strict=True):
        usage, record = request.usage, request.cache
        if request.kind == WARMING and before:
            warming_usd += usage.cost.total if counts and usage.cost else 0.0
            renewed_at = request.sent_at
        if request.kind != REPLY:
            continue
        if record and record.state == "reported" and record.rates and usage.cost:
            listed = record.rates.cost(usage)
            factor = usage.cost.total / listed.total if listed.total else 1.0
            if counts:
                gap = before and _gap(before, request.sent_at, paused=record.after_pause)
                tariff = _Tariff(record.rates, record, request.model in bill_writes, factor)
                billed_usd = usage.cost.total - listed.output * factor + warming_usd
                yield _step(usage, tariff, billed_usd, gap, (request.sent_at - renewed_at) / 1000)
            before = (request, record, factor)
        else:
            before = None
        warming_usd, renewed_at = 0.0, request.sent_at
    if before and warming_usd:
        yield Step(warming_usd, _FREE, _FREE, _gap(before, renewed_at + 1, paused=True))


def _gap(before: tuple[BilledRequest, CacheRecord, float], until: int, *, paused: bool) -> Gap:
    request, record, factor = before
    seconds = (until - request.sent_at) / 1000
    phase: Phase = "idle" if paused else "streaming"
    return Gap(seconds, phase, record, request.usage.prompt_tokens, factor)


class _Tariff(NamedTuple):
    rates: Rates
    record: CacheRecord
    bills_writes: bool
    factor: float

    def cost(self, usage: Usage, read: int) -> PromptCost:
        """Had this many of the prompt's tokens been read from the cache."""
        rates, record, bills_writes, factor = self
        scale, prompt = factor / MILLION, usage.prompt_tokens
        unread = prompt - read
        if not bills_writes and record.retention != "none":
            # An implicit cache: it cannot be switched off, and writing to it is free.
            usd = (read * rates.cache_read + unread * rates.input) * scale
            return PromptCost(usd, usd, usd)
        full = 0 if record.retention == "none" else min(usage.input, unread)
        base = read * rates.cache_read + full * rates.input
        short_rate = rates.cache_write or rates.input
        long_rate = (record.long_ttl_s and rates.cache_write_1h) or short_rate
        return PromptCost(
            (base + (unread - full) * short_rate) * scale,
            (base + (unread - full) * long_rate) * scale,
            prompt * rates.input * scale,
        )


def _step(
    usage: Usage, tariff: _Tariff, billed_usd: float, gap: Gap | None, unrenewed_s: float
) -> Step:
    as_read = tariff.cost(usage, usage.cache_read)
    record = tariff.record
    if gap is None or record.reset or (record.miss and record.miss.reason != "idle"):
        # No setting would have changed what this one read.
        return Step(billed_usd, as_read, as_read, gap)
    if record.miss or gap.record.retention == "none":
        reusable = min(gap.prompt_tokens, usage.prompt_tokens)
        return Step(billed_usd, tariff.cost(usage, reusable), as_read, gap)
    was_long = gap.record.retention == "long"
    ttl_s = lifetime_s(gap.record, long=was_long)
    if unrenewed_s > ttl_s or gap.seconds <= lifetime_s(gap.record, long=False):
        # It outlived its promise, or never came near the end of it.
        return Step(billed_usd, as_read, as_read, gap)
    lapsed = tariff.cost(usage, 0)
    avoided = lapsed.long - as_read.long if was_long else lapsed.short - as_read.short
    return Step(billed_usd, as_read, lapsed, gap, avoided if gap.seconds > ttl_s else 0.0)
