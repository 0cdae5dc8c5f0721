import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ama.application.ports.session_archive import SessionArchive
from ama.domain.conversation.entries import SessionHeader
from ama.domain.errors import SessionError
from ama.domain.report.bill import BilledRequest, SessionBill
from ama.domain.report.stats import Stats, StatsBuilder
from ama.domain.settings import CacheSettings
from ama.domain.value import value


class CacheReport(NamedTuple):
    header: SessionHeader
    requests: Sequence[BilledRequest]
    subtasks: Sequence[Sequence[BilledRequest]]
    stats: Stats
    """Of the session's own requests and those of its sub-tasks."""


@value
class ReportCache:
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
