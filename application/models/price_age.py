"""Telling when the prices are too old to trust."""

from collections.abc import Callable

from ama.application.ports.system import Clock
from ama.domain.value import value

FRESH_DAYS = 30
_DAY_S = 86400


@value
class PriceAge:
    fetched_at_s: Callable[[], float]
    clock: Clock

    def stale_days(self) -> int | None:
        """Their age, or None while they are fresh."""
        days = int((self.clock.now() - self.fetched_at_s()) // _DAY_S)
        return days if days > FRESH_DAYS else None
