"""When a conversation must shrink, and which part of it gives way."""

from collections.abc import Sequence
from typing import Literal

from ama.domain.conversation.context import Context, Visible
from ama.domain.conversation.entries import Compaction, ContextEdit
from ama.domain.conversation.messages import (
    AssistantMessage,
    SystemMessage,
    ToolResultMessage,
)
from ama.domain.models.model import Model
from ama.domain.settings import CompactionSettings

Trigger = Literal["threshold", "overflow", "manual"]

CROWDED = 0.7
_ROOMY = 0.5
_SMALL_RESULT_TOKENS = 512
_INSTRUCTION_FILES = ("SKILL.md", "AGENTS.md")
_STRIKES = 3
_QUICK_REFILL_TURNS = 2


def room_tokens(model: Model, settings: CompactionSettings) -> int | None:
    """How large a prompt may grow. A small window keeps three quarters for it."""
    window = model.context_window
    if window is None:
        return None
    return min(window - min(settings.reserve_tokens, window // 4), model.input_limit or window)


def plan_pruning(context: Context, room: int, settings: CompactionSettings) -> list[ContextEdit]:
    """Old tool results to blank. None, unless that frees enough to put a summary well off."""
    excess = context.tokens - _ROOMY * room
    if excess <= 0:
        return []
    edits, freed = [], 0
    for seen, result in _prunable(context.visible, room, settings):
        if freed >= excess:
            break
        stub = (
            f"[pruned: {seen.tokens} tokens of {result.tool_name} output; run it again if needed]"
        )
        edits.append(ContextEdit(seen.entry.id, stub, "prune"))
        freed += seen.tokens
    least = settings.prune.clear_at_least
    least_gain = min(max(20_000, 0.1 * room), 0.2 * room) if least == "auto" else least
    return edits if freed >= least_gain and context.tokens - freed <= CROWDED * room else []


def _prunable(
    visible: Sequence[Visible], room: int, settings: CompactionSettings
) -> list[tuple[Visible, ToolResultMessage]]:
    instruction_reads = {
        call.id
        for seen in visible
        if isinstance(seen.message, AssistantMessage)
        for call in seen.message.tool_calls
        if str(call.arguments.get("path")).endswith(_INSTRUCTION_FILES)
    }
    found = []
    newer_results = newer_tokens = 0
    for seen in reversed(visible):
        if isinstance(result := seen.message, ToolResultMessage):
            if (
                newer_results >= settings.prune.keep_results
                and newer_tokens >= min(40_000, 0.2 * room)
                and seen.tokens > _SMALL_RESULT_TOKENS
                and result.tool_name not in settings.prune_exclude
                and result.tool_call_id not in instruction_reads
            ):
                found.append((seen, result))
            newer_results += 1
        newer_tokens += seen.tokens
    return found[::-1]


def find_cut(context: Context, settings: CompactionSettings) -> int | None:
    """The position of the first message to keep; None if there is nothing to summarize."""
    visible = context.visible
    # Keeping most of a small conversation would free nothing.
    said_tokens = sum(s.tokens for s in visible if not isinstance(s.message, SystemMessage))
    keep_tokens = min(settings.keep_recent_tokens, said_tokens // 3)
    cut, kept = None, 0
    for position in reversed(range(len(visible))):
        kept += visible[position].tokens
        if cut is not None and kept > keep_tokens:
            break
        if not isinstance(visible[position].message, ToolResultMessage | SystemMessage):
            cut = position
    older = visible[: cut or 0]
    has_news = any(not isinstance(s.entry.item, SystemMessage | Compaction) for s in older)
    return cut if has_news else None


class Breaker:
    """Ends automatic compaction once it keeps failing, or keeps freeing too little."""

    def __init__(self) -> None:
        self._strikes = 0
        self._turns_since_summary: int | None = None

    @property
    def tripped(self) -> bool:
        return self._strikes >= _STRIKES

    def count_turn(self) -> None:
        if self._turns_since_summary is not None:
            self._turns_since_summary += 1

    def failed(self) -> None:
        self._strikes += 1

    def summarized(self, trigger: Trigger) -> None:
        turns = self._turns_since_summary
        refilled = trigger != "manual" and turns is not None and turns <= _QUICK_REFILL_TURNS
        self._strikes = self._strikes + 1 if refilled else 0
        self._turns_since_summary = 0
