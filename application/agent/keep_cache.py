"""One session's side of the cache: what to ask for, and what each reply says of it."""

from dataclasses import dataclass, replace

from ama.application.agent.transcript import Transcript
from ama.application.agent.warm_cache import Warmer
from ama.application.ports.clock import Clock
from ama.domain.cache.advice import advice_for_expiry
from ama.domain.cache.gap import Gap
from ama.domain.cache.ledger import Ledger
from ama.domain.cache.prefix import Prefix
from ama.domain.cache.record import Retention
from ama.domain.cache.warming import BEYOND_SETTINGS, Phase, calls_for_long_retention
from ama.domain.conversation.messages import AssistantMessage, Message
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.usage import MILLION


@dataclass(eq=False, repr=False)
class CacheKeeper:
    ledger: Ledger
    warmer: Warmer
    transcript: Transcript
    clock: Clock
    configured_retention: Retention | None
    is_subtask: bool = False
    after_pause: bool = False
    """The next request is the first since the user spoke."""
    _not_warmed_because: str | None = None

    def __post_init__(self) -> None:
        self._not_warmed_because = "closed" if self.ledger.last else None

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
        if self.warmer.reason != "no_request":  # A retry must not forget the reason.
            self._not_warmed_because = self.warmer.reason
        self.warmer.release("no_request")

    def with_record(self, request: ModelRequest, reply: AssistantMessage) -> AssistantMessage:
        """The reply, with the ledger's verdict on it."""
        if not reply.usage.prompt_tokens:
            return reply
        earlier, why = self.ledger.last, self._not_warmed_because
        record = self.ledger.record(
            self._prefix(request),
            request.model,
            reply.usage,
            reply.timestamp / 1000,
            retention=request.retention,
            reset=self.transcript.context.rewritten,
            after_pause=self.after_pause,
        )
        if why in BEYOND_SETTINGS:
            record = replace(record, unwarmable=why)
        if earlier and (miss := record.miss) and miss.reason == "idle":
            phase: Phase = "idle" if record.after_pause else "streaming"
            seconds, warmable = miss.idle_ms / 1000, record.unwarmable is None
            gap = Gap(seconds, phase, earlier.record, earlier.prompt_tokens, warmable)
            mode, least_usd = self.warmer.mode, self.warmer.min_savings_usd
            advice = advice_for_expiry(
                gap, record, mode, least_usd, why, is_subtask=self.is_subtask
            )
            record = replace(record, miss=replace(miss, advice=advice))
        self.ledger.annotate(record)
        self.after_pause, self._not_warmed_because = False, None
        return replace(reply, cache=record)

    def readable_messages(self, request: ModelRequest) -> tuple[Message, ...] | None:
        """The last request's messages, if this one extends it and will find it in the cache."""
        last = self.ledger.last
        live = self.ledger.is_live(request.model, self.clock.now())
        if last is None or not live or self.transcript.context.rewritten:
            return None
        return None if self._prefix(request).change_from(last.prefix) else last.prefix.messages

    def reread(self, model: Model) -> tuple[int, float | None]:
        """The tokens that this model must take in anew, and what that costs above reading them."""
        size = self.transcript.context.tokens
        if model.subscription:
            return size, 0.0
        if model.prices is None:
            return size, None
        rates = model.prices.at(size)
        return size, size * ((rates.cache_write or rates.input) - rates.cache_read) / MILLION

    def _prefix(self, request: ModelRequest) -> Prefix:
        sections = self.transcript.context.instructions.opening
        settings = {"thinkingLevel": request.thinking}
        return Prefix(request.model.ref, sections, request.tools, request.messages, settings)
