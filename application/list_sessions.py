from ama.application.ports.notices import Warn
from ama.application.ports.session_archive import SessionArchive, SessionSummary
from ama.domain.errors import SessionError
from ama.domain.text import well_formed
from ama.domain.value import value


@value
class ListSessions:
    archive: SessionArchive
    warn: Warn

    def __call__(self, cwd: str | None = None) -> list[SessionSummary]:
        """Last used first: `cwd`'s own conversations, or without it every session there is."""
        found = []
        for path in self.archive.paths(cwd):
            try:
                summary = self.archive.summary(path)
            except SessionError as error:
                self.warn(f"Skipped {error.message}")
                continue
            if cwd is None or (summary.cwd == well_formed(cwd) and not summary.is_subtask):
                found.append(summary)
        return sorted(found, key=lambda summary: -summary.modified_at)
