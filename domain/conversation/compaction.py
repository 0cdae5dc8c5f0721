"""When a conversation must shrink, and which part of it gives way."""

from collections.abc import Collection, Sequence
from typing import Literal

from ama.domain.conversation.context import Context, Visible
from ama.domain.conversation.entries import Compaction
from ama.domain.conversation.messages import (
    AssistantMessage,
    SystemMessage,
    Thinking,
    ToolResultMessage,
    UserMessage,
)
from ama.domain.conversation.reads import is_whole_file, path_of
from ama.domain.conversation.size import text_tokens
from ama.domain.conversation.summary import summary_tokens
from ama.domain.models.model import Model
from ama.domain.settings import CompactionSettings

Trigger = Literal["threshold", "overflow", "manual"]

CROWDED = 0.7
_WORTHWHILE_SHARE = 1 / 8
_MOST_UNDERCOUNT = 3
_STEEP_TIER = 1.9
"""About double: vendors round their rates."""
_LEAST_TIER_TOKENS = 100_000
"""Staying under an earlier tier would leave too little room to work in."""


def room_tokens(model: Model, settings: CompactionSettings) -> int | None:
    """How large a prompt may grow. A small window keeps three quarters for it."""

    def less_reserve(size: int | None) -> int | None:
        return size and size - min(settings.reserve_tokens, size // 4)

    affordable = settings.max_context_tokens or less_reserve(_doubling_tier(model))
    if model.context_window is None:
        return affordable
    return min(filter(None, (less_reserve(model.context_window), model.input_limit, affordable)))


def _doubling_tier(model: Model) -> int | None:
    """The prompt size above which input costs twice as much."""
    if (prices := model.cache_prices) is None or model.subscription:
        return None
    rate = prices.at(_LEAST_TIER_TOKENS).input
    steep = (size for size, rates in prices.tiers if rates.input > _STEEP_TIER * rate)
    return next((size for size in steep if size >= _LEAST_TIER_TOKENS), None)


def room_for_results(context: Context, model: Model, settings: CompactionSettings) -> int | None:
    """The estimated tokens that the next tool results may take; None without a known window."""
    room = room_tokens(model, settings)
    if room is None:
        return None
    # In a full window they get half of what a summary will leave free.
    after_summary = (room - context.instruction_tokens - summary_tokens(model)) // 2
    undercount = min(max(1, context.tokens / max(1, context.estimated_tokens)), _MOST_UNDERCOUNT)
    return int(max(room - context.tokens, after_summary) / undercount)


def history_tokens(part: Sequence[Visible]) -> int:
    """The size without the instructions, but with the thinking, which some servers count."""
    said = [seen for seen in part if seen.tokens]
    blocks = (b for s in said if isinstance(s.message, AssistantMessage) for b in s.message.content)
    thinking = sum(text_tokens(block.thinking) for block in blocks if isinstance(block, Thinking))
    return thinking + sum(s.tokens for s in said if not isinstance(s.message, SystemMessage))


def find_cut(context: Context, room: int | None, settings: CompactionSettings) -> int | None:
    """The position of the first message to keep; None if there is nothing to summarize."""
    visible = context.visible
    # Keeping most of a small conversation, or of a small window, would free nothing.
    keep_tokens = min(settings.keep_recent_tokens, history_tokens(visible) // 3)
    if room is not None:
        keep_tokens = min(keep_tokens, room // 4)
    cut, kept = None, 0
    for position in reversed(range(len(visible))):
        seen = visible[position]
        kept += history_tokens([seen]) + seen.whole_tokens - seen.tokens
        if cut is not None and kept > keep_tokens:
            break
        if not isinstance(visible[position].message, ToolResultMessage | SystemMessage):
            cut = position
    older = visible[: cut or 0]
    has_new_messages = any(not isinstance(s.entry.item, SystemMessage | Compaction) for s in older)
    return cut if has_new_messages else None


def is_worth_summarizing(context: Context, cut: int, trigger: Trigger) -> bool:
    """Whether enough would go. Short of an overflow, the instructions are weighed in too."""
    new = [seen for seen in context.visible[:cut] if not isinstance(seen.entry.item, Compaction)]
    whole = history_tokens(context.visible)
    if trigger == "threshold":
        whole = max(whole, context.estimated_tokens)
    return history_tokens(new) >= _WORTHWHILE_SHARE * whole


def unanswered_prompt_at(context: Context) -> int:
    """The position of the last prompt if it has no reply yet, else the end of the context."""
    for position in reversed(range(len(context.visible))):
        item = context.visible[position].entry.item
        if isinstance(item, UserMessage):
            return position
        if isinstance(item, AssistantMessage) and not item.failed:
            break
    return len(context.visible)


def files_out_of_view(context: Context, going: Collection[str]) -> set[str]:
    """The files whose text goes with these entries, unless a later one shows all of it."""
    lost = set()
    for seen in context.visible:
        result = seen.message
        if not isinstance(result, ToolResultMessage) or result.tool_name not in ("read", "write"):
            continue
        if path := path_of(result):
            if seen.entry.id in going:
                lost.add(path)
            elif is_whole_file(result) and seen.entry.id not in context.edited:
                lost.discard(path)
    return lost
