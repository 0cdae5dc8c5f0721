"""What the same requests, at the same times, would have cost under each cache setting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from ama.domain.cache.record import Retention
from ama.domain.cache.warming import Crossing, calls_for_long_retention
from ama.domain.report.steps import ReplayStep, quiet_s
from ama.domain.settings import CacheSettings, WarmingMode
from ama.domain.value import value

_WORTH_A_CHANGE_USD = 0.10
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

    @property
    def saving_usd(self) -> float:
        current = next(outcome for outcome in self.outcomes if outcome.current)
        return current.prompt_usd - self.cheapest.prompt_usd

    @property
    def is_worth_a_change(self) -> bool:
        """A few cents prove nothing: any first request would be cheapest without a cache."""
        return self.saving_usd >= _WORTH_A_CHANGE_USD


@dataclass(slots=True)
class _Stretch:
    """A step and those that follow it without a gap, whose cost depends only on retention."""

    step: ReplayStep
    wrote_long: bool
    matters_if_long: bool
    """Whether the gap is long enough to matter under long retention too."""
    short_usd: float = 0.0
    long_usd: float = 0.0
    crossings: dict[tuple[WarmingMode, bool], Crossing] = field(default_factory=dict)
    """By mode and long retention, as several settings cross the gap alike."""


@value
class Replay:
    """What some requests were billed, and what they would cost under each of `SETTINGS`."""

    requests: int
    billed_usd: float
    setting_usd: Sequence[float]
    long_is_offered: bool


def replay(steps: Iterable[ReplayStep], settings: CacheSettings, *, is_subtask: bool) -> Replay:
    """Price one session under every setting."""
    stretches: list[_Stretch] = []
    requests, billed_usd, uncached_usd, long_is_offered = 0, 0.0, 0.0, False
    for step in steps:
        gap, cost = step.gap, step.live
        requests += cost.none > 0
        billed_usd += step.billed_usd
        uncached_usd += cost.none
        wrote_long = step.record is not None and step.record.retention == "long"
        if gap or not stretches or (wrote_long and not stretches[-1].wrote_long):
            matters = gap is not None and gap.seconds > quiet_s(gap.record.promised_s(long=True))
            stretches.append(_Stretch(step, wrote_long, matters))
            long_is_offered |= bool(gap and gap.record.long_ttl_s) or cost.long != cost.short
        else:
            stretches[-1].short_usd += cost.short
            stretches[-1].long_usd += cost.long
    may_warm = settings.warm_subagents or not is_subtask
    played = SETTINGS if may_warm else [replace(each, warming="off") for each in SETTINGS]
    setting_usd = [
        uncached_usd if setting.retention == "none" else _play(setting, stretches, settings)
        for setting in played
    ]
    return Replay(requests, billed_usd, setting_usd, long_is_offered)


def what_if(replays: Sequence[Replay], settings: CacheSettings) -> WhatIf | None:
    """Sum the replays of some sessions. None if they hold no request."""
    requests = sum(each.requests for each in replays)
    if not requests:
        return None
    long_is_offered = any(each.long_is_offered for each in replays)
    current = Setting.of(settings)
    if not long_is_offered and current.retention is None:
        current = replace(current, retention="short")
    setting_usd = map(sum, zip(*(each.setting_usd for each in replays), strict=True))
    outcomes = tuple(
        Outcome(setting.retention, setting.warming, usd, setting == current, setting.config_line)
        for setting, usd in zip(SETTINGS, setting_usd, strict=True)
        if long_is_offered or setting.retention in ("short", "none") or setting == current
    )
    least_usd = min(outcome.prompt_usd for outcome in outcomes)
    best = [outcome for outcome in outcomes if outcome.prompt_usd <= least_usd + _SAME_USD]
    cheapest = next((outcome for outcome in best if outcome.current), best[0])
    return WhatIf(requests, sum(each.billed_usd for each in replays), outcomes, cheapest)


def _play(setting: Setting, stretches: list[_Stretch], settings: CacheSettings) -> float:
    usd, long, adapts = 0.0, setting.retention == "long", setting.retention is None
    # `auto` also goes by earlier sessions, and only its own choice shows what they taught it.
    follows_record = adapts and settings.retention == "auto"
    for stretch in stretches:
        gap, cost = stretch.step.gap, stretch.step.live
        if gap and (stretch.matters_if_long or not long):
            if not (crossing := stretch.crossings.get((setting.warming, long))):
                crossing = gap.cross(setting.warming, settings.min_savings_usd, long=long)
                stretch.crossings[setting.warming, long] = crossing
            usd += crossing.warming_usd
            if not crossing.is_live:
                cost = stretch.step.lapsed
                long = long or (adapts and calls_for_long_retention(gap.phase, gap.seconds))
        long = long or (follows_record and stretch.wrote_long)
        usd += cost.long + stretch.long_usd if long else cost.short + stretch.short_usd
    return usd
