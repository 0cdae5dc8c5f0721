"""Creating, finding and opening session files."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

from ama.adapters.files import write_atomically
from ama.adapters.sessions import layout
from ama.adapters.sessions.log import FileSessionLog, session_lock, writing_to
from ama.adapters.sessions.reading import (
    UTF16_BOMS,
    is_empty,
    read_opening,
    read_session,
    utf16_to_utf8,
)
from ama.application.ports.sessions import SessionLog, StoredSession
from ama.application.ports.system import Warn
from ama.domain.conversation.entries import Entry, SessionHeader, pick_session
from ama.domain.errors import SessionError
from ama.domain.phrase import phrase
from ama.domain.secrets import Secrets
from ama.domain.text import well_formed


class FileSessionStore:
    """Keeps each session as a JSONL file, in a folder for its working directory."""

    def __init__(self, root: Path, secrets: Secrets, warn: Warn) -> None:
        self._root = root
        self._secrets = secrets
        self._warn = warn

    def create(self, header: SessionHeader, *, reserve_id: bool = False) -> SessionLog:
        path = self._root / layout.folder_name(header.cwd) / layout.file_name(header)
        log = FileSessionLog(str(path), header, self._secrets)
        if reserve_id:
            log.reserve_id()
            if self.find(header.id, header.cwd, exact=True):
                log.close()
                raise SessionError(
                    phrase(
                        "Another ama has just created session {id}. Run again to resume it.",
                        id=header.id,
                    ),
                    code="session_locked",
                )
        return log

    def open(self, path: str) -> tuple[SessionLog, StoredSession]:
        read_opening(path)  # No lock file is left beside something that is no session.
        with writing_to(path), ExitStack() as held:
            held.enter_context(session_lock(path))
            session, torn_bytes = read_session(path)
            _mend(Path(path), torn_bytes)
            log = FileSessionLog(path, session.header, self._secrets)
            log.attach(held)
        if torn_bytes:
            self._warn(
                phrase("The last line of {path} was only half written, and is dropped.", path=path)
            )
        return log, session

    def read(self, path: str) -> StoredSession:
        return read_session(path)[0]

    def header(self, path: str) -> SessionHeader | None:
        try:
            return read_opening(path).header
        except SessionError:
            return None

    def latest(self, cwd: str) -> str | None:
        """An empty session, which an editor leaves at each start, counts only if all are."""
        empty = None
        for path in layout.session_paths(self._root, cwd):
            try:
                opening = read_opening(path)
            except SessionError as error:
                self._warn(phrase("Skipped {reason}", reason=error.message))
                continue
            if opening.header.cwd == well_formed(cwd) and not opening.is_subtask:
                if not is_empty(path):
                    return path
                empty = empty or path
        return empty

    def find(self, name: str, cwd: str, *, exact: bool = False) -> str | None:
        near = [path for path in self._starting_with(name, cwd) if self._began_in(cwd, path)]
        if exact:
            return _by_id(near).get(name)
        path = os.path.abspath(os.path.join(cwd, name))
        if (name.endswith(layout.SUFFIX) or not layout.is_safe_id(name)) and os.path.isfile(path):
            return path
        anywhere = _by_id(self._starting_with(name, None))
        return (
            _by_id(near).get(name)
            or anywhere.get(name)
            or pick_session(name, _by_id(near) or anywhere)
        )

    def _starting_with(self, name: str, cwd: str | None) -> list[str]:
        paths = layout.session_paths(self._root, cwd)
        return [path for path in paths if layout.id_of(path).startswith(name)]

    def _began_in(self, cwd: str, path: str) -> bool:
        # A damaged file counts, so that opening it says what is wrong with it.
        header = self.header(path)
        return header is None or header.cwd == well_formed(cwd)


class UnsavedLog:
    """A session log that writes nothing."""

    path = None

    def append(self, entry: Entry) -> None: ...

    def move_leaf(self, entry_id: str | None, at_ms: int) -> None: ...

    def save(self) -> None: ...

    def close(self) -> None: ...


class UnsavedSessionStore:
    """The store of `--no-session`, which saves nothing and finds nothing."""

    def create(self, header: SessionHeader, *, reserve_id: bool = False) -> UnsavedLog:
        return UnsavedLog()

    def read(self, path: str) -> NoReturn:
        raise SessionError(
            phrase("Sessions are off in this run. Turn them on to open {path}.", path=path)
        )

    open = read

    def header(self, path: str) -> None:
        return None

    def latest(self, cwd: str) -> None:
        return None

    def find(self, name: str, cwd: str, *, exact: bool = False) -> None:
        return None


def _by_id(newest_first: list[str]) -> dict[str, str]:
    return {layout.id_of(path): path for path in reversed(newest_first)}


def _mend(path: Path, torn_bytes: int) -> None:
    """Make the file UTF-8 that ends with a whole line, so that lines can be added."""
    with path.open("rb") as file:
        is_utf16 = file.read(2) in UTF16_BOMS
    if is_utf16:
        write_atomically(path, utf16_to_utf8(path.read_bytes()))
    with path.open("r+b") as file:
        if torn_bytes:
            file.truncate(file.seek(-torn_bytes, os.SEEK_END))
        file.seek(-1, os.SEEK_END)
        if file.read(1) != b"\n":
            file.write(b"\n")
