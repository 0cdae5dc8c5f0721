"""Turning one call's attempts into entries and events."""

import asyncio
from collections.abc import Callable
from dataclasses import field, replace

from ama.application.cache.keeper import CacheKeeper
from ama.application.call_model import CallWatcher
from ama.application.events import (
    AgentEnd,
    AutoRetryEnd,
    AutoRetryStart,
    CacheMiss,
    MessageEnd,
    MessageStart,
    MessageUpdate,
    Milestone,
    QuotaUpdate,
    TurnEnd,
)
from ama.application.loop.model_choice import ModelChoice
from ama.application.loop.requests import Requests
from ama.application.ports.system import Clock
from ama.application.session.event_bus import EventBus
from ama.application.session.transcript import Transcript
from ama.domain.conversation.entries import ContextEdit, EditReason, Entry
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.conversation.stream import BlockEvent, StreamEvent, StreamListener
from ama.domain.models.failure import CallFailed, Remedy
from ama.domain.models.request import ModelRequest, corrected_model
from ama.domain.usage import Quota, Usage
from ama.domain.value import component


@component
class TurnWatcher(CallWatcher):
    request: ModelRequest
    max_retries: int
    transcript: Transcript
    requests: Requests
    choice: ModelChoice
    cache: CacheKeeper
    bus: EventBus
    on_quota: Callable[[QuotaUpdate], None]
    prunable_tokens: Callable[[], int]
    backoff: asyncio.Task[None] | None = None
    """The wait before a retry. Cancelling it gives up on the call."""
    _retries: int = 0
    _failure: CallFailed = field(init=False)
    """The one that is being retried."""
    _last: Entry | None = None

    def attempt_started(self, request: ModelRequest) -> StreamListener | None:
        model = request.model
        now_ms = self.transcript.now_ms()
        empty = AssistantMessage(
            (), model.api, model.provider, model.id, Usage(), "stop", timestamp=now_ms
        )
        self.bus.emit(MessageStart(empty))
        return self._forward if self.bus.wants_deltas or model.subscription else None

    def _forward(self, event: StreamEvent) -> None:
        if type(event) is Quota:
            self.on_quota(
                QuotaUpdate(event.provider, event.plan_type, event.primary, event.secondary)
            )
        elif isinstance(event, BlockEvent):
            self.bus.emit(MessageUpdate(event))

    def save(self, reply: AssistantMessage) -> AssistantMessage:
        reply = self.cache.record(
            self.request,
            reply,
            self.prunable_tokens,
            payload_replaced=self.requests.payload_replaced,
        )
        self._last = self.transcript.append(reply)
        self.bus.emit(MessageEnd(reply))
        if miss := reply.cache and reply.cache.miss:
            cause = (miss.reason, miss.detail, miss.where, miss.idle_ms, miss.advice)
            self.bus.emit(
                CacheMiss(miss.missed_tokens, miss.missed_cost, *cause, miss.change, miss.fix)
            )
        return reply

    def attempt_lost(self, reply: AssistantMessage) -> None:
        self.bus.emit(TurnEnd(self.save(reply)))

    def remedy_adopted(self, remedy: Remedy) -> None:
        self.requests.adopt(remedy)
        if remedy.is_lasting:  # So that the cache's record is of the request that was answered.
            model = corrected_model(self.request.model, [remedy])
            self.request = replace(self.request, model=model)

    def wants_retry(self, failure: CallFailed) -> bool:
        if self.choice.model.ref != self.request.model.ref:
            return False
        return failure.kind != "overload" or not self.choice.has_fallback()

    def hide_attempt(self, reason: EditReason) -> None:
        if self._last:
            self.transcript.append(ContextEdit(self._last.id, None, reason))

    def start_over(self) -> None:
        self.bus.emit(AgentEnd("error", will_retry=True))
        self._announce_start()

    def retry_planned(self, failures: int, failure: CallFailed, delay_s: float) -> None:
        self._retries, self._failure = failures, failure
        self.hide_attempt("retry")
        self.bus.emit(AgentEnd("error", will_retry=True))

    async def wait_to_retry(self, clock: Clock, delay_s: float) -> None:
        failure = self._failure
        self.backoff = backoff = asyncio.create_task(clock.sleep(delay_s))
        try:
            delay_ms = round(delay_s * 1000)
            self.bus.emit(AutoRetryStart(self._retries, self.max_retries, delay_ms, str(failure)))
            await asyncio.wait([backoff])
        finally:
            self.backoff = None
            given_up = backoff.cancelled()
            backoff.cancel()
        if given_up:
            raise CallFailed("bad_reply", failure.message, code=failure.code)
        self._announce_start()

    def end_retries(self, error: str | None) -> None:
        if self._retries:
            self.bus.emit(AutoRetryEnd(error is None, self._retries, error))

    def _announce_start(self) -> None:
        self.bus.emit(Milestone("agent_start"))
        self.bus.emit(Milestone("turn_start"))
