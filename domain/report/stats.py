"""The totals of many sessions, grouped by day, model or project."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Literal

from ama.domain.cache.record import MissCause
from ama.domain.errors import UsageError
from ama.domain.report.bill import WARMING, BilledRequest, Loss, SessionBill, Spend
from ama.domain.report.replay import Replay, WhatIf
from ama.domain.report.savings import Savings
from ama.domain.report.steps import steps_of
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
        self._seen: set[int] = set()
        self._sessions = 0
        self._groups: dict[object, Spend] = defaultdict(Spend)
        self._lost: dict[MissCause, Loss] = defaultdict(Loss)
        self._warming = Spend()
        self._saved_usd = 0.0
        self._savings = Savings()
        self._settings = settings
        self._replay = Replay(settings)

    def add(self, bill: SessionBill) -> None:
        counted = [self._is_new(request) for request in bill.requests]
        self._sessions += any(counted) and not bill.is_subtask
        for request, counts in zip(bill.requests, counted, strict=True):
            if counts:
                self._count(request, bill.header.cwd)
        steps = list(steps_of(bill.requests, counted))
        self._saved_usd += sum(step.saved_by_warming_usd for step in steps)
        self._savings.add(steps, self._settings)
        self._replay.add_session(steps, is_subtask=bill.is_subtask)

    def result(self, skipped: Sequence[str] = ()) -> Stats:
        groups = sorted((str(key), spend) for key, spend in self._groups.items())
        if self._by != "day":
            groups.sort(key=lambda group: -group[1].priced_usd)
        lost = sorted(self._lost.items(), key=lambda x: (-x[1].priced_usd, -x[1].missed_tokens))
        return Stats(
            self._sessions,
            Spend.sum_of(self._groups.values()),
            self._by,
            dict(groups),
            dict(lost),
            self._warming,
            self._saved_usd,
            self._savings,
            self._replay.result(),
            tuple(skipped),
        )

    def _is_new(self, request: BilledRequest) -> bool:
        # An id is unique only within its file; with the time, it marks a fork's copy.
        key = hash((request.entry_id, request.sent_at))
        if request.sent_at < self._since_ms or key in self._seen:
            return False
        self._seen.add(key)
        return True

    def _count(self, request: BilledRequest, cwd: str) -> None:
        usage = request.usage
        group: object = request.model if self._by == "model" else cwd
        if self._by == "day":
            group = datetime.fromtimestamp(request.sent_at / 1000, self._zone).date()
        self._groups[group].add(usage)
        if request.kind == WARMING:
            self._warming.add(usage)
        if request.cache and (miss := request.cache.miss):
            self._lost[miss.reason].add(miss, usage)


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
            f"--since {text!r} is no date or age. Write it like 2026-10-01, 12h, 7d or 4w."
        ) from None
