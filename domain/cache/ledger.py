"""One conversation's chain of requests, each judged against the one before."""

from collections.abc import Sequence
from dataclasses import replace

from ama.domain.cache.endpoint import EndpointCache, Endpoints
from ama.domain.cache.prefix import Change, Prefix
from ama.domain.cache.record import (
    ASSUMED_TTL_S,
    CacheRecord,
    Miss,
    MissCause,
    Retention,
    is_miss,
    rebilled_usd,
)
from ama.domain.conversation.entries import Compaction, Entry, SideUsage
from ama.domain.conversation.instructions import Instructions
from ama.domain.conversation.messages import AssistantMessage, SystemMessage
from ama.domain.models.model import Model, ModelRef, cached_level
from ama.domain.usage import Usage
from ama.domain.value import component

_SUBTASK_SHARE = 0.8


@component
class LastRequest:
    """The latest request, whose prefix the cache should hold."""

    prefix: Prefix
    prompt_tokens: int
    record: CacheRecord
    sent_at: float
    renewed_at: float

    @property
    def ttl_s(self) -> float | None:
        return self.record.promised_s(long=self.record.retention == "long")

    @property
    def expires_at(self) -> float:
        return self.renewed_at + (self.ttl_s or ASSUMED_TTL_S)


class Ledger:
    """Compares each request with the one before it, to find misses and their causes."""

    def __init__(self, endpoints: Endpoints, last: LastRequest | None = None) -> None:
        self.endpoints = endpoints
        self.last = last
        self._subtask_spans: list[tuple[float, float]] = []

    def is_live(self, model: Model, now: float) -> bool:
        """Whether a request to this model should now find the last prefix."""
        last = self.last
        if last is None or last.record.retention == "none":
            return False
        return last.prefix.model == model.ref and now <= last.expires_at

    def is_cold(self, model: Model, now: float) -> bool:
        """Whether it surely will not. Between the two lies a cache whose lifetime is unknown."""
        last, endpoint = self.last, self.endpoints.of(model)
        if last is None or last.record.retention == "none" or last.prefix.model != model.ref:
            return True
        gap_s = now - last.renewed_at
        return endpoint.state == "silent" or endpoint.has_expired(last.record.retention, gap_s)

    def note_subtask(self, started_at: float, ended_at: float) -> None:
        self._subtask_spans.append((started_at, ended_at))

    def record(
        self,
        prefix: Prefix,
        model: Model,
        usage: Usage,
        sent_at: float,
        *,
        retention: Retention = "short",
        reset: bool = False,
        after_pause: bool = False,
    ) -> CacheRecord:
        endpoint = self.endpoints.of(model)
        earlier = None if reset or retention == "none" else self.last
        change = prefix.change_from(earlier.prefix) if earlier else None
        reusable = min(earlier.prompt_tokens, usage.prompt_tokens) if earlier else 0
        cacheable = reusable >= endpoint.min_tokens
        undisturbed = change is None and self.is_live(model, sent_at)
        endpoint.observe(usage, should_have_hit=cacheable and undisturbed)

        prices = None if model.subscription else model.cache_prices
        record = CacheRecord(
            state=endpoint.state,
            retention=endpoint.applied(retention, usage),
            short_ttl_s=endpoint.ttl_s("short"),
            long_ttl_s=endpoint.ttl_s("long"),
            rates=prices.at(usage.prompt_tokens) if prices else None,
            reset=reset,
            after_pause=after_pause,
        )
        missed = reusable - usage.cache_read
        if (
            earlier
            and cacheable
            and _can_tell(endpoint, earlier)
            and is_miss(missed, reusable, endpoint.noise_floor)
        ):
            miss = Miss(
                missed_tokens=missed,
                reason=self._cause(earlier, prefix, change, sent_at),
                idle_ms=round((sent_at - earlier.sent_at) * 1000),
                missed_cost=rebilled_usd(missed, usage, record.rates) if model.prices else None,
                detail=change[0] if change else None,
                change=change[1] if change else None,
            )
            record = replace(record, miss=miss)
        if earlier and earlier.record.retention == "short" and earlier.prefix.model == model.ref:
            endpoint.observe_gap(sent_at - earlier.renewed_at, record, usage)
        self.last = LastRequest(prefix, usage.prompt_tokens, record, sent_at, sent_at)
        self._subtask_spans.clear()
        return record

    def _cause(
        self, earlier: LastRequest, prefix: Prefix, change: Change | None, now: float
    ) -> MissCause:
        if change:
            return "prefix_changed"
        if prefix.model != earlier.prefix.model:
            return "model_changed"
        if now > earlier.expires_at:
            return "idle"
        if _covered_s(self._subtask_spans) > _SUBTASK_SHARE * (now - earlier.sent_at):
            return "subtask"
        return "evicted"


def _can_tell(endpoint: EndpointCache, earlier: LastRequest) -> bool:
    """Leaving a cache that was known to work is a miss before the new one has shown anything."""
    if endpoint.state == "unknown":
        return earlier.record.state == "reported"
    return endpoint.state == "reported"


def _covered_s(spans: list[tuple[float, float]]) -> float:
    """Time within at least one span: sub-tasks overlap."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


def resumed_ledger(branch: Sequence[Entry], model: Model, endpoints: Endpoints) -> Ledger:
    """The chain as it stood when the session was left, so that its first miss is explained."""
    ledger, endpoint = Ledger(endpoints), endpoints.of(model)
    instructions = Instructions()
    last = None
    renewed_at = 0.0
    for entry in branch:
        item = entry.item
        if isinstance(item, SystemMessage):
            instructions.apply(item)
        elif isinstance(item, Compaction):
            merged, instructions = instructions.merged(entry.timestamp), Instructions()
            instructions.apply(merged)
        elif isinstance(item, SideUsage) and item.kind == "cache_warm":
            renewed_at = entry.timestamp / 1000
        elif isinstance(item, AssistantMessage) and item.usage.prompt_tokens:
            before, sent_at = last and last[0], item.timestamp / 1000
            last = item, instructions.opening, instructions.tools
            if _ref(item) == model.ref:
                was_silent = item.cache is not None and item.cache.state == "silent"
                endpoint.observe(item.usage, should_have_hit=was_silent)
                if item.cache and before and _was_short_on(model, before):
                    gap_s = sent_at - max(before.timestamp / 1000, renewed_at)
                    endpoint.observe_gap(gap_s, item.cache, item.usage)
    if last:
        reply, sections, tools = last
        # History only grows, so the stored messages cannot be what changed.
        settings = {"thinkingLevel": cached_level(model, reply.thinking_level or "off")}
        prefix = Prefix(_ref(reply), sections, tools, (), settings)
        record = reply.cache or CacheRecord(endpoint.state, "short", endpoint.ttl_s("short"))
        sent_at = reply.timestamp / 1000
        size = reply.usage.prompt_tokens
        ledger.last = LastRequest(prefix, size, record, sent_at, max(sent_at, renewed_at))
    return ledger


def _was_short_on(model: Model, reply: AssistantMessage) -> bool:
    return _ref(reply) == model.ref and reply.cache is not None and reply.cache.retention == "short"


def _ref(reply: AssistantMessage) -> ModelRef:
    return ModelRef(reply.provider, reply.model, reply.channel)
