from datetime import tzinfo

from ama.application.ports.clock import Clock, now_ms
from ama.application.ports.session_archive import SessionArchive
from ama.domain.errors import SessionError
from ama.domain.report.since import parse_since
from ama.domain.report.stats import Grouping, Stats, StatsBuilder
from ama.domain.settings import CacheSettings
from ama.domain.value import value


@value
class ReportSpend:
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
