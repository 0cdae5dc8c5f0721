"""Keeping a conversation inside its window: prune, else summarize, else cut without a model."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from ama.application.budget import CostLimitReached
from ama.application.cache.keeper import CacheKeeper
from ama.application.cache.summarize import Summarize
from ama.application.events import CompactionEnd, CompactionResult, CompactionStart
from ama.application.loop.model_choice import ModelChoice
from ama.application.ports.tools import BuiltinTools
from ama.application.session.event_bus import EventBus
from ama.application.session.transcript import Transcript
from ama.application.tools.hooks import Hooks
from ama.domain.conversation.clipping import plan_clipping
from ama.domain.conversation.compaction import (
    CROWDED,
    Trigger,
    files_out_of_view,
    find_cut,
    history_tokens,
    is_worth_summarizing,
    room_for_results,
    room_tokens,
    unanswered_prompt_at,
)
from ama.domain.conversation.entries import Compaction, ContextEdit
from ama.domain.conversation.messages import ToolResultMessage
from ama.domain.conversation.summary import (
    excerpt_of,
    files_touched,
    summary_tokens,
    with_file_lists,
)
from ama.domain.errors import AmaError
from ama.domain.notice import Notice
from ama.domain.phrase import phrase
from ama.domain.settings import CompactionSettings
from ama.domain.usage import Usage
from ama.domain.value import component

if TYPE_CHECKING:
    from ama.application.cache.pruner import Pruner

_AFTER_COMPACTION = "Earlier tool output is gone: read a file again before you edit it."
_AFTER_EXCERPT = f"These are only excerpts, as no summary could be had. {_AFTER_COMPACTION}"
_MAX_FAILURES = 3
_LEAST_EXCERPT_TOKENS = 200


@component
class Compactor:
    transcript: Transcript
    choice: ModelChoice
    cache: CacheKeeper
    summarize: Summarize
    files: BuiltinTools
    hooks: Hooks
    bus: EventBus
    settings: CompactionSettings
    enabled: bool
    after_summary: Callable[[int | None], None] = lambda room_tokens: None
    """Tells the model again what it must still know."""
    running: bool = False
    _failures: int = 0
    """Automatic summaries that failed in a row."""

    @property
    def room_for_results(self) -> int | None:
        return room_for_results(self.transcript.context, self.choice.model, self.settings)

    @property
    def _room(self) -> int | None:
        return room_tokens(self.choice.model, self.settings)

    @cached_property
    def _pruner(self) -> "Pruner":
        from ama.application.cache.pruner import Pruner

        resources = self.hooks.resources
        return Pruner(self.transcript, self.cache.view, self.files, resources, self.settings)

    def prunable_tokens(self) -> int:
        has_results = self.transcript.latest(ToolResultMessage) is not None
        return (
            self._pruner.prunable_tokens(self.choice.model) if self.enabled and has_results else 0
        )

    async def make_room(self) -> None:
        """Shrink the conversation if the next request needs it, or if that saves money."""
        if not self.enabled:
            return
        if self.transcript.latest(ToolResultMessage):
            self._prune(self._pruner.next_edits(self.choice.model, self._room))
        room, size = self._room, self.transcript.context.tokens
        if room is None:
            return
        if size > room:
            await self._try_summary("threshold")
        # Some servers do not refuse a prompt that passes the window, but drop its start.
        if (size := self.transcript.context.tokens) > (self.choice.model.context_window or size):
            self._prune(plan_clipping(self.transcript.context, size - CROWDED * room))

    async def recover(self, *, first: bool, refused: bool) -> bool:
        """Shrink a request that was `refused`, or left its reply no room. False if nothing can go.

        Only the `first` recovery of a turn pays for a summary.
        """
        if not self.enabled:
            return False
        if first and await self._try_summary("overflow"):
            return True
        size = self.transcript.context.tokens
        return (refused or size > (self._room or size)) and await self._halve()

    async def compact(self, trigger: Trigger, focus: str | None = None) -> CompactionResult:
        """Replace the older messages with a summary. If it raises AmaError, nothing changed."""
        cut = find_cut(self.transcript.context, self._room, self.settings)
        if cut is None:
            raise AmaError(phrase("There is nothing to compact yet."), code="nothing_to_compact")
        result = await self._compact(cut, trigger, focus)
        self._failures = 0
        return result

    async def _compact(
        self, cut: int, trigger: Trigger, focus: str | None = None, excerpt: str | None = None
    ) -> CompactionResult:
        self.bus.emit(CompactionStart(trigger))
        self.running = True
        try:
            result = await self._replace_older(cut, trigger, focus, excerpt)
        except asyncio.CancelledError:
            self.bus.emit(CompactionEnd(trigger, aborted=True))
            raise
        except AmaError as error:
            self.bus.emit(CompactionEnd(trigger, error=str(error)))
            raise
        finally:
            self.running = False
        self.bus.emit(CompactionEnd(trigger, result, will_retry=trigger == "overflow"))
        self.after_summary(self._room)
        after = await self.hooks("PostCompact", {"trigger": trigger})
        self.transcript.tell_model("ama.hook_context", after.additional_context)
        return result

    def _prune(self, edits: list[ContextEdit]) -> bool:
        if edits:
            before = self.transcript.context.tokens
            self._forget_reads({edit.target_id for edit in edits})
            self.transcript.append_all(edits)
            after = self.transcript.context.tokens
            self.bus.notify(Notice("pruned", {"before": before, "after": after}), "info")
        return bool(edits)

    def _forget_reads(self, entry_ids: set[str]) -> None:
        self.files.forget_reads(files_out_of_view(self.transcript.context, entry_ids))

    async def _try_summary(self, trigger: Trigger) -> bool:
        context = self.transcript.context
        if self._failures >= _MAX_FAILURES:
            return False
        cut = find_cut(context, self._room, self.settings)
        if cut is None or not is_worth_summarizing(context, cut, trigger):
            return False
        try:
            await self.compact(trigger)
        except CostLimitReached:
            raise
        except AmaError:  # Its event has told the user.
            self._failures += 1
            if self._failures == _MAX_FAILURES:
                self.bus.notify(Notice("summaries_failing"))
            return False
        return True

    async def _halve(self) -> bool:
        """Free about half the conversation without a model. An unanswered prompt stays whole."""
        context, end = self.transcript.context, unanswered_prompt_at(self.transcript.context)
        size = history_tokens(context.visible[:end])
        if self._prune(plan_clipping(context, size / 2)):
            return True
        cut = min(find_cut(context, self._room, self.settings) or end, end)
        if history_tokens(context.visible[:cut]) < size / 2:
            cut = end
        older = context.visible[:cut]
        max_tokens = min(summary_tokens(self.choice.model), history_tokens(older) // 3)
        if max_tokens < _LEAST_EXCERPT_TOKENS:
            return False
        await self._compact(cut, "overflow", excerpt=excerpt_of(older, max_tokens))
        self.bus.notify(Notice("history_cut"))
        self._failures = min(self._failures, _MAX_FAILURES - 1)  # One more try when it next fills.
        return True

    async def _replace_older(
        self, cut: int, trigger: Trigger, focus: str | None, excerpt: str | None
    ) -> CompactionResult:
        before = await self.hooks("PreCompact", {"trigger": trigger, "customInstructions": focus})
        if before.decision == "deny":
            raise AmaError(before.reason or phrase("A hook stopped it."), code="blocked_by_hook")
        focus = "\n".join(filter(None, (focus, before.additional_context)))
        older = self.transcript.context.visible[:cut]
        self.cache.prefix_changed()
        if excerpt is not None:
            return self._save(cut, excerpt, _AFTER_EXCERPT, None)
        reply = await self.summarize(older, focus, from_cache=trigger != "overflow")
        return self._save(cut, reply.text, _AFTER_COMPACTION, reply.usage)

    def _save(self, cut: int, text: str, state: str, usage: Usage | None) -> CompactionResult:
        visible, size = self.transcript.context.visible, self.transcript.context.tokens
        files = files_touched(visible[:cut])
        summary = with_file_lists(text, files, state=state)
        first_kept = visible[cut].entry.id if cut < len(visible) else ""
        self._forget_reads({seen.entry.id for seen in visible[:cut]})
        self.transcript.append(Compaction(summary, first_kept, size, usage, files))
        return CompactionResult(summary, first_kept, size, self.transcript.context.tokens, usage)
