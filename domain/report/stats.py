"""The totals of many sessions, grouped by day, model or project."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Literal

from ama.domain.cache.record import MissCause
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase
from ama.domain.report.bill import Loss, SessionBill, Spend
from ama.domain.report.replay import Replay, WhatIf, what_if
from ama.domain.report.savings import Savings
from ama.domain.report.totals import SessionTotals, day_of, totals_of
from ama.domain.settings import CacheSettings
from ama.domain.value import value

Grouping = Literal["day", "model", "project"]


@value
class Stats:
    """What `ama stats` shows."""

    sessions: int
    """A sub-task is part of its session."""
    total: Spend
    by: Grouping
    groups: Mapping[str, Spend]
    """Days in order; models and projects dearest first."""
    lost: Mapping[MissCause, Loss]
    warming: Spend
    warming_saved_usd: float
    """What the misses that warming prevented would have cost."""
    saved: Savings
    what_if: WhatIf | None
    skipped: tuple[str, ...] = ()
    """Why each damaged file was left out."""


class StatsBuilder:
    """Sums sessions. Add them oldest first, so that a request is not counted in a fork."""

    def __init__(
        self,
        settings: CacheSettings,
        by: Grouping = "day",
        since_ms: int = 0,
        zone: tzinfo | None = None,
    ) -> None:
        self._by = by
        self._since_ms = since_ms
        self._zone = zone
        self._settings = settings
        self._seen: set[str] = set()
        self._sessions = 0
        self._groups: dict[str, list[Spend]] = defaultdict(list)
        self._lost: dict[MissCause, Loss] = defaultdict(Loss)
        self._warming: list[Spend] = []
        self._saved_usd = 0.0
        self._savings = Savings()
        self._replays: list[Replay] = []

    def add(self, bill: SessionBill) -> SessionTotals:
        totals = totals_of(bill, self._settings, self._zone, self._since_ms, self._seen)
        self.add_totals(totals)
        return totals

    def can_reuse(self, totals: SessionTotals) -> bool:
        """Whether totals from an earlier run cover the requests that this run would count."""
        return (
            self._seen.isdisjoint(totals.counted)
            and self._seen.issuperset(totals.left_out)
            and all(day.first_at >= self._since_ms for day in totals.days)
            # The time zone may have changed.
            and all(self._day(day.first_at) == self._day(day.last_at) for day in totals.days)
        )

    def add_totals(self, totals: SessionTotals) -> None:
        self._seen.update(totals.counted)
        self._sessions += bool(totals.counted) and not totals.is_subtask
        for day in totals.days:
            groups = {"day": self._day(day.first_at), "model": day.model, "project": totals.cwd}
            self._groups[groups[self._by]].append(day.spend)
        for cause, loss in totals.lost.items():
            self._lost[cause].merge(loss)
        self._warming.append(totals.warming)
        self._saved_usd += totals.warming_saved_usd
        self._savings.merge(totals.saved)
        self._replays.append(totals.replay)

    def result(self, skipped: Sequence[str] = ()) -> Stats:
        groups = [(name, Spend.sum_of(parts)) for name, parts in sorted(self._groups.items())]
        if self._by != "day":
            groups.sort(key=lambda group: -group[1].priced_usd)
        lost = sorted(self._lost.items(), key=lambda x: (-x[1].priced_usd, -x[1].missed_tokens))
        return Stats(
            self._sessions,
            Spend.sum_of([spend for _, spend in groups]),
            self._by,
            dict(groups),
            dict(lost),
            Spend.sum_of(self._warming),
            self._saved_usd,
            self._savings,
            what_if(self._replays, self._settings),
            tuple(skipped),
        )

    def _day(self, epoch_ms: int) -> str:
        return day_of(epoch_ms, self._zone).isoformat()


_UNIT_MS = {"h": 3_600_000, "d": 86_400_000, "w": 604_800_000}


def parse_since(text: str, now_ms: int, zone: tzinfo | None = None) -> int:
    """Epoch milliseconds for an age such as `7d`, or for a date, local unless it says otherwise."""
    if age := re.fullmatch(r"(\d{1,6})([hdw])", text):
        return now_ms - int(age[1]) * _UNIT_MS[age[2]]
    try:
        moment = datetime.fromisoformat(text)
        return round(moment.replace(tzinfo=moment.tzinfo or zone).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            phrase(
                "--since {text!r} is no date or age. Write it like 2026-10-01, 12h, 7d or 4w.",
                text=text,
            )
        ) from None
