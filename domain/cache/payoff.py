"""Whether warming has paid on one endpoint.

A relay may never hit, ignore the output limit, or keep a prefix for less time than the catalog
says, always or now and then. So an endpoint has two chances, and no way to earn more. Each wasted
warming takes one and suspends warming. A real request that hits lifts the suspension, if a chance
is left.
"""

from dataclasses import replace
from typing import Literal

from ama.domain.usage import MILLION, Rates
from ama.domain.value import value

WarmingFault = Literal["no_cache_hits", "not_renewed", "too_costly", "error"]

_CHANCES = 2
_LEGAL_OUTPUT_TOKENS = 64
"""No protocol's smallest output is larger."""
_TOLERATED_OUTPUT_SHARE = 0.1


@value
class Payoff:
    """What warming has achieved on one endpoint."""

    chances: int = _CHANCES
    fault: WarmingFault | None = None
    suspended: bool = False
    output_tokens: int | None = None
    """The length of the latest warming's reply; None before the first."""

    @property
    def is_in_doubt(self) -> bool:
        return self.output_tokens is None or self.fault is not None

    def obstacle(self, sent_in_gap: int) -> WarmingFault | None:
        # A warming that fails wastes the one before it too, so the last chance covers only one.
        is_used_up = self.fault is not None and sent_in_gap >= min(self.chances, 1)
        return self.fault if self.suspended or is_used_up else None

    def output_is_costly(self, rates: Rates, miss_usd: float) -> bool:
        """Whether the endpoint's replies to warmings eat too much of what they save."""
        if self.output_tokens is None or self.output_tokens <= _LEGAL_OUTPUT_TOKENS:
            return False
        return self.output_tokens * rates.output / MILLION > _TOLERATED_OUTPUT_SHARE * miss_usd

    def after_waste(self, fault: WarmingFault, warmings: int) -> "Payoff":
        chances = max(0, self.chances - warmings)
        return replace(self, chances=chances, fault=fault, suspended=True)

    def after_hit(self) -> "Payoff":
        return replace(self, suspended=False) if self.suspended and self.chances else self
