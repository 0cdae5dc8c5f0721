"""Keeping a conversation inside its window: prune when that is enough, else summarize."""

import asyncio
from dataclasses import dataclass, field

from ama.application.agent.bus import EventBus
from ama.application.agent.choose_model import ModelChoice
from ama.application.agent.keep_cache import CacheKeeper
from ama.application.agent.run_hooks import Hooks
from ama.application.agent.summarize import Summarize
from ama.application.agent.transcript import Transcript
from ama.application.events import CompactionEnd, CompactionResult, CompactionStart, Notification
from ama.domain.conversation.compaction import (
    CROWDED,
    Breaker,
    Trigger,
    find_cut,
    plan_pruning,
    room_tokens,
)
from ama.domain.conversation.entries import Compaction
from ama.domain.conversation.summary import files_touched, with_file_lists
from ama.domain.errors import AmaError
from ama.domain.settings import CompactionSettings
from ama.domain.units import tokens

_AFTER_COMPACTION = "Earlier tool output is gone: read a file again before you edit it."


@dataclass(eq=False, repr=False)
class Compactor:
    transcript: Transcript
    choice: ModelChoice
    cache: CacheKeeper
    summarize: Summarize
    hooks: Hooks
    bus: EventBus
    settings: CompactionSettings
    enabled: bool
    running: bool = False
    _breaker: Breaker = field(default_factory=Breaker)

    async def make_room(self) -> None:
        """Call it before each request."""
        self._breaker.count_turn()
        room = room_tokens(self.choice.model, self.settings)
        if not self.enabled or room is None:
            return
        size = self.transcript.context.tokens
        reported = self.cache.ledger.endpoints.of(self.choice.model).state == "reported"
        # Pruning voids the cache from the first edit on, so a live one is kept to the brim.
        prune_above = (room if reported else CROWDED * room) if self._cache_is_live() else 0
        if size > prune_above and self._prune(room):
            return
        if size > room:
            await self._try("threshold")

    async def recover(self) -> bool:
        """After an overflow. Returns whether the request is worth sending again."""
        return self.enabled and await self._try("overflow")

    async def compact(self, trigger: Trigger, focus: str | None = None) -> CompactionResult:
        """Raises AmaError, with the history as it was."""
        cut = find_cut(self.transcript.context, self.settings)
        if cut is None:
            raise AmaError("There is nothing to compact yet.", code="nothing_to_compact")
        self.bus.emit(CompactionStart(trigger))
        self.running = True
        try:
            result = await self._replace_older(cut, trigger, focus)
        except asyncio.CancelledError:
            self.bus.emit(CompactionEnd(trigger, aborted=True))
            raise
        except AmaError as error:
            self.bus.emit(CompactionEnd(trigger, error=str(error)))
            raise
        finally:
            self.running = False
        self._breaker.summarized(trigger)
        self.bus.emit(CompactionEnd(trigger, result, will_retry=trigger == "overflow"))
        after = await self.hooks("PostCompact", {"trigger": trigger})
        self.transcript.tell_model("ama.hook_context", after.additional_context)
        return result

    def _cache_is_live(self) -> bool:
        return self.cache.ledger.is_live(self.choice.model, self.cache.clock.now())

    def _prune(self, room: int) -> bool:
        before = self.transcript.context.tokens
        edits = plan_pruning(self.transcript.context, room, self.settings)
        self.transcript.append_all(edits)
        if edits:
            sizes = f"{tokens(before)} to about {tokens(self.transcript.context.tokens)} tokens"
            self.bus.emit(Notification("info", f"Pruned old tool output, from {sizes}."))
        return bool(edits)

    async def _try(self, trigger: Trigger) -> bool:
        if self._breaker.tripped or find_cut(self.transcript.context, self.settings) is None:
            return False
        compacted = False
        try:
            await self.compact(trigger)
            compacted = True
        except AmaError:  # Its event has told the user.
            self._breaker.failed()
        if self._breaker.tripped:
            self.bus.warn(
                "Automatic compaction is off: three in a row failed or freed too little. "
                "Compact by hand, choose a model with a larger window, or start a new session."
            )
        return compacted

    async def _replace_older(
        self, cut: int, trigger: Trigger, focus: str | None
    ) -> CompactionResult:
        before = await self.hooks("PreCompact", {"trigger": trigger, "customInstructions": focus})
        if before.decision == "deny":
            raise AmaError(before.reason or "A hook stopped it.", code="blocked_by_hook")
        focus = "\n".join(filter(None, (focus, before.additional_context)))
        context = self.transcript.context
        older, first_kept, size = context.visible[:cut], context.visible[cut].entry, context.tokens
        self.cache.warmer.release("stale", announce=True)
        reply = await self.summarize(older, focus, from_cache=trigger != "overflow")
        files = files_touched(older)
        summary = with_file_lists(reply.text, files, state=_AFTER_COMPACTION)
        self.transcript.append(Compaction(summary, first_kept.id, size, reply.usage, files))
        size_after = self.transcript.context.tokens
        return CompactionResult(summary, first_kept.id, size, size_after, reply.usage)
