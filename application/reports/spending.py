"""What saved sessions cost: one in detail, or all together."""

import os
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from ama.application.ports.session_archive import SessionArchive
from ama.application.ports.system import Clock, now_ms
from ama.domain.conversation.entries import SessionHeader
from ama.domain.errors import SessionError
from ama.domain.report.bill import BilledRequest, SessionBill
from ama.domain.report.stats import Grouping, Stats, StatsBuilder, parse_since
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
        # What a fork copied was paid for in its parent.
        since_ms = bill.header.timestamp if bill.header.parent_session else 0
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
class ReportSpend:
    """Sums the requests of all sessions."""

    archive: SessionArchive
    settings: CacheSettings
    clock: Clock
    zone: tzinfo | None = None
    """Where a day begins; None is the system's zone."""

    def __call__(self, by: Grouping = "day", since: str | None = None) -> Stats:
        since_ms = 0 if since is None else parse_since(since, now_ms(self.clock), self.zone)
        stats = StatsBuilder(self.settings, by, since_ms, self.zone)
        skipped = []
        for path in reversed(self.archive.paths()):
            try:
                if self.archive.modified_at(path) >= since_ms:
                    stats.add(self.archive.bill(path))
            except SessionError as error:
                skipped.append(error.message)
        return stats.result(skipped)
