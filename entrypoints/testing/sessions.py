"""Sessions that can be saved, found and resumed, without a disk."""

from dataclasses import dataclass, field

from ama.application.ports.sessions import SessionLog, StoredSession
from ama.domain.conversation.entries import TASK_MARK, Custom, Entry, SessionHeader, pick_session
from ama.domain.errors import SessionError


@dataclass
class _Log:
    path: str
    header: SessionHeader
    entries: list[Entry] = field(default_factory=list)
    leaf_id: str | None = None
    saved: bool = False
    locked: bool = True

    def append(self, entry: Entry) -> None:
        self.move_leaf(entry.id, entry.timestamp)
        self.entries.append(entry)

    def move_leaf(self, entry_id: str | None, at_ms: int) -> None:
        if not self.locked:
            raise SessionError(f"{self.path} is closed.", code="session_closed")
        self.leaf_id = entry_id

    def save(self) -> None:
        self.saved = True

    def close(self) -> None:
        self.locked = False

    @property
    def is_subtask(self) -> bool:
        first = self.entries[0].item if self.entries and self.header.parent_session else None
        return isinstance(first, Custom) and first.custom_type == TASK_MARK


class InMemorySessionStore:
    def __init__(self) -> None:
        self._logs: dict[str, _Log] = {}

    @property
    def paths(self) -> list[str]:
        """Of the saved sessions, oldest first."""
        return [log.path for log in self._saved()]

    def create(self, header: SessionHeader, *, reserve_id: bool = False) -> SessionLog:
        taken = (log.header for log in self._logs.values() if log.locked or log.saved)
        if reserve_id and any((h.id, h.cwd) == (header.id, header.cwd) for h in taken):
            raise SessionError(f"{header.id} is taken.", code="session_locked")
        log = _Log(f"memory:{header.cwd}/{header.timestamp}_{header.id}", header)
        self._logs[log.path] = log
        return log

    def open(self, path: str) -> tuple[SessionLog, StoredSession]:
        session = self.read(path)
        if self._logs[path].locked:
            raise SessionError(f"{path} is open elsewhere.", code="session_locked")
        log = _Log(path, session.header, list(session.entries), session.leaf_id, saved=True)
        self._logs[path] = log
        return log, session

    def read(self, path: str) -> StoredSession:
        if path not in self.paths:
            raise SessionError(f"There is no session at {path}.")
        log = self._logs[path]
        return StoredSession(log.header, list(log.entries), log.leaf_id)

    def header(self, path: str) -> SessionHeader | None:
        return self._logs[path].header if path in self.paths else None

    def latest(self, cwd: str) -> str | None:
        paths = [log.path for log in self._saved() if log.header.cwd == cwd and not log.is_subtask]
        return paths[-1] if paths else None

    def find(self, name: str, cwd: str, *, exact: bool = False) -> str | None:
        near = {log.header.id: log.path for log in self._saved() if log.header.cwd == cwd}
        if exact:
            return near.get(name)
        if name in self.paths:
            return name
        anywhere = {log.header.id: log.path for log in self._saved()}
        whole = near.get(name) or anywhere.get(name)
        return whole or pick_session(name, near) or pick_session(name, anywhere)

    def _saved(self) -> list[_Log]:
        logs = (log for log in self._logs.values() if log.saved)
        return sorted(logs, key=lambda log: (log.header.timestamp, log.header.id))
