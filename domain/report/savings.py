"""What warming, long retention and pruning saved, each after what it cost.

Each figure compares the bill with a replay of the same requests without that one measure, so the
figures do not add up. Where the records leave a doubt, the replay takes the lower saving.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from ama.domain.report.steps import ReplayStep
from ama.domain.settings import CacheSettings


@dataclass(slots=True)
class Savings:
    """US dollars. Negative is a loss, and None a measure that was not used."""

    warming_usd: float | None = None
    retention_usd: float | None = None
    pruning_usd: float | None = None

    def add(self, steps: Iterable[ReplayStep], settings: CacheSettings) -> None:
        for step in steps:
            if step.warming_usd:
                net_usd = step.saved_by_warming_usd - step.warming_usd
                self.warming_usd = (self.warming_usd or 0.0) + net_usd
            if step.used_long:
                net_usd = _with_short_retention(step, settings) - step.billed_usd
                self.retention_usd = (self.retention_usd or 0.0) + net_usd
            if step.saved_by_pruning_usd is not None:
                self.pruning_usd = (self.pruning_usd or 0.0) + step.saved_by_pruning_usd


def _with_short_retention(step: ReplayStep, settings: CacheSettings) -> float:
    """Long retention gets no credit for a gap that warming would have bridged for less."""
    if step.gap is None:
        return step.live.short
    crossing = step.gap.cross(settings.warming, settings.min_savings_usd, long=False)
    return crossing.warming_usd + (step.live if crossing.is_live else step.lapsed).short
