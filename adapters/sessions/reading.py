"""Reading a session file, line by line, so that memory holds its entries and little else."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TypeVar

from ama.adapters.sessions.decoding import Malformed, decode_entry, decode_header, parse_line
from ama.application.ports.sessions import StoredSession
from ama.domain.conversation.entries import (
    TASK_MARK,
    Entry,
    ModelChange,
    SessionHeader,
    ThinkingLevelChange,
)
from ama.domain.errors import SessionError
from ama.domain.phrase import phrase
from ama.domain.value import value

T = TypeVar("T")

UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WHOLE_ENDS = (b"}\n", b"}\r\n")
_BUFFER_BYTES = 1 << 16


class SessionLines:
    """The lines of an open session file. Those after the header are read on demand."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.number = 1
        self.torn_bytes = 0
        first = file.readline().removeprefix(codecs.BOM_UTF8)
        while first.isspace():
            first, self.number = file.readline(), self.number + 1
        self._first = first

    def header(self) -> SessionHeader:
        return decode_header(parse_line(self._first))

    def records(self, holding: bytes = b"") -> Iterator[dict[str, Any]]:
        return self.parsed(parse_line, holding)

    def parsed(
        self, parse: Callable[[bytes], T], holding: bytes, starts: tuple[bytes, ...] = ()
    ) -> Iterator[T]:
        """Parse the lines that hold or start with these bytes, or look damaged. Skip a torn end."""
        holds = re.compile(re.escape(holding)).search  # Quicker than `in`.
        for self.number, line in enumerate(self.file, self.number + 1):  # noqa: B020
            if holds(line) or line.startswith(starts) or not line.endswith(_WHOLE_ENDS):
                if line.isspace():
                    continue
                try:
                    yield parse(line)
                except Malformed:
                    if line.endswith(b"\n"):
                        raise
                    self.torn_bytes = len(line)


@contextmanager
def session_lines(path: str) -> Iterator[SessionLines]:
    """Open a session file. A fault becomes a SessionError that names the file and the line."""
    try:
        with open(path, "rb", buffering=_BUFFER_BYTES) as file:
            is_utf16 = file.read(2) in UTF16_BOMS
            file.seek(0)
            lines = SessionLines(io.BytesIO(utf16_to_utf8(file.read())) if is_utf16 else file)
            yield lines
    except Malformed as error:
        raise SessionError(
            phrase(
                "{path}, line {line}: {error}. The file is untouched: mend that line, or start a "
                "new session.",
                path=path,
                line=lines.number,
                error=error,
            ),
            code="session_corrupt",
        ) from None
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: str, error: OSError) -> SessionError:
    return SessionError(
        phrase(
            "{path} cannot be read: {reason}. `ama sessions list --all` shows what is saved.",
            path=path,
            reason=error.strerror,
        )
    )


def utf16_to_utf8(raw: bytes) -> bytes:
    return raw.decode("utf-16", "replace").encode()


def read_session(path: str) -> tuple[StoredSession, int]:
    """The session, and how many bytes at the file's end are a torn line."""
    with session_lines(path) as lines:
        header = lines.header()
        entries: dict[str, Entry] = {}
        leaf_id: str | None = None
        for data in lines.records():
            if data.get("type") == "leaf":
                target = data.get("id")
                if target is None or (type(target) is str and target in entries):
                    leaf_id = target
            else:
                entry = _next_entry(data, entries)
                entries[entry.id] = entry
                leaf_id = entry.id
        return StoredSession(header, list(entries.values()), leaf_id), lines.torn_bytes


def _next_entry(data: dict[str, Any], earlier: dict[str, Entry]) -> Entry:
    if data.get("type") == "session":
        raise Malformed(phrase("is a second header"))
    entry = decode_entry(data)
    # Together these two rule out a loop, and a branch that silently lacks its start.
    if entry.id in earlier:
        raise Malformed(phrase("was used by an earlier entry"), "id")
    if entry.parent_id is not None and entry.parent_id not in earlier:
        raise Malformed(phrase("names no earlier entry"), "parentId")
    return entry


@value
class Opening:
    """What the first two lines of a session file say."""

    header: SessionHeader
    is_subtask: bool


def read_opening(path: str) -> Opening:
    with session_lines(path) as lines:
        header = lines.header()
        first = next(lines.records(), {}) if header.parent_session else {}
        return Opening(
            header, (first.get("type"), first.get("customType")) == ("custom", TASK_MARK)
        )


def is_empty(path: str) -> bool:
    """Whether the file holds nothing but its header and a choice of model or thinking level."""
    choices = (ModelChange.type, ThinkingLevelChange.type)
    with session_lines(path) as lines:
        lines.header()
        return all(data.get("type") in choices for data in lines.records())


def original_lines(path: str, copies: dict[str, Entry]) -> Iterator[dict[str, Any]]:
    """The lines of `path` from which these entries were read, with the fields that ama skips."""
    with session_lines(path) as lines:
        for data in lines.records():
            copy = copies.get(str(data.get("id"))) if data.get("type") != "leaf" else None
            if copy and decode_entry(data) == copy:
                yield data
