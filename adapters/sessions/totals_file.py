"""The file that keeps each session's totals, so that `ama stats` reads only what has changed."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from pydantic_core import SchemaValidator, ValidationError

from ama.adapters.files import make_private_folder, write_atomically
from ama.adapters.sessions.codec import to_json_line
from ama.adapters.sessions.decoding import stored_schema
from ama.domain.report.totals import SessionTotals
from ama.domain.settings import CacheSettings
from ama.domain.value import value
from ama.domain.version import VERSION

_GONE = "gone"


@value
class _Kept:
    path: str
    """Its bytes, percent-encoded: as text, it would differ from one locale to the next."""
    stamp: str
    totals: SessionTotals


class TotalsFile:
    """One line for each session, after a line with their checksum and the version and settings
    that made them.

    It holds nothing that cannot be worked out again, so no fault of it is reported.
    """

    def __init__(self, path: Path, settings: CacheSettings) -> None:
        self._path = path
        self._settings = settings
        self._lines: dict[str, bytes] = {}
        self._kept: dict[str, _Kept] = {}
        self._stamps: dict[str, str] = {}
        self._has_changed = False

    def load(self) -> None:
        with suppress(OSError, ValidationError), self._path.open("rb") as file:
            header, lines = file.readline(), file.readlines()
            if header != self._header(lines):
                return
            validator = SchemaValidator(stored_schema(_Kept), {"cache_strings": False})
            for line in lines:
                kept: _Kept = validator.validate_json(line)
                path = os.fsdecode(unquote_to_bytes(kept.path))
                self._kept[path], self._lines[path] = kept, line

    def get(self, path: str) -> SessionTotals | None:
        # Taken before the session is read, so that a write in between shows on the next run.
        stamp = self._stamps[path] = _stamp(path)
        kept = self._kept.pop(path, None)
        return kept.totals if kept and kept.stamp == stamp else None

    def put(self, path: str, totals: SessionTotals) -> None:
        kept = _Kept(quote(os.fsencode(path)), self._stamps[path], totals)
        self._lines[path] = to_json_line(kept)
        self._has_changed = True

    def save(self) -> None:
        lines = [line for path, line in self._lines.items() if self._exists(path)]
        if self._has_changed or len(lines) < len(self._lines):
            with suppress(OSError):
                make_private_folder(self._path.parent)
                write_atomically(self._path, [self._header(lines), *lines], mode=0o600)

    def _exists(self, path: str) -> bool:
        return (self._stamps.get(path) or _stamp(path)) != _GONE

    def _header(self, lines: list[bytes]) -> bytes:
        checksum = 0
        for line in lines:
            checksum = zlib.crc32(line, checksum)
        return to_json_line({"version": VERSION, "cache": self._settings, "checksum": checksum})


def _stamp(path: str) -> str:
    """It changes with the file, even if a tool restores the file's modification time."""
    with suppress(OSError):
        status = os.stat(path)
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return _GONE
