"""The store of `--no-session`: it keeps nothing and finds nothing."""

from typing import NoReturn

from ama.domain.conversation.entries import Entry, SessionHeader
from ama.domain.errors import SessionError


class UnsavedLog:
    path = None

    def append(self, entry: Entry) -> None: ...

    def move_leaf(self, entry_id: str | None, at_ms: int) -> None: ...

    def save(self) -> None: ...

    def close(self) -> None: ...


class UnsavedSessionStore:
    def create(self, header: SessionHeader, *, reserve_id: bool = False) -> UnsavedLog:
        return UnsavedLog()

    def read(self, path: str) -> NoReturn:
        raise SessionError(f"Sessions are off in this run. Turn them on to open {path}.")

    open = read

    def header(self, path: str) -> None:
        return None

    def latest(self, cwd: str) -> None:
        return None

    def find(self, name: str, cwd: str, *, exact: bool = False) -> None:
        return None
