"""One session's side of the cache: what to ask for, and what each reply says of it."""

from dataclasses import dataclass, replace

from ama.application.agent.transcript import Transcript
from ama.application.agent.warm_cache import Warmer
from ama.application.ports.clock import Clock
from ama.domain.cache.advice import advice_for_expiry
from ama.domain.cache.ledger import Ledger
from ama.domain.cache.prefix import Prefix
from ama.domain.cache.record import Retention
from ama.domain.cache.warming import Phase, calls_for_long_retention
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.usage import MILLION


@dataclass(eq=False)
class CacheKeeper:
    ledger: Ledger
    warmer: Warmer
    transcript: Transcript
    clock: Clock
    configured_retention: Retention | None
    after_pause: bool = False
    """The next request is the first since the user spoke."""
    _not_warmed_because: str | None = None

    def retention_for(self, model: Model) -> Retention:
        if self.configured_retention:
            return self.configured_retention
        last, now = self.ledger.last, self.clock.now()
        endpoint = self.ledger.endpoints.of(model)
        if self.warmer.mode != "auto" or last is None or not endpoint.keeps_long:
            return "short"
        # The prefix is about to be written again anyway, so this is when the switch is cheapest.
        lost = now > last.expires_at and endpoint.state == "reported"
        phase: Phase = "idle" if self.after_pause else "streaming"
        switch = lost and calls_for_long_retention(phase, now - last.sent_at)
        return "long" if switch or last.record.retention == "long" else "short"

    def before_request(self) -> None:
        self._not_warmed_because = self.warmer.reason or self._not_warmed_because
        self.warmer.release("no_request")

    def with_record(self, request: ModelRequest, reply: AssistantMessage) -> AssistantMessage:
        """The reply, with the ledger's verdict on it."""
        if not reply.usage.prompt_tokens:
            return reply
        context = self.transcript.context
        prefix = Prefix(
            request.model.ref,
            context.instructions.opening,
            request.tools,
            request.messages,
            {"thinkingLevel": request.thinking},
        )
        record = self.ledger.record(
            prefix,
            request.model,
            reply.usage,
            reply.timestamp / 1000,
            retention=request.retention,
            reset=context.rewritten,
            after_pause=self.after_pause,
        )
        if (miss := record.miss) and miss.reason == "idle":
            gap_s, mode = miss.idle_ms / 1000, self.warmer.mode
            advice = advice_for_expiry(record, gap_s, mode, self._not_warmed_because)
            record = replace(record, miss=replace(miss, advice=advice))
        self.after_pause, self._not_warmed_because = False, None
        return replace(reply, cache=record)

    def reread(self, model: Model) -> tuple[int, float | None]:
        """The tokens that this model must take in anew, and what that costs above reading them."""
        size = self.transcript.context.tokens
        if model.subscription:
            return size, 0.0
        if model.prices is None:
            return size, None
        rates = model.prices.at(size)
        return size, size * ((rates.cache_write or rates.input) - rates.cache_read) / MILLION
