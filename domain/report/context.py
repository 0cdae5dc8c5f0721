"""What fills the context window, and what each part costs to send again."""

from collections import Counter
from itertools import accumulate
from typing import Literal

from ama.domain.cache.record import CacheRecord
from ama.domain.conversation.context import Context, Visible
from ama.domain.conversation.entries import BranchSummary, Compaction, CustomMessage
from ama.domain.conversation.messages import (
    AssistantMessage,
    SystemMessage,
    Thinking,
    ToolResultMessage,
)
from ama.domain.conversation.size import message_tokens, text_tokens
from ama.domain.models.billing import markup
from ama.domain.models.model import Model
from ama.domain.usage import MILLION
from ama.domain.value import value

PartKind = Literal[
    "instructions", "tools", "summary", "prompts", "notes", "replies", "thinking", "results"
]
_Key = tuple[PartKind, str | None]


@value
class ContextPart:
    """One kind of content in the window."""

    kind: PartKind
    name: str | None
    """The section of the instructions, or the tool that gave the results."""
    tokens: int
    cost_per_turn: float | None
    """US dollars that it adds to each request while the cache holds. None is unknown."""


@value
class ContextUsage:
    """The window's contents. The total is the server's last count; the shares are estimates."""

    tokens: int
    context_window: int | None
    compacts_at: int | None
    cost_per_turn: float | None
    cost_uncached: float | None
    """US dollars for the prompt of a request that finds nothing in the cache."""
    parts: tuple[ContextPart, ...]
    """Largest first."""


def context_usage(context: Context, model: Model, compacts_at: int | None) -> ContextUsage:
    estimates, total = _estimates(context), context.tokens
    warm_rate, cold_rate = _rates(context, model)
    # Rounding the running sums makes the parts add up to the total.
    ends = [round(total * end / estimates.total()) for end in accumulate(estimates.values())]
    sizes = (end - start for start, end in zip([0, *ends], ends, strict=False))
    parts = (
        ContextPart(kind, name, size, warm_rate and warm_rate * size)
        for (kind, name), size in zip(estimates, sizes, strict=True)
    )
    return ContextUsage(
        tokens=total,
        context_window=model.context_window,
        compacts_at=compacts_at,
        cost_per_turn=warm_rate and warm_rate * total,
        cost_uncached=cold_rate and cold_rate * total,
        parts=tuple(sorted(parts, key=lambda part: -part.tokens)),
    )


def _estimates(context: Context) -> Counter[_Key]:
    tokens: Counter[_Key] = Counter()
    thinking = 0
    for seen in context.visible:
        message = seen.message
        if isinstance(message, SystemMessage):
            for name, text in message.sections.items():
                tokens["instructions", name] += text_tokens(text or "")
            tokens["tools", None] += message_tokens(SystemMessage({}, message.tools_added))
            continue
        tokens[_key(seen)] += seen.tokens
        if isinstance(message, AssistantMessage) and not message.failed:
            shown = (text_tokens(b.thinking) for b in message.content if isinstance(b, Thinking))
            thinking += message.usage.reasoning or sum(shown)
    # Some servers drop old thinking, so it counts only as far as their total leaves room for it.
    tokens["thinking", None] = min(thinking, context.tokens - context.estimated_tokens)
    return +tokens


def _key(seen: Visible) -> _Key:
    match seen.entry.item:
        case ToolResultMessage(tool_name=name):
            return "results", name
        case AssistantMessage():
            return "replies", None
        case Compaction() | BranchSummary():
            return "summary", None
        case CustomMessage():
            return "notes", None
    return "prompts", None


def _rates(context: Context, model: Model) -> tuple[float | None, float | None]:
    """US dollars for a token with a live cache and without, as this model last billed them."""
    if model.subscription:
        return 0.0, 0.0
    if model.prices is None:
        return None, None
    rates, scale = model.prices.at(context.tokens), 1 / MILLION
    record: CacheRecord | None = None
    for seen in reversed(context.visible):
        reply = seen.message
        if isinstance(reply, AssistantMessage) and reply.cache:
            if (reply.provider, reply.model) == (model.provider, model.id):
                record, scale = reply.cache, scale * markup(reply.usage, model.prices)
            break
    if record and (record.state == "silent" or record.retention == "none"):
        return rates.input * scale, rates.input * scale
    write = rates.cache_write_1h if record and record.retention == "long" else rates.cache_write
    return rates.cache_read * scale, (write or rates.input) * scale
