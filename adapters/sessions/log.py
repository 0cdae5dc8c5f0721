"""Writes and locks a session file."""

import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from itertools import chain
from pathlib import Path
from typing import Any

from ama.adapters.files import file_lock, make_private_folder, write_atomically
from ama.adapters.sessions.codec import iso_time, to_json_line, to_json_value
from ama.adapters.sessions.layout import SUFFIX, id_of
from ama.adapters.sessions.reading import original_lines
from ama.domain.conversation.entries import TASK_MARK, Custom, Entry, SessionHeader
from ama.domain.errors import AmaError, SessionError, advice_for
from ama.domain.phrase import phrase
from ama.domain.secrets import Secrets


@contextmanager
def session_lock(path: str) -> Iterator[None]:
    with ExitStack() as held:
        try:
            held.enter_context(file_lock(Path(path), wait_s=0))
        except AmaError:
            raise SessionError(
                phrase(
                    "Session {id} is open in another ama. Close it there, or branch off with "
                    "--fork {id}.",
                    id=id_of(path),
                ),
                code="session_locked",
            ) from None
        try:
            yield
        finally:
            # Safe while held: a waiter that wins a removed lock file notices, and starts over.
            with suppress(OSError):
                os.unlink(f"{os.path.realpath(path)}.lock")


@contextmanager
def writing_to(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        usual = phrase(
            "Check the folder's free space and permissions, choose another with --session-dir, "
            "or run with --no-session."
        )
        raise SessionError(
            phrase(
                "Cannot write {path}: {reason}. What was saved is intact. {advice}",
                path=path,
                reason=error.strerror,
                advice=advice_for(error, usual),
            ),
            code="session_write_failed",
        ) from None


class FileSessionLog:
    """Appends to one session file and holds its lock. Entries wait in memory until `save`."""

    def __init__(self, path: str, header: SessionHeader, secrets: Secrets) -> None:
        self.path = path
        self._header = header
        self._secrets = secrets
        self._file: FileIO | None = None
        self._held = ExitStack()
        self._closed = False
        # What a failed write left out goes with the next one, so no entry lacks its parent.
        self._unwritten: dict[object, Any] = {}

    def append(self, entry: Entry) -> None:
        self._add(entry.id, entry)

    def move_leaf(self, entry_id: str | None, at_ms: int) -> None:
        self._add(object(), {"type": "leaf", "id": entry_id, "timestamp": iso_time(at_ms)})

    def reserve_id(self) -> None:
        """Lock the id. A lock on the file would not do, as its name also holds the time."""
        name = f"{zlib.crc32(os.fsencode(self._header.cwd)):08x}_{self._header.id}{SUFFIX}"
        with writing_to(self.path):
            self._held.enter_context(session_lock(str(self._make_folder() / name)))

    def save(self) -> None:
        self._refuse_if_closed()
        if self._file:
            return
        path = Path(self.path)
        self._restore_skipped_fields()
        with writing_to(self.path), ExitStack() as held:
            self._make_folder()
            held.enter_context(session_lock(self.path))
            write_atomically(path, chain([to_json_line(self._header)], self._lines()), mode=0o600)
            self.attach(held)
        self._unwritten.clear()

    def attach(self, lock: ExitStack) -> None:
        """Take over the lock of a file that is whole, and append to it from now on."""
        self._file = lock.enter_context(FileIO(self.path, "a"))
        self._held.push(lock.pop_all())

    def close(self) -> None:
        self._closed = True
        self._held.close()

    def _make_folder(self) -> Path:
        folder = Path(self.path).parent
        make_private_folder(folder.parent)
        make_private_folder(folder)
        return folder

    def _add(self, key: object, record: object) -> None:
        self._refuse_if_closed()
        self._unwritten[key] = record
        if self._file:
            with writing_to(self.path):
                _append_whole(self._file, b"".join(self._lines()))
            self._unwritten.clear()

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise SessionError(
                phrase("{path} is closed. Open it again.", path=self.path), code="session_closed"
            )

    def _lines(self) -> Iterator[bytes]:
        # Masked late, since a key may become known after the entry that quotes it was made.
        records = (to_json_value(record) for record in self._unwritten.values())
        if self._secrets.longest:
            records = (self._secrets.mask_data(record) for record in records)
        return map(to_json_line, records)

    def _restore_skipped_fields(self) -> None:
        """Give a fork its parent's original lines, which may hold fields of later versions."""
        copies = {r.id: r for r in self._unwritten.values() if isinstance(r, Entry)}
        first = next((entry.item for entry in copies.values()), None)
        is_subtask = isinstance(first, Custom) and first.custom_type == TASK_MARK
        if self._header.parent_session and copies and not is_subtask:
            with suppress(SessionError):
                for data in original_lines(self._header.parent_session, copies):
                    self._unwritten[data["id"]] = data


def _append_whole(file: FileIO, data: bytes) -> None:
    size = file.seek(0, os.SEEK_END)
    try:
        rest = memoryview(data)
        while rest:
            rest = rest[file.write(rest) :]
    except BaseException:
        file.truncate(size)
        raise
