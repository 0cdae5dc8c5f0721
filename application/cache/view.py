"""What the rest of a session may ask about its cache. Nothing here spends or warms."""

from typing import TYPE_CHECKING, Literal

from ama.application.cache.waits import Waits
from ama.application.cache.warmer import Warmer, WarmingState
from ama.application.ports.system import Clock
from ama.application.session.transcript import Transcript
from ama.domain.cache.ledger import Ledger
from ama.domain.cache.prefix import Prefix
from ama.domain.cache.record import CacheRecord, CacheState, Retention, rebill
from ama.domain.cache.warming import Phase, WarmingStop
from ama.domain.conversation.context import Context
from ama.domain.conversation.messages import Message
from ama.domain.models.model import Model, cached_level
from ama.domain.models.request import ModelRequest
from ama.domain.settings import WarmingMode
from ama.domain.value import component, value

if TYPE_CHECKING:
    from ama.application.cache.retention import AutoRetention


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


@component
class CacheView:
    _ledger: Ledger
    _warmer: Warmer
    _waits: Waits
    _retention: "Retention | AutoRetention"
    _transcript: Transcript
    _clock: Clock

    @property
    def warming_mode(self) -> WarmingMode:
        return self._warmer.mode

    def retention_for(self, model: Model) -> Retention:
        if isinstance(self._retention, str):
            return self._retention
        size = self._transcript.context.tokens
        return self._retention.choose(model, size, after_pause=self._waits.is_after_pause)

    def is_cold(self, model: Model) -> bool:
        """Whether the next request is sure to pay for its whole history, edited or not."""
        return self._transcript.context.rewritten or self._ledger.is_cold(model, self._clock.now())

    def cached_messages(self, request: ModelRequest) -> tuple[Message, ...] | None:
        """The last request's messages, if this one extends it and will find it in the cache."""
        last = self._ledger.last
        live = self._ledger.is_live(request.model, self._clock.now())
        if last is None or not live or self._transcript.context.rewritten:
            return None
        return (
            None
            if prefix_of(request, self._transcript.context).change_from(last.prefix)
            else last.prefix.messages
        )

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


def prefix_of(request: ModelRequest, context: Context) -> Prefix:
    sections = context.instructions.opening
    settings = {"thinkingLevel": cached_level(request.model, request.thinking)}
    return Prefix(request.model.ref, sections, request.tools, request.messages, settings)
