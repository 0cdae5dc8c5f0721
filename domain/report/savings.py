"""What warming, long retention and pruning saved, each after what it cost.

Each figure compares the bill with a replay of the same requests without that one measure, so the
figures do not add up. Where the records leave a doubt, the replay takes the lower saving.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ama.domain.report.steps import ReplayStep
from ama.domain.settings import CacheSettings
from ama.domain.usage import MILLION


@dataclass(slots=True)
class Savings:
    """US dollars. Negative is a loss, and None a measure that was not used."""

    warming_usd: float | None = None
    retention_usd: float | None = None
    pruning_usd: float | None = None

    def merge(self, other: "Savings") -> None:
        self.warming_usd = _plus(self.warming_usd, other.warming_usd)
        self.retention_usd = _plus(self.retention_usd, other.retention_usd)
        self.pruning_usd = _plus(self.pruning_usd, other.pruning_usd)


def savings_of(steps: Iterable[ReplayStep], settings: CacheSettings) -> Savings:
    saved, short = Savings(), _ShortRetention(settings)
    for step in steps:
        if step.warming_usd:
            net_usd = step.saved_by_warming_usd - step.warming_usd
            saved.warming_usd = _plus(saved.warming_usd, net_usd)
        if step.used_long:
            net_usd = short.cost_usd(step) - step.billed_usd
            saved.retention_usd = _plus(saved.retention_usd, net_usd)
        saved.pruning_usd = _plus(saved.pruning_usd, step.saved_by_pruning_usd)
    return saved


def _plus(usd: float | None, more_usd: float | None) -> float | None:
    return usd if more_usd is None else (usd or 0.0) + more_usd


@dataclass(slots=True)
class _ShortRetention:
    """Follows a session as it would have gone with short retention.

    Long retention gets no credit for what the other measures would have made up: warming through
    a gap, and the pruning that a cold cache makes free.
    """

    settings: CacheSettings
    pruned_tokens: int = 0

    def cost_usd(self, step: ReplayStep) -> float:
        warming_usd, is_live, record = 0.0, True, step.record
        if step.gap:
            mode, least_usd = self.settings.warming, self.settings.min_savings_usd
            gap = replace(step.gap, prompt_tokens=step.gap.prompt_tokens - self.pruned_tokens)
            crossing = gap.cross(mode, least_usd, long=False)
            warming_usd, is_live = crossing.warming_usd, crossing.is_live
        usd = warming_usd + (step.live if is_live else step.lapsed).short
        if record is None or record.rates is None or not record.rates.input:
            return usd
        if record.reset and self.pruned_tokens:
            # The real session catches up with a rewrite, where this one would only have read.
            self.pruned_tokens = 0
            if is_live:
                return warming_usd + step.live.none * record.rates.cache_read / record.rates.input
        if not is_live:
            self.pruned_tokens = record.prunable_tokens or 0
        rate = record.rates.cache_read if is_live else record.rates.write(long=False)
        return usd - self.pruned_tokens * rate * step.price_factor / MILLION
