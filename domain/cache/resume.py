"""Rebuilding the ledger from a stored session."""

from collections.abc import Sequence

from ama.domain.cache.endpoint import Endpoints
from ama.domain.cache.ledger import LastRequest, Ledger
from ama.domain.cache.prefix import Prefix
from ama.domain.cache.record import CacheRecord
from ama.domain.conversation.entries import Compaction, Entry, SideUsage
from ama.domain.conversation.instructions import Instructions
from ama.domain.conversation.messages import AssistantMessage, SystemMessage
from ama.domain.models.model import Model, ModelRef, cached_level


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
