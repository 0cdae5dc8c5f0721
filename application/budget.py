"""The limits on turns and on money."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from ama.application.events import LimitReached
from ama.domain.errors import AmaError, UsageError
from ama.domain.models.model import Model
from ama.domain.phrase import phrase
from ama.domain.settings import Limits
from ama.domain.units import dollars


class CostLimitReached(AmaError):
    """A request was not sent, because the budget is spent."""

    code = "limit_reached"


class Budget:
    """What may be spent since the session was opened. Its sub-tasks share it.

    A request is sent only if the limit would still hold after every request in flight had cost
    the most that it can. So only the last one sent can pass the limit.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.spent_usd = 0.0
        self._reserved_usd: list[float] = []
        self._request_ended = asyncio.Event()

    def can_meter(self, model: Model) -> bool:
        return self.limits.max_cost_usd is None or model.subscription or model.prices is not None

    def require_meterable(self, model: Model) -> None:
        if not self.can_meter(model):
            raise UsageError(
                phrase(
                    "{model} has no prices, so a cost limit cannot hold. Run `ama models refresh` "
                    "if it is new, give it a `cost` in config.json, or drop the limit.",
                    model=model.ref,
                ),
                code="model_unpriced",
            )

    def require_money_left(self) -> None:
        if (limit := self.reached()) and limit.kind == "cost":
            raise CostLimitReached(
                phrase(
                    "The cost limit of {limit} is reached. Raise it to go on.",
                    limit=dollars(limit.limit),
                )
            )

    @asynccontextmanager
    async def reserve(self, most_usd: Callable[[], float]) -> AsyncIterator[None]:
        """Wait until one more request fits, and hold the most that it may cost until it ends."""
        while (max_usd := self.limits.max_cost_usd) is not None:
            self.require_money_left()
            if self.spent_usd + sum(self._reserved_usd) < max_usd:
                break
            await self._request_ended.wait()
        self._reserved_usd.append(held := 0.0 if max_usd is None else most_usd())
        try:
            yield
        finally:
            self._reserved_usd.remove(held)
            self._request_ended.set()
            self._request_ended = asyncio.Event()

    def reached(self, turns: int = 0) -> LimitReached | None:
        max_turns, max_usd = self.limits.max_turns, self.limits.max_cost_usd
        if max_usd is not None and self.spent_usd >= max_usd:
            return LimitReached("cost", self.spent_usd, max_usd)
        if max_turns is not None and turns >= max_turns:
            return LimitReached("turns", turns, max_turns)
        return None
