"""The timer that renews a cached prefix between two requests. Only CacheKeeper uses it.

Everything that starts or stops a warming is in this file. A gap is the time from one reply to the
next request, and only a gap can be warmed.

    state      on                                         becomes
    ---------  -----------------------------------------  ---------------------------------
    any        open_gap: a reply arrived                  scheduled, or inactive (_obstacle)
    any        close_gap: a request, a changed prefix     inactive, or stopped if announced
    inactive   the mode or phase lifts the obstacle       scheduled
    scheduled  the mode or phase raises an obstacle       inactive, or stopped if turned off
    scheduled  the timer, and a warming is worth sending  scheduled again
    scheduled  the timer, and it is not (_veto)           stopped
    scheduled  the warming was wasted (_judge_warming)    stopped
    stopped    set_mode                                   as for open_gap

`reason` says why nothing is scheduled. Whether warming pays on an endpoint is judged twice, from
the warming's own reply and from the real request after it, and outlasts the session (`Payoff`).
"""

import asyncio
import inspect
from contextlib import suppress
from dataclasses import field, replace
from typing import Literal, get_args

from ama.application.budget import Budget, CostLimitReached
from ama.application.cache.payoffs import Payoffs
from ama.application.cache.waits import Pause
from ama.application.call_model import CallModel, CallWatcher
from ama.application.events import CacheWarm
from ama.application.ports.system import Clock
from ama.application.session.event_bus import EventBus
from ama.application.session.options import WarmingDecider
from ama.application.session.transcript import Transcript
from ama.domain.cache.endpoint import Endpoints, WarmingFault
from ama.domain.cache.ledger import LastRequest
from ama.domain.cache.record import CacheRecord, is_miss
from ama.domain.cache.warming import (
    Phase,
    WarmingOffer,
    WarmingStop,
    next_warming_at,
    obstacle,
    warms_in,
    weigh,
    within_time_limit,
)
from ama.domain.conversation.entries import SideUsage
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.errors import AmaError
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.notice import Notice
from ama.domain.settings import WarmingMode
from ama.domain.usage import Usage
from ama.domain.value import component

WarmingState = Literal["inactive", "scheduled", "stopped"]
_TRIAL_POLL_S = 1


@component
class _Gap:
    """The wait for the next request, and the warmings sent in it."""

    request: ModelRequest
    last: LastRequest
    turns: int
    """How many turns the run has taken, which its limit may make the last."""
    sent: int = 0
    sent_at: float = 0.0
    spent_usd: float = 0.0
    is_judged: bool = False
    failure: WarmingStop | None = None


@component
class Warmer(CallWatcher):
    """Repeats the last request shortly before its cache expires, while that pays."""

    call_model: CallModel
    clock: Clock
    endpoints: Endpoints
    payoffs: Payoffs
    transcript: Transcript
    bus: EventBus
    budget: Budget
    deciders: list[WarmingDecider]
    mode: WarmingMode
    min_savings_usd: float

    state: WarmingState = "inactive"
    reason: WarmingStop | None = "no_request"
    next_warm_at: float | None = None
    offer: WarmingOffer | None = None
    _pause: Pause | None = "run_ended"
    _gap: _Gap | None = None
    _unjudged: _Gap | None = None
    """A gap that was warmed to its end, until the reply after it shows whether that paid."""
    _timer: asyncio.Task[None] | None = None
    _in_flight: set[asyncio.Task[None]] = field(default_factory=set)

    @property
    def phase(self) -> Phase:
        return "idle" if self._pause else "streaming"

    # Transitions

    def open_gap(self, request: ModelRequest, last: LastRequest, turns: int) -> None:
        self._halt(None)
        self._gap, self._unjudged = _Gap(request, last, turns), None
        self.payoffs.save(request.model)
        self._plan()

    def close_gap(self, reason: WarmingStop) -> None:
        gap, self._gap = self._gap, None
        if gap or reason != "no_request":  # A retry leaves the verdict to the attempt after it.
            warmed_to_end = reason == "no_request" and self.reason in (
                None,
                *get_args(WarmingFault),
            )
            self._unjudged = gap if gap and gap.sent and warmed_to_end else None
        self._halt(reason, announce=reason == "stale" and self.state == "scheduled")

    def set_pause(self, pause: Pause | None) -> None:
        """None: the next request waits only for tools."""
        self._pause = pause
        if self.state != "stopped":
            self._plan()

    def set_mode(self, mode: WarmingMode) -> None:
        self.mode = mode
        self._plan()

    async def close(self) -> None:
        """Returns once whatever a warming in flight has cost so far is saved."""
        self.close_gap("run_ended")
        for sending in self._in_flight:
            sending.cancel()
        await asyncio.gather(*self._in_flight, return_exceptions=True)

    def _plan(self) -> None:
        if self._gap is None:
            return
        if reason := self._obstacle(self._gap):
            self._halt(reason, announce=reason == "off" and self.state == "scheduled")
        elif self.state != "scheduled":
            self.offer = self._weigh(self._gap)
            self._timer = asyncio.create_task(self._run(self._gap, self._schedule(self._gap)))

    def _schedule(self, gap: _Gap) -> float:
        renewed_at = max(gap.last.renewed_at, gap.sent_at)
        due = next_warming_at(renewed_at, gap.last.ttl_s or 0, self.clock.now())
        self.state, self.reason, self.next_warm_at = "scheduled", None, due
        self.bus.emit(CacheWarm("scheduled", next_warm_at=round(due * 1000)))
        return due

    def _halt(self, reason: WarmingStop | None, *, announce: bool = False) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self.next_warm_at, self.reason = None, None, reason
        self.state = "stopped" if announce else "inactive"
        if announce:
            self.bus.emit(CacheWarm("stopped", reason=reason))

    async def _run(self, gap: _Gap, due: float) -> None:
        while True:
            await self.clock.sleep(due - self.clock.now())
            while self.payoffs.is_on_trial(gap.request.model):
                await self.clock.sleep(_TRIAL_POLL_S)
            if reason := await self._veto(gap):
                break
            sending = asyncio.create_task(self._send(gap))
            self._in_flight.add(sending)
            sending.add_done_callback(self._in_flight.discard)
            self.payoffs.hold_trial(gap.request.model, sending)
            # Once sent it is billed, so it is seen through even if the gap ends meanwhile.
            await asyncio.shield(sending)
            if reason := self._obstacle(gap):
                break
            due = self._schedule(gap)
        self._timer = None
        self._halt(reason, announce=True)

    # Reasons not to warm

    def _obstacle(self, gap: _Gap) -> WarmingStop | None:
        """What is known before the timer fires. No host can overrule it."""
        record, payoff = gap.last.record, self.payoffs.of(gap.request.model)
        if reason := obstacle(gap.request, gap.last.ttl_s):
            return reason
        if self.mode == "off":
            return "off"
        if record.state != "reported":
            return "reporting_silent" if record.state == "silent" else "reporting_unknown"
        if reason := gap.failure or payoff.obstacle(gap.sent):
            return reason
        if record.rates and payoff.output_is_costly(record.rates, self._weigh(gap).miss_cost or 0):
            return "too_costly"
        return None if warms_in(self.mode, self.phase) else self._pause

    async def _veto(self, gap: _Gap) -> WarmingStop | None:
        """Asked when the timer fires. Another session may have learned something since."""
        now = self.clock.now()
        if reason := self._obstacle(gap):
            return reason
        if now >= gap.last.expires_at:
            return "late"
        if not within_time_limit(self.phase, now - gap.last.sent_at):
            return "max_duration"
        if self.budget.reached(0 if self._pause == "run_ended" else gap.turns):
            return "budget"
        self.offer = offer = self._weigh(gap)
        action = await self._ask_host(offer) or offer.action
        return None if action == "warm" else offer.reason or "declined"

    def _weigh(self, gap: _Gap) -> WarmingOffer:
        return weigh(
            self.mode,
            self.phase,
            prompt_tokens=gap.last.prompt_tokens,
            rates=gap.last.record.rates,
            long_retention=gap.last.record.retention == "long",
            min_savings_usd=self.min_savings_usd,
            spent_usd=gap.spent_usd,
        )

    async def _ask_host(self, offer: WarmingOffer) -> str | None:
        if not self.deciders:
            return None
        try:
            answer = self.deciders[-1](offer)
            answer = await answer if inspect.isawaitable(answer) else answer
        except Exception as error:
            self.bus.notify(Notice("warming_handler_failed", {"error": repr(error)}))
            return None
        return answer if answer in ("warm", "stop") else None

    # Sending, and judging whether it paid

    async def _send(self, gap: _Gap) -> None:
        gap.sent, gap.sent_at = gap.sent + 1, self.clock.now()
        try:
            reply = await self.call_model(replace(gap.request, purpose="warm", max_tokens=1), self)
            self._record_cost(reply)
        except CallFailed:
            self._waste(gap, "error")
        except AmaError as error:  # No fault of the endpoint's.
            gap.failure = "budget" if isinstance(error, CostLimitReached) else "error"
        else:
            gap.last.renewed_at = gap.sent_at
            gap.spent_usd += reply.usage.usd or 0.0
            self._judge_warming(gap, reply.usage)
        with suppress(AmaError):  # A full disk: the entry goes with the next write.
            self.payoffs.save(gap.request.model)

    def attempt_lost(self, reply: AssistantMessage) -> None:
        if reply.usage.is_billed:
            self._record_cost(reply)

    def _record_cost(self, reply: AssistantMessage) -> None:
        usage = reply.usage
        self.transcript.append(SideUsage("cache_warm", reply.provider, reply.model, usage))
        self.bus.emit(CacheWarm("sent", usage=usage, cost=usage.usd))

    def _judge_warming(self, gap: _Gap, usage: Usage) -> None:
        model, size, rates = gap.request.model, gap.last.prompt_tokens, gap.last.record.rates
        payoff = replace(self.payoffs.of(model), output_tokens=usage.output)
        self.payoffs.set(model, payoff)
        miss_usd, noise = self._weigh(gap).miss_cost, self.endpoints.of(model).noise_floor
        if not usage.cache_read or is_miss(size - usage.cache_read, size, noise):
            self._waste(gap, "no_cache_hits")
        elif rates and miss_usd:
            billed_usd = usage.usd or 0.0
            if billed_usd > miss_usd or payoff.output_is_costly(rates, miss_usd):
                self._waste(gap, "too_costly")

    def judge_reply(self, model: Model, record: CacheRecord, usage: Usage) -> None:
        """Learn from a real request that could have read the one before it."""
        gap, self._unjudged = self._unjudged, None
        if record.miss is None and usage.cache_read > 0:
            self.payoffs.set(model, self.payoffs.of(model).after_hit())
        elif gap and not gap.is_judged and record.miss and record.miss.reason != "prefix_changed":
            self._waste(gap, "not_renewed")

    def _waste(self, gap: _Gap, fault: WarmingFault) -> None:
        model = gap.request.model
        before, gap.is_judged = self.payoffs.of(model), True
        self.payoffs.set(model, before.after_waste(fault, gap.sent))
        if before.fault is None:
            self.bus.notify(Notice("warming_suspended", {"model": str(model.ref), "reason": fault}))
