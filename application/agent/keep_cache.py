"""The former names of CacheKeeper's verbs, for the callers that have not moved to them yet."""

from ama.application.cache import keeper
from ama.application.ports.clock import Clock
from ama.domain.cache.ledger import Ledger
from ama.domain.cache.warming import WarmingStop
from ama.domain.models.request import ModelRequest


class CacheKeeper(keeper.CacheKeeper):
    readable_messages = keeper.CacheKeeper.cached_messages

    @property
    def warmer(self) -> "CacheKeeper":
        return self

    @property
    def ledger(self) -> Ledger:
        return self._ledger

    @property
    def clock(self) -> Clock:
        return self._clock

    @property
    def after_pause(self) -> bool:
        return self._user_spoke

    @after_pause.setter
    def after_pause(self, _: bool) -> None:
        self.run_started()

    def enter(self, phase: str) -> None:
        self.run_ended()

    def release(self, reason: WarmingStop, *, announce: bool = False) -> None:
        self._warmer.close_gap(reason)

    def keep_warm(self, request: ModelRequest, *, more_to_come: bool) -> None:
        self._turns += 1
        self._tools_are_running = more_to_come
        self._tell_phase()
        if self._ledger.last:
            self._warmer.open_gap(request, self._ledger.last, self._turns)
