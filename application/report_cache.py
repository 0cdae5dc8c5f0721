from collections.abc import Sequence
from typing import NamedTuple

from ama.application.ports.session_archive import SessionArchive
from ama.domain.conversation.entries import SessionHeader
from ama.domain.report.bill import BilledRequest
from ama.domain.report.stats import Stats, Tally
from ama.domain.settings import CacheSettings
from ama.domain.value import value


class CacheReport(NamedTuple):
    header: SessionHeader
    requests: Sequence[BilledRequest]
    stats: Stats


@value
class ReportCache:
    archive: SessionArchive
    settings: CacheSettings

    def __call__(self, path: str) -> CacheReport:
        bill = self.archive.bill(path)
        # What a fork copied was paid for in its parent.
        since_ms = bill.header.timestamp if bill.header.parent_session else 0
        tally = Tally(self.settings, "model", since_ms)
        tally.add(bill)
        own = [request for request in bill.requests if request.sent_at >= since_ms]
        return CacheReport(bill.header, own, tally.result())
