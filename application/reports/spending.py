"""What saved sessions cost: one in detail, or all together."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from functools import partial

from ama.application.ports.session_archive import SessionArchive, TotalsCache
from ama.application.ports.system import Clock, now_ms
from ama.domain.conversation.entries import SessionHeader
from ama.domain.errors import SessionError
from ama.domain.report.bill import BilledRequest, SessionBill, Spend
from ama.domain.report.stats import Grouping, Stats, StatsBuilder, parse_since
from ama.domain.report.totals import SessionTotals, totals_of
from ama.domain.settings import CacheSettings
from ama.domain.value import value


@value
class CacheReport:
    header: SessionHeader
    requests: Sequence[BilledRequest]
    subtasks: Sequence[Sequence[BilledRequest]]
    stats: Stats
    """The totals of the session and its sub-tasks."""


@value
class ReportCache:
    """Reports each request of one session."""

    archive: SessionArchive
    settings: CacheSettings

    def __call__(self, path: str) -> CacheReport:
        bill = self.archive.bill(path)
        since_ms = bill.own_since_ms
        stats, skipped = StatsBuilder(self.settings, "model", since_ms), list[str]()
        subtasks = list(self._subtasks(path, bill.header.cwd, skipped))
        for each in (bill, *subtasks):
            stats.add(each)
        own = [request for request in bill.requests if request.sent_at >= since_ms]
        requests = [each.requests for each in subtasks if each.requests]
        return CacheReport(bill.header, own, requests, stats.result(skipped))

    def _subtasks(self, path: str, cwd: str, skipped: list[str]) -> Iterator[SessionBill]:
        for other in reversed(self.archive.paths(cwd)):
            try:
                if os.path.basename(self.archive.parent_of(other) or "") == os.path.basename(path):
                    yield self.archive.bill(other)
            except SessionError as error:
                skipped.append(error.message)


@value
class SumSessions:
    """Sums what each of some sessions of one folder has spent, with its sub-tasks."""

    archive: SessionArchive

    def __call__(self, paths: Iterable[str], cwd: str) -> dict[str, Spend]:
        """By path. A session is left out if its file, or a sub-task's, is damaged."""
        files = {path: [path] for path in paths}
        for other in self.archive.paths(cwd):
            if (parent := self.archive.parent_of(other)) in files:
                files[parent].append(other)
        spent = {}
        for path, parts in files.items():
            with suppress(SessionError):
                spent[path] = self._sum(parts)
        return spent

    def _sum(self, paths: Iterable[str]) -> Spend:
        return Spend.of(
            request
            for bill in map(self.archive.bill, paths)
            for request in bill.requests
            if request.sent_at >= bill.own_since_ms
        )


@value
class ReportSpend:
    """Sums the requests of all sessions."""

    archive: SessionArchive
    kept: TotalsCache
    settings: CacheSettings
    clock: Clock
    zone: tzinfo | None = None
    """Where a day begins; None is the system's zone."""
    map_all: Callable[..., Iterator[SessionTotals | None]] = map
    """Works as `map` does, perhaps on several cores."""

    def __call__(self, by: Grouping = "day", since: str | None = None) -> Stats:
        since_ms = 0 if since is None else parse_since(since, now_ms(self.clock), self.zone)
        stats = StatsBuilder(self.settings, by, since_ms, self.zone)
        paths, skipped = [], []
        for path in reversed(self.archive.paths()):
            try:
                if self.archive.modified_at(path) >= since_ms:
                    paths.append(path)
            except SessionError as error:
                skipped.append(error.message)
        for path, totals in self._totals_of_each(paths):
            try:
                if totals and stats.can_reuse(totals):
                    stats.add_totals(totals)
                else:
                    self.kept.put(path, stats.add(self.archive.bill(path)))
            except SessionError as error:
                skipped.append(error.message)
        self.kept.save()
        return stats.result(skipped)

    def _totals_of_each(self, paths: Sequence[str]) -> Iterator[tuple[str, SessionTotals | None]]:
        """Those that were kept, or else those of the whole session. None if it is damaged."""
        self.kept.load()
        found = {path: self.kept.get(path) for path in paths}
        missing = [path for path, totals in found.items() if totals is None]
        read = partial(_whole_totals, self.archive, self.settings, self.zone)
        fresh = self.map_all(read, missing)
        for path, totals in found.items():
            if totals is None and (totals := next(fresh)):
                self.kept.put(path, totals)
            yield path, totals


def _whole_totals(
    archive: SessionArchive, settings: CacheSettings, zone: tzinfo | None, path: str
) -> SessionTotals | None:
    with suppress(SessionError):
        return totals_of(archive.bill(path), settings, zone)
    return None
