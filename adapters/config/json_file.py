"""Rewriting a user's JSON file, in the encoding that it came in."""

import codecs
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ama.adapters.config import jsonc
from ama.adapters.config.file_format import FileFormat
from ama.adapters.config.splice import JsonEdit, spliced
from ama.adapters.files import (
    MAX_TEXT_BYTES,
    bytes_or_none,
    decode_user_text,
    file_lock,
    make_private_folder,
    write_atomically,
)
from ama.domain.errors import ConfigError
from ama.domain.phrase import phrase
from ama.domain.units import MB
from ama.domain.value import value

_NEW = b'{\n  "version": 1\n}\n'


def value_of(data: bytes, source: object) -> Any:
    return jsonc.parse(decode_user_text(data, source), source)


def edited(data: bytes, edits: Sequence[JsonEdit], source: object) -> bytes:
    """A valid JSON object after the edits, in the encoding that it came in."""
    codec: str = json.detect_encoding(data)
    if codec in ("utf-16", "utf-32"):
        # Naming the byte order keeps it, and keeps its mark as the text's first character.
        codec += "-le" if data.startswith(codecs.BOM_LE) else "-be"
    result = spliced(data.decode(codec), edits).encode(codec)
    if len(result) > MAX_TEXT_BYTES:
        raise ConfigError(
            phrase(
                "The change would take {source} over the limit of {limit} MB. Add less, or remove "
                "what you do not use.",
                source=source,
                limit=MAX_TEXT_BYTES // MB,
            )
        )
    return result


@value
class OwnFile:
    """A small JSON file that ama writes and users may edit. A missing one is empty."""

    path: Path
    format: FileFormat

    def read(self) -> dict[str, Any]:
        return self._checked(bytes_or_none(self.path) or _NEW)

    def update(self, plan: Callable[[dict[str, Any]], Sequence[JsonEdit]]) -> None:
        make_private_folder(self.path.parent)
        with file_lock(self.path):
            data = bytes_or_none(self.path) or _NEW
            write_atomically(self.path, edited(data, plan(self._checked(data)), self.path))

    def _checked(self, data: bytes) -> dict[str, Any]:
        return self.format.check(value_of(data, self.path), self.path)
