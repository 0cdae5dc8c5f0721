"""Finding and listing saved sessions, and moving old ones to the trash."""

from contextlib import suppress

from ama.application.ports.session_archive import SessionArchive, SessionSummary, SessionTrash
from ama.application.ports.sessions import SessionStore
from ama.application.ports.system import Clock, now_ms
from ama.domain.errors import SessionError
from ama.domain.notice import Notice, Notify
from ama.domain.phrase import phrase
from ama.domain.text import well_formed
from ama.domain.value import value


@value
class FindSession:
    """Gives the path of the session with an id or a path, or else of the folder's newest."""

    store: SessionStore

    def __call__(self, name: str | None, cwd: str) -> str:
        if path := self.store.latest(cwd) if name is None else self.store.find(name, cwd):
            return path
        raise SessionError(
            phrase("There is no session for this folder. Try `ama sessions list --all`.")
            if name is None
            else phrase(
                "There is no session '{session}'. Try `ama sessions list --all`.", session=name
            )
        )


@value
class ListSessions:
    """Lists sessions, last used first."""

    archive: SessionArchive
    notify: Notify

    def __call__(self, cwd: str | None = None) -> list[SessionSummary]:
        """With `cwd`, only that folder's sessions, and no sub-tasks or empty ones."""
        found = []
        for path in self.archive.paths(cwd):
            try:
                summary = self.archive.summary(path)
            except SessionError as error:
                self.notify(Notice("session_skipped", {"error": error.message}))
                continue
            if cwd is None or (summary.cwd == well_formed(cwd) and summary.is_conversation):
                found.append(summary)
        return sorted(found, key=lambda summary: -summary.modified_at)


GRACE_DAYS = 7
_DAY_MS = 86_400_000


@value
class PruneResult:
    trashed: list[str]
    in_use: list[str]
    purged: int
    purged_images: int


@value
class PruneSessions:
    """Moves old sessions to the trash, and deletes those that have been there for a week."""

    archive: SessionArchive
    trash: SessionTrash
    clock: Clock

    def __call__(self, older_than_days: int) -> PruneResult:
        now = now_ms(self.clock)
        grace_end = now - GRACE_DAYS * _DAY_MS
        purged = self.trash.purge(grace_end)
        trashed, in_use = [], []
        for path in self.archive.paths():
            try:
                if self._last_used(path) <= now - older_than_days * _DAY_MS:
                    self.trash.put(path, now)
                    trashed.append(path)
            except SessionError as error:
                if error.code == "session_locked":
                    in_use.append(path)
                elif error.code != "session_not_found":
                    raise
        return PruneResult(trashed, in_use, purged, self.trash.purge_pasted_images(grace_end))

    def _last_used(self, path: str) -> int:
        """A sub-task stays as long as its session, whose cost it is part of."""
        used_at = self.archive.modified_at(path)
        with suppress(SessionError):
            if parent := self.archive.parent_of(path):
                return max(used_at, self.archive.modified_at(parent))
        return used_at
