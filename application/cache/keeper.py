"""The owner of one session's prompt cache.

The session tells it what happens, and it decides the rest:

    with running(): (before_request → record)*    …    close

`prefix_changed` and `set_warming` may come at any time, and `view` answers questions. When a
warming is sent is stated at the top of `warmer.py`, and how retention is chosen in `retention.py`.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from ama.application.budget import Budget
from ama.application.cache.payoffs import Payoffs
from ama.application.cache.view import CacheView, prefix_of
from ama.application.cache.waits import Waits
from ama.application.cache.warmer import Warmer
from ama.application.call_model import CallModel
from ama.application.ports.sessions import RetentionStore
from ama.application.session.event_bus import EventBus
from ama.application.session.options import WarmingDecider
from ama.application.session.transcript import Transcript
from ama.domain.cache.endpoint import Endpoints
from ama.domain.cache.ledger import LastRequest, resumed_ledger
from ama.domain.cache.record import CacheRecord, Miss
from ama.domain.cache.warming import BEYOND_SETTINGS, Gap, Phase, WarmingStop, fix_for_expiry
from ama.domain.conversation.compaction import room_tokens
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.settings import CacheSettings, CompactionSettings, WarmingMode

if TYPE_CHECKING:
    from ama.application.cache.retention import AutoRetention


class CacheKeeper:
    """Chooses each request's retention, explains its misses, and warms the cache in between."""

    def __init__(
        self,
        *,
        settings: CacheSettings,
        compaction: CompactionSettings,
        model: Model,
        endpoints: Endpoints,
        retention_store: RetentionStore | None,
        call_model: CallModel,
        transcript: Transcript,
        budget: Budget,
        deciders: list[WarmingDecider],
        bus: EventBus,
        parent_bus: EventBus | None = None,
    ) -> None:
        """A sub-task has a `parent_bus`, which is where its questions to the user appear."""
        clock = call_model.clock
        self._settings = settings
        self._compaction = compaction
        self._transcript = transcript
        self._word = bus.word
        self._as_served = call_model.as_served
        self._is_subtask = parent_bus is not None
        self._ledger = ledger = resumed_ledger(transcript.tree.branch(), model, endpoints)
        self._warmer = Warmer(
            call_model=call_model,
            clock=clock,
            endpoints=endpoints,
            payoffs=Payoffs(endpoints, transcript),
            transcript=transcript,
            bus=bus,
            budget=budget,
            deciders=deciders,
            mode=settings.warming,
            min_savings_usd=settings.min_savings_usd,
        )
        self._auto: AutoRetention | None = None
        if settings.retention == "auto":
            from ama.application.cache import retention

            self._auto = retention.AutoRetention(ledger, retention_store, clock, bus.notify)
        self._waits = waits = Waits(ledger, clock, self._warmer.set_pause)
        self._turns = 0
        self._not_warmed_because: WarmingStop | None = "closed" if ledger.last else None
        self._listening = ExitStack()
        self._listening.callback((parent_bus or bus).subscribe(waits.watch_questions, deltas=False))
        self._listening.callback(bus.subscribe(waits.watch_subtasks, deltas=False))
        choice = self._auto or settings.fixed_retention
        self.view = CacheView(ledger, self._warmer, waits, choice, transcript, clock)

    @contextmanager
    def running(self) -> Iterator[None]:
        """The time from the user's prompt to the last reply."""
        self._turns = 0
        self._waits.user_spoke()
        try:
            yield
        finally:
            self._waits.set_tools_running(running=False)

    def before_request(self) -> None:
        if self._warmer.reason != "no_request":  # A retry must not forget the reason.
            self._not_warmed_because = self._warmer.reason
        self._warmer.close_gap("no_request")

    def record(
        self,
        request: ModelRequest,
        reply: AssistantMessage,
        prunable_tokens: Callable[[], int],
        *,
        payload_replaced: bool,
    ) -> AssistantMessage:
        """The reply with its cache record. If it is complete, warming its request begins.

        A failed attempt that reported usage gets a record too.
        """
        if reply.usage.prompt_tokens:
            reply = replace(reply, cache=self._judged(request, reply, prunable_tokens))
        if not reply.failed:
            self._start_warming(request, reply, payload_replaced=payload_replaced)
        return reply

    def prefix_changed(self) -> None:
        """The next request will not extend the last, so there is nothing to keep warm."""
        self._warmer.close_gap("stale")

    def set_warming(self, mode: WarmingMode) -> None:
        self._warmer.set_mode(mode)

    async def close(self) -> None:
        """Stop warming. Returns once whatever a warming in flight has cost is saved."""
        self._listening.close()
        await self._warmer.close()

    def _judged(
        self, request: ModelRequest, reply: AssistantMessage, prunable_tokens: Callable[[], int]
    ) -> CacheRecord:
        context, usage, sent_at = self._transcript.context, reply.usage, reply.timestamp / 1000
        earlier, why, pruned = self._ledger.last, self._not_warmed_because, context.pruned
        if self._as_served(request.model).long_retention == "absent":  # It has been refused.
            self._ledger.endpoints.of(request.model).long_chances = 0
        record = self._ledger.record(
            prefix_of(request, context),
            request.model,
            usage,
            sent_at,
            retention=request.retention,
            reset=context.rewritten,
            after_pause=self._waits.is_after_pause,
        )
        record = replace(
            record,
            unwarmable=why if why in BEYOND_SETTINGS else None,
            pruned_tokens=(pruned.saved_tokens or None) if pruned else None,
            room_tokens=room_tokens(request.model, self._compaction) if pruned else None,
            fetched_tokens=(pruned.fetched_tokens or None) if pruned else None,
        )
        if earlier and sent_at - earlier.sent_at > earlier.record.lifetime_s(long=False):
            record = replace(record, prunable_tokens=prunable_tokens() or None)
        if self._auto:
            self._auto.learn(request, record, usage, earlier, sent_at)
        if earlier and not record.reset:
            self._warmer.judge_reply(request.model, record, usage)
        if earlier and record.miss:
            record = replace(record, miss=self._explained(record.miss, record, earlier))
        if self._ledger.last:
            self._ledger.last.record = record
        self._not_warmed_because = None
        self._waits.start_gap()
        return record

    def _start_warming(
        self, request: ModelRequest, reply: AssistantMessage, *, payload_replaced: bool
    ) -> None:
        self._turns += 1
        self._waits.set_tools_running(running=bool(reply.tool_calls))
        if self._warmer.reason == "stale":  # The prefix changed while the reply streamed.
            return
        if payload_replaced:
            self._warmer.close_gap("payload_replaced")
        elif reply.cache is None or self._ledger.last is None:
            self._warmer.close_gap("reporting_unknown")
        else:
            self._warmer.open_gap(request, self._ledger.last, self._turns)

    def _explained(self, miss: Miss, record: CacheRecord, earlier: LastRequest) -> Miss:
        if miss.change:
            return replace(miss, where=self._word(miss.change))
        if miss.reason != "idle":
            return miss
        phase: Phase = "idle" if record.after_pause else "streaming"
        warmable = record.unwarmable is None
        gap = Gap(miss.idle_ms / 1000, phase, earlier.record, earlier.prompt_tokens, warmable)
        settings = replace(self._settings, warming=self._warmer.mode)
        why = self._not_warmed_because
        fix = fix_for_expiry(gap, record, settings, why, is_subtask=self._is_subtask)
        return replace(miss, fix=fix, advice=self._word(fix))
