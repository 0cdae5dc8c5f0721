"""The one offer of `auto` warming, after a pause has cost the user money."""

from dataclasses import dataclass

from ama.application.agent.session import Session
from ama.application.events import CacheMiss, Event
from ama.application.ports.config_editor import ConfigEdit, ConfigEditor
from ama.domain.cache.miss import worth_announcing
from ama.domain.settings import WarmingMode

_LONGEST_WARMED_PAUSE_MS = 3_600_000


@dataclass(eq=False, repr=False)
class AutoWarmingOffer:
    session: Session
    config: ConfigEditor
    _has_cause: bool = False

    def watch(self, event: Event) -> None:
        if isinstance(event, CacheMiss) and self._was_avoidable():
            self._has_cause = True

    def take_if_due(self) -> bool:
        """Nobody who has set `cache.warming` is asked, and either answer sets it."""
        has_cause, self._has_cause = self._has_cause, False
        return (
            has_cause
            and self.session.cache.warmer.mode == "streaming"
            and "warming" not in self.config.read().get("cache", {})
        )

    def answer(self, *, agreed: bool) -> WarmingMode:
        mode: WarmingMode = "auto" if agreed else "streaming"
        self.config.update(lambda _: [ConfigEdit("set", ("cache", "warming"), mode)])
        if agreed:
            self.session.cache.warmer.set_mode(mode)
        return mode

    def _was_avoidable(self) -> bool:
        last = self.session.cache.ledger.last
        if last is None or (miss := last.record.miss) is None or self.session.model.subscription:
            return False
        in_pause = miss.reason == "idle" and last.record.after_pause
        warmable = last.ttl_s is not None and miss.idle_ms < _LONGEST_WARMED_PAUSE_MS
        return in_pause and warmable and worth_announcing(miss)
