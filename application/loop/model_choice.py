"""Which model and thinking level a session is on, and where it goes when that model gives out."""

from collections.abc import Sequence
from dataclasses import field

from ama.application.budget import Budget
from ama.application.cache.keeper import CacheKeeper
from ama.application.events import ModelChanged, ModelFallback, ThinkingLevelChanged
from ama.application.ports.keys import Credentials
from ama.application.ports.models import ModelCompleter, ModelResolver
from ama.application.session.event_bus import EventBus
from ama.application.session.transcript import Transcript
from ama.domain.cache.record import rebill
from ama.domain.conversation.entries import Custom, ModelChange, ThinkingLevelChange
from ama.domain.errors import AmaError, ModelError
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model, ModelRef, ThinkingLevel, cached_level, nearest_level
from ama.domain.notice import Notice
from ama.domain.value import component

_FALLBACK_MARK = "ama.fallback"
_SUBSCRIPTION_RETRY_S = 600
_SMALL_WINDOW_TOKENS = 16_000


def should_fail_over(failure: CallFailed) -> bool:
    """Whether another model may do better. It will not if the request or the key is at fault."""
    return failure.retryable or failure.kind in ("out_of_credit", "overload", "rate_limit")


@component
class ModelChoice:
    """The model in use, and the moves to a fallback and back."""

    model: Model
    wanted_thinking: ThinkingLevel
    fallbacks: Sequence[str]
    resolve: ModelResolver
    complete: ModelCompleter
    credentials: Credentials
    transcript: Transcript
    cache: CacheKeeper
    budget: Budget
    bus: EventBus
    _left: dict[str, int | None] = field(default_factory=dict)
    """Models that gave out, most preferred first, with the epoch ms at which each is back."""
    _retried: ModelRef | None = None
    """The subscription that the current prompt went back to. If it refuses again, it rests."""

    @property
    def thinking(self) -> ThinkingLevel:
        return nearest_level(self.model, self.wanted_thinking)

    def set_model(self, reference: str | ModelRef) -> None:
        model = self.resolve(reference)
        self.budget.require_meterable(model)
        self._switch(model, left={})

    async def ask_server(self, *, load: bool) -> None:
        """Take the window and abilities that a local server has for the model at this moment."""
        asked = self.model
        if not asked.compat.supports_ollama_api:
            return
        served = await self.complete(asked, load=load)
        if self.model is not asked:  # The user has moved on meanwhile.
            return
        self.model, window = served, served.context_window
        if window and window != asked.context_window and window < _SMALL_WINDOW_TOKENS:
            self.bus.notify(Notice("small_window", {"model": str(asked.ref), "window": window}))

    def set_thinking(self, level: ThinkingLevel) -> None:
        before, self.wanted_thinking = self.thinking, level
        if cached_level(self.model, self.thinking) != cached_level(self.model, before):
            self.cache.prefix_changed()
        self._record_if_begun()
        self.bus.emit(ThinkingLevelChanged(self.thinking))

    def record(self) -> None:
        """Save the choice on the branch, where it is not there already."""
        model = self.model
        change = ModelChange(model.provider, model.id, model.channel)
        is_first_use = self.transcript.latest(ModelChange) != change
        if is_first_use and model.sibling and model.has_only_sibling_data:
            sibling = model.sibling.id
            self.bus.notify(Notice("new_model", {"model": str(model.ref), "sibling": sibling}))
        for item in (change, ThinkingLevelChange(self.wanted_thinking)):
            if self.transcript.latest(type(item)) != item:
                self.transcript.append(item)

    def restore_fallback(self) -> None:
        marks = self.transcript.custom_data(_FALLBACK_MARK)
        if marks and isinstance(left := marks[-1], dict):
            self._left = {ref: at if isinstance(at, int) else None for ref, at in left.items()}

    def go_back_if_due(self) -> None:
        """Return to a model that is back. A subscription is free to try without a reset time."""
        now_ms, self._retried = self.transcript.now_ms(), None
        left = list(self._left.items())
        for position, (reference, back_at) in enumerate(left):
            model = self._usable(reference) if (back_at or 0) <= now_ms else None
            if model and (back_at is not None or model.subscription):
                self._retried = model.ref if model.subscription else None
                back = Notice("model_may_be_back")
                self._move(model, back.code, self.bus.word(back), dict(left[:position]))
                return

    def has_fallback(self) -> bool:
        return bool(self._candidates(self.model.ref))

    async def fall_back(self, failure: CallFailed, tried: set[ModelRef]) -> bool:
        """Move to the next model that has a key; False if there is none."""
        for model in self._candidates(*tried):
            try:
                await self.credentials.for_model(model)
            except AmaError as error:
                self._skip(str(model.ref), error)
                continue
            wait_s = failure.retry_after_s
            if wait_s is None and self.model.ref == self._retried:
                wait_s = _SUBSCRIPTION_RETRY_S
            back_at = None if wait_s is None else self.transcript.now_ms() + round(wait_s * 1000)
            left = {**self._left, str(self.model.ref): back_at}
            left.pop(str(model.ref), None)
            self._move(model, failure.code, str(failure), left)
            await self.ask_server(load=True)
            return True
        return False

    def _candidates(self, *tried: ModelRef) -> list[Model]:
        """Those not yet left come first; one that was left may have recovered since."""
        now_ms = self.transcript.now_ms()
        usable = filter(None, map(self._usable, (*self.fallbacks, *self._left)))
        untried = {str(model.ref): model for model in usable if model.ref not in tried}
        ready = (ref for ref in untried if (self._left.get(ref) or 0) <= now_ms)
        return [untried[ref] for ref in sorted(ready, key=lambda ref: ref in self._left)]

    def _usable(self, reference: str) -> Model | None:
        try:
            model = self.resolve(reference)
        except ModelError as error:
            self._skip(reference, error)
            return None
        return model if self.budget.can_meter(model) else None

    def _skip(self, reference: str, error: AmaError) -> None:
        self.bus.notify(Notice("fallback_skipped", {"model": reference, "error": str(error)}))

    def _move(self, model: Model, code: str, reason: str, left: dict[str, int | None]) -> None:
        reread = rebill(model, self.transcript.context.tokens)
        self.bus.emit(
            ModelFallback(self.model.ref, model.ref, reason, reread.tokens, reread.usd, code)
        )
        self._switch(model, left)

    def _switch(self, model: Model, left: dict[str, int | None]) -> None:
        if model.ref != self.model.ref:
            self.cache.prefix_changed()
        self.model = model
        self._record_if_begun()
        if left != self._left:
            self._left = left
            self.transcript.append(Custom(_FALLBACK_MARK, left))
        self.bus.emit(ModelChanged(model.ref))

    def _record_if_begun(self) -> None:
        if self.transcript.context.instructions.opened:
            self.record()
