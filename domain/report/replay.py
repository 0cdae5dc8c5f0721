"""What the same requests, at the same times, would have cost under each cache setting."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import get_args

from ama.domain.cache.record import Retention
from ama.domain.cache.warming import calls_for_long_retention
from ama.domain.report.steps import ReplayStep
from ama.domain.settings import CacheSettings, WarmingMode
from ama.domain.value import value

_SAME_USD = 1e-6


@value
class Setting:
    retention: Retention | None
    """None is left unset: `auto`, which moves from short to long."""
    warming: WarmingMode

    @staticmethod
    def of(settings: CacheSettings) -> "Setting":
        if settings.retention == "none":
            return Setting("none", "off")
        return Setting(
            None if settings.retention == "auto" else settings.retention, settings.warming
        )

    @property
    def config_line(self) -> str:
        retention = f'"retention": "{self.retention}", ' if self.retention else ""
        return f'"cache": {{{retention}"warming": "{self.warming}"}}'


_MODES: tuple[WarmingMode, ...] = get_args(WarmingMode)
SETTINGS = (
    *(Setting("short", mode) for mode in _MODES),
    *(Setting("long", mode) for mode in _MODES),
    *(Setting(None, mode) for mode in _MODES),
    Setting("none", "off"),
)


@value
class Outcome:
    """What the replayed requests would cost under one setting."""

    retention: Retention | None = field(metadata={"nullable": True})
    warming: WarmingMode
    prompt_usd: float
    """Prompts and warmings. Output costs the same under every setting."""
    current: bool
    config: str


@value
class WhatIf:
    """The result of a replay."""

    requests: int
    billed_usd: float
    outcomes: tuple[Outcome, ...]
    cheapest: Outcome
    """The current setting, unless another costs less."""


@dataclass(slots=True)
class _Stretch:
    """A step and those that follow it without a gap, whose cost depends only on retention."""

    step: ReplayStep
    short_usd: float = 0.0
    long_usd: float = 0.0


class Replay:
    """Prices recorded sessions under every setting."""

    def __init__(self, settings: CacheSettings) -> None:
        self._settings = settings
        self._usd = dict.fromkeys(SETTINGS, 0.0)
        self._requests = 0
        self._billed_usd = 0.0
        self._long_is_offered = False

    def add_session(self, steps: Iterable[ReplayStep], *, is_subtask: bool) -> None:
        stretches: list[_Stretch] = []
        uncached_usd = 0.0
        for step in steps:
            short_usd, long_usd, none_usd = step.live.short, step.live.long, step.live.none
            self._requests += none_usd > 0
            self._billed_usd += step.billed_usd
            uncached_usd += none_usd
            if step.gap or not stretches:
                stretches.append(_Stretch(step))
                gap_offers_long = step.gap and step.gap.record.long_ttl_s
                self._long_is_offered |= bool(gap_offers_long) or long_usd != short_usd
            else:
                stretches[-1].short_usd += short_usd
                stretches[-1].long_usd += long_usd
        may_warm = self._settings.warm_subagents or not is_subtask
        for setting in SETTINGS:
            played = setting if may_warm else replace(setting, warming="off")
            uncached = setting.retention == "none"
            self._usd[setting] += uncached_usd if uncached else self._play(played, stretches)

    def result(self) -> WhatIf | None:
        if not self._requests:
            return None
        current = Setting.of(self._settings)
        if not self._long_is_offered and current.retention is None:
            current = replace(current, retention="short")
        outcomes = tuple(
            Outcome(
                setting.retention, setting.warming, usd, setting == current, setting.config_line
            )
            for setting, usd in self._usd.items()
            if self._long_is_offered or setting.retention in ("short", "none") or setting == current
        )
        least_usd = min(outcome.prompt_usd for outcome in outcomes)
        best = [outcome for outcome in outcomes if outcome.prompt_usd <= least_usd + _SAME_USD]
        cheapest = next((outcome for outcome in best if outcome.current), best[0])
        return WhatIf(self._requests, self._billed_usd, outcomes, cheapest)

    def _play(self, setting: Setting, stretches: list[_Stretch]) -> float:
        usd, long = 0.0, setting.retention == "long"
        adapts, least_usd = setting.retention is None, self._settings.min_savings_usd
        for stretch in stretches:
            gap, cost = stretch.step.gap, stretch.step.live
            if gap:
                crossing = gap.cross(setting.warming, least_usd, long=long)
                usd += crossing.warming_usd
                if not crossing.is_live:
                    cost = stretch.step.lapsed
                    long = long or (adapts and calls_for_long_retention(gap.phase, gap.seconds))
            usd += cost.long + stretch.long_usd if long else cost.short + stretch.short_usd
        return usd
