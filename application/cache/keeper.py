"""The owner of one session's prompt cache.

The session tells it what happens, and it decides the rest:

    run_started → (before_request → record → after_reply)* → run_ended → … → close

`prefix_changed` and `set_warming` may come at any time. It learns of waits for the user from the
permission events. When a warming is sent is stated at the top of `warmer.py`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

from ama.application.budget import Budget
from ama.application.cache.payoffs import Payoffs
from ama.application.cache.warmer import Warmer, WarmingState
from ama.application.call_model import CallModel
from ama.application.events import Event, PermissionRequest, PermissionResolved
from ama.application.session.event_bus import EventBus
from ama.application.session.options import WarmingDecider
from ama.application.session.transcript import Transcript
from ama.domain.cache.endpoint import Endpoints
from ama.domain.cache.ledger import LastRequest
from ama.domain.cache.prefix import Prefix
from ama.domain.cache.record import CacheRecord, CacheState, Miss, Retention, rebill
from ama.domain.cache.resume import resumed_ledger
from ama.domain.cache.warming import (
    BEYOND_SETTINGS,
    Gap,
    Phase,
    WarmingStop,
    calls_for_long_retention,
    fix_for_expiry,
)
from ama.domain.conversation.messages import AssistantMessage, Message
from ama.domain.models.model import Model, cached_level
from ama.domain.models.request import ModelRequest
from ama.domain.settings import CacheSettings, WarmingMode
from ama.domain.value import value


@value
class SwitchPrice:
    """What a change of model or thinking level would bill again."""

    cache: Literal["lost", "kept", "cold"]
    """`cold`: there was a cache, or may have been, but none is known to be live."""
    tokens: int = 0
    cost: float | None = 0.0
    """US dollars above reading those tokens from the cache. None is unknown."""
    is_costly: bool = False
    """Whether the user should be asked first."""


"""`cold`: there was a cache, or may have been, but none is known to be live."""


@value
class WarmingStatus:
    """What the warmer is doing. Times are epoch milliseconds."""

    mode: WarmingMode
    state: WarmingState
    phase: Phase | None
    next_warm_at: int | None
    reason: WarmingStop | None
    expected_savings_usd: float | None


@value
class CacheSnapshot:
    """A read-only view of the cache, as a request to one model would find it."""

    reporting: CacheState
    is_live: bool
    granularity: int | None
    expires_at: int | None
    """Epoch milliseconds, where the lifetime is known."""
    last: CacheRecord | None
    """The record of the latest request."""
    warming: WarmingStatus


class CacheKeeper:
    """Chooses each request's retention, explains its misses, and warms the cache in between."""

    def __init__(
        self,
        *,
        settings: CacheSettings,
        model: Model,
        endpoints: Endpoints,
        call_model: CallModel,
        transcript: Transcript,
        budget: Budget,
        deciders: list[WarmingDecider],
        bus: EventBus,
        parent_bus: EventBus | None = None,
    ) -> None:
        """A sub-task has a `parent_bus`, which is where its questions to the user appear."""
        self._settings = settings
        self._transcript = transcript
        self._word = bus.word
        self._clock = call_model.clock
        self._is_subtask = parent_bus is not None
        self._ledger = resumed_ledger(transcript.tree.branch(), model, endpoints)
        self._warmer = Warmer(
            call_model=call_model,
            clock=self._clock,
            endpoints=endpoints,
            payoffs=Payoffs(endpoints, transcript),
            transcript=transcript,
            bus=bus,
            budget=budget,
            deciders=deciders,
            mode=settings.warming,
            min_savings_usd=settings.min_savings_usd,
        )
        self._turns = 0
        self._tools_are_running = False
        self._asked_at: float | None = None
        # These three describe the gap before the next request.
        self._user_spoke = False
        self._waited_s = 0.0
        self._not_warmed_because: WarmingStop | None = "closed" if self._ledger.last else None
        self._unsubscribe = (parent_bus or bus).subscribe(self._watch_questions, deltas=False)

    # What happens

    def run_started(self) -> None:
        self._turns, self._user_spoke = 0, True

    def before_request(self) -> None:
        if self._warmer.reason != "no_request":  # A retry must not forget the reason.
            self._not_warmed_because = self._warmer.reason
        self._warmer.close_gap("no_request")

    def record(self, request: ModelRequest, reply: AssistantMessage) -> AssistantMessage:
        """The reply with its cache record. A failed attempt that reported usage gets one too."""
        usage, sent_at = reply.usage, reply.timestamp / 1000
        if not usage.prompt_tokens:
            return reply
        earlier, why = self._ledger.last, self._not_warmed_because
        record = self._ledger.record(
            self._prefix(request),
            request.model,
            usage,
            sent_at,
            retention=request.retention,
            reset=self._transcript.context.rewritten,
            after_pause=self._is_after_pause(),
        )
        if why in BEYOND_SETTINGS:
            record = replace(record, unwarmable=why)
        if earlier and not record.reset:
            self._warmer.judge_reply(request.model, record, usage, sent_at)
        if earlier and record.miss:
            record = replace(record, miss=self._explained(record.miss, record, earlier))
        if self._ledger.last:
            self._ledger.last.record = record
        self._user_spoke, self._waited_s, self._not_warmed_because = False, 0.0, None
        return replace(reply, cache=record)

    def after_reply(
        self, request: ModelRequest, reply: AssistantMessage, *, payload_replaced: bool
    ) -> None:
        """Start warming this request, once its reply is complete and saved."""
        self._turns += 1
        self._tools_are_running = bool(reply.tool_calls)
        self._tell_phase()
        if self._warmer.reason == "stale":  # The prefix changed while the reply streamed.
            return
        if payload_replaced:
            self._warmer.close_gap("payload_replaced")
        elif reply.cache is None or self._ledger.last is None:
            self._warmer.close_gap("reporting_unknown")
        else:
            self._warmer.open_gap(request, self._ledger.last, self._turns)

    def run_ended(self) -> None:
        self._tools_are_running = False
        self._tell_phase()

    def prefix_changed(self) -> None:
        """The next request will not extend the last, so there is nothing to keep warm."""
        self._warmer.close_gap("stale")

    def set_warming(self, mode: WarmingMode) -> None:
        self._warmer.set_mode(mode)

    @contextmanager
    def subtask(self) -> Iterator[None]:
        """Time a sub-task, which may explain the next miss."""
        started_at = self._clock.now()
        try:
            yield
        finally:
            self._ledger.note_subtask(started_at, self._clock.now())

    async def close(self) -> None:
        """Stop warming. Returns once whatever a warming in flight has cost is saved."""
        self._unsubscribe()
        await self._warmer.close()

    # What it knows

    @property
    def warming_mode(self) -> WarmingMode:
        return self._warmer.mode

    def retention_for(self, model: Model) -> Retention:
        if self._settings.retention:
            return self._settings.retention
        last, now = self._ledger.last, self._clock.now()
        endpoint = self._ledger.endpoints.of(model)
        if self._warmer.mode != "auto" or last is None or not endpoint.keeps_long:
            return "short"
        # The prefix is about to be written again anyway, so this is when the switch is cheapest.
        lost = now > last.expires_at and endpoint.state == "reported"
        phase: Phase = "idle" if self._is_after_pause() else "streaming"
        switch = lost and calls_for_long_retention(phase, now - last.sent_at)
        return "long" if switch or last.record.retention == "long" else "short"

    def cached_messages(self, request: ModelRequest) -> tuple[Message, ...] | None:
        """The last request's messages, if this one extends it and will find it in the cache."""
        last = self._ledger.last
        live = self._ledger.is_live(request.model, self._clock.now())
        if last is None or not live or self._transcript.context.rewritten:
            return None
        return None if self._prefix(request).change_from(last.prefix) else last.prefix.messages

    def price_switch(self, current: Model, target: Model) -> SwitchPrice:
        """What a change of model would cost. For a change of thinking level, give one twice."""
        last, now = self._ledger.last, self._clock.now()
        returns_to_cache = target.ref != current.ref and self._ledger.is_live(target, now)
        if last is None or returns_to_cache:
            return SwitchPrice("kept")
        if now > last.expires_at or last.record.state == "silent":
            return SwitchPrice("cold")
        lost = rebill(target, self._transcript.context.tokens)
        return SwitchPrice("lost", lost.tokens, lost.usd, lost.needs_consent)

    def snapshot(self, model: Model) -> CacheSnapshot:
        last, endpoint, warmer = self._ledger.last, self._ledger.endpoints.of(model), self._warmer
        timed = last if last and last.ttl_s and last.prefix.model == model.ref else None
        due = warmer.next_warm_at
        return CacheSnapshot(
            reporting=endpoint.state,
            is_live=self._ledger.is_live(model, self._clock.now()),
            granularity=endpoint.granularity,
            expires_at=round(timed.expires_at * 1000) if timed else None,
            last=last.record if last else None,
            warming=WarmingStatus(
                mode=warmer.mode,
                state=warmer.state,
                phase=None if due is None else warmer.phase,
                next_warm_at=None if due is None else round(due * 1000),
                reason="off" if warmer.mode == "off" else warmer.reason,
                expected_savings_usd=warmer.offer.expected_savings_usd if warmer.offer else None,
            ),
        )

    def fingerprint(self) -> dict[str, str] | None:
        """Hashes of the last request's prefix, to compare with another session's."""
        return self._ledger.last.prefix.fingerprint() if self._ledger.last else None

    def _watch_questions(self, event: Event) -> None:
        if isinstance(event, PermissionRequest):
            self._asked_at = self._clock.now()
            self._tell_phase()
        elif isinstance(event, PermissionResolved) and self._asked_at is not None:
            self._waited_s += self._clock.now() - self._asked_at
            self._asked_at = None
            self._tell_phase()

    def _tell_phase(self) -> None:
        if not self._tools_are_running:
            self._warmer.set_pause("run_ended")
        else:
            self._warmer.set_pause(None if self._asked_at is None else "waiting_for_user")

    def _is_after_pause(self) -> bool:
        """Whether the gap that ends now was mostly spent waiting for the user."""
        last = self._ledger.last
        gap_s = self._clock.now() - last.sent_at if last else 0.0
        return self._user_spoke or self._waited_s > gap_s / 2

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

    def _prefix(self, request: ModelRequest) -> Prefix:
        sections = self._transcript.context.instructions.opening
        settings = {"thinkingLevel": cached_level(request.model, request.thinking)}
        return Prefix(request.model.ref, sections, request.tools, request.messages, settings)
