"""Renewing the last request's cache entry while the next request is awaited."""

import asyncio
import inspect
from dataclasses import dataclass, field, replace
from typing import Literal

from ama.application.agent.budget import Budget
from ama.application.agent.bus import EventBus
from ama.application.agent.options import WarmingDecider
from ama.application.agent.transcript import Transcript
from ama.application.call_model import CallModel, CallWatcher
from ama.application.events import CacheWarm
from ama.application.ports.clock import Clock
from ama.domain.cache.ledger import Ledger, Link
from ama.domain.cache.warming import (
    Phase,
    WarmingOffer,
    obstacle,
    warm_delay_s,
    warms_in,
    weigh,
    within_time_limit,
)
from ama.domain.conversation.entries import SideUsage
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.errors import AmaError
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import ModelRef
from ama.domain.models.request import ModelRequest
from ama.domain.settings import WarmingMode

_FRUITLESS_IN_A_ROW = 2


@dataclass(eq=False, repr=False)
class Warmer(CallWatcher):
    call_model: CallModel
    clock: Clock
    ledger: Ledger
    transcript: Transcript
    bus: EventBus
    budget: Budget
    deciders: list[WarmingDecider]
    mode: WarmingMode
    min_savings_usd: float

    phase: Phase = "idle"
    state: Literal["inactive", "scheduled", "stopped"] = "inactive"
    reason: str | None = "no_request"
    """Why nothing is scheduled: a key of `REASONS`."""
    next_warm_at: float | None = None
    offer: WarmingOffer | None = None
    _request: ModelRequest | None = None
    _task: asyncio.Task[None] | None = None
    _in_flight: set[asyncio.Task[AssistantMessage | None]] = field(default_factory=set)
    _spent_usd: float = 0.0
    _fruitless: int = 0
    _refused_by: set[ModelRef] = field(default_factory=set)

    def keep_warm(self, request: ModelRequest, *, more_to_come: bool) -> None:
        """Call it once the ledger has recorded this request."""
        self.phase = "streaming" if more_to_come else "idle"
        self._request, self._spent_usd = request, 0.0
        self._fruitless = min(self._fruitless, _FRUITLESS_IN_A_ROW - 1)
        self._schedule()

    def release(self, reason: str, *, announce: bool = False) -> None:
        """Forget the request; the next real one starts warming again."""
        self._request = None
        self._halt(reason, announce=announce and self.state == "scheduled")

    async def close(self) -> None:
        """Returns once whatever a warming in flight has cost so far is saved."""
        self.release("run_ended")
        for sending in self._in_flight:
            sending.cancel()
        await asyncio.gather(*self._in_flight, return_exceptions=True)

    def enter(self, phase: Phase) -> None:
        self.phase = phase
        if self.state == "scheduled" and not warms_in(self.mode, phase):
            self._halt("run_ended", announce=False)

    def set_mode(self, mode: WarmingMode) -> None:
        self.mode = mode
        if mode == "off":
            self._halt("off", announce=self.state == "scheduled")
        elif self.state != "scheduled":
            self._schedule()
        self.enter(self.phase)

    def _schedule(self) -> None:
        request, link = self._request, self.ledger.last
        if request is None or link is None:
            return
        self._halt(self._obstacle(request, link), announce=False)
        if self.reason is None:
            self.offer = self._weigh(link)
            self._arm(link)
            self._task = asyncio.create_task(self._run(request))

    def _obstacle(self, request: ModelRequest, link: Link) -> str | None:
        if blocked := obstacle(request, link.ttl_s):
            return blocked
        if self.mode == "off":
            return "off"
        if link.record.state != "reported":
            return f"reporting_{link.record.state}"
        if request.model.ref in self._refused_by:
            return "error"
        return None if warms_in(self.mode, self.phase) else "run_ended"

    def _arm(self, link: Link) -> None:
        self.state = "scheduled"
        self.next_warm_at = link.renewed_at + (warm_delay_s(link.ttl_s or 0) or 0)
        self.bus.emit(CacheWarm("scheduled", next_warm_at=round(self.next_warm_at * 1000)))

    def _halt(self, reason: str | None, *, announce: bool) -> None:
        if self._task:
            self._task.cancel()
        self._task, self.next_warm_at, self.reason = None, None, reason
        self.state = "stopped" if announce else "inactive"
        if announce:
            self.bus.emit(CacheWarm("stopped", reason=reason))

    async def _run(self, request: ModelRequest) -> None:
        reason = None
        while reason is None and self.next_warm_at is not None:
            await self.clock.sleep(self.next_warm_at - self.clock.now())
            reason = await self._reason_to_stop() or await self._warm(request)
            if reason is None and self.ledger.last:
                self._arm(self.ledger.last)
        self._task = None
        self._halt(reason, announce=True)

    def _weigh(self, link: Link) -> WarmingOffer:
        return weigh(
            self.mode,
            self.phase,
            prompt_tokens=link.prompt_tokens,
            rates=link.record.rates,
            long_retention=link.record.retention == "long",
            min_savings_usd=self.min_savings_usd,
            spent_usd=self._spent_usd,
        )

    async def _reason_to_stop(self) -> str | None:
        link, now = self.ledger.last, self.clock.now()
        if link is None or now >= link.expires_at:
            return "late"
        if not within_time_limit(self.phase, now - link.sent_at):
            return "max_duration"
        if self.budget.reached():
            return "budget"
        self.offer = offer = self._weigh(link)
        action = await self._host_decision(offer) or offer.action
        return None if action == "warm" else offer.reason or "declined"

    async def _host_decision(self, offer: WarmingOffer) -> str | None:
        if not self.deciders:
            return None
        try:
            answer = self.deciders[-1](offer)
            answer = await answer if inspect.isawaitable(answer) else answer
        except Exception as error:
            self.bus.warn(f"The warming handler failed, so ama decided: {error!r}")
            return None
        return answer if answer in ("warm", "stop") else None

    async def _warm(self, request: ModelRequest) -> str | None:
        """Returns a reason to stop, if there is one."""
        sent_at = self.clock.now()
        sending = asyncio.create_task(self._send(request))
        self._in_flight.add(sending)
        sending.add_done_callback(self._in_flight.discard)
        # Once sent it is billed, so it is seen through even if the gap ends meanwhile.
        if (reply := await asyncio.shield(sending)) is None:
            return "error"
        usage = reply.usage
        self.ledger.renew(sent_at)
        self._spent_usd += usage.cost.total if usage.cost else 0.0
        self._fruitless = 0 if usage.cache_read else self._fruitless + 1
        return "no_cache_hits" if self._fruitless >= _FRUITLESS_IN_A_ROW else None

    async def _send(self, request: ModelRequest) -> AssistantMessage | None:
        try:
            reply = await self.call_model(replace(request, purpose="warm", max_tokens=1), self)
            self._save(reply)
        except AmaError as error:
            if isinstance(error, CallFailed) and error.kind == "bad_request":
                self._refused_by.add(request.model.ref)
            return None
        return reply

    def attempt_lost(self, reply: AssistantMessage) -> None:
        if reply.usage.is_billed:
            self._save(reply)

    def _save(self, reply: AssistantMessage) -> None:
        usage = reply.usage
        self.transcript.append(SideUsage("cache_warm", reply.provider, reply.model, usage))
        self.bus.emit(CacheWarm("sent", usage=usage, cost=usage.cost.total if usage.cost else None))
