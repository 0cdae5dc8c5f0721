"""What was typed, a JSON string to a line, in a private file for each working folder."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from ama.adapters.files import make_private_folder
from ama.domain.secrets import Secrets
from ama.domain.units import MB

MAX_ENTRY_CHARS = 20_000
_READ_BYTES = MB


class FileHistory:
    def __init__(self, folder: Path, cwd: str, secrets: Secrets) -> None:
        self._path = folder / f"{sha256(os.fsencode(cwd)).hexdigest()[:16]}.jsonl"
        self._secrets = secrets

    def recent(self) -> Sequence[str]:
        newest_first: dict[str, None] = {}
        for line in reversed(self._tail().splitlines()):
            # The tail starts anywhere, and a crash may have torn the last line.
            with suppress(ValueError, RecursionError):
                if isinstance(text := json.loads(line), str):
                    newest_first.setdefault(text)
        return list(reversed(newest_first))

    def add(self, text: str) -> None:
        if len(text) > MAX_ENTRY_CHARS:
            return
        make_private_folder(self._path.parent)
        with open(self._path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(f"\n{json.dumps(self._secrets.mask(text))}".encode())

    def _tail(self) -> bytes:
        if not self._path.exists():
            return b""
        with self._path.open("rb") as file:
            file.seek(max(0, self._path.stat().st_size - _READ_BYTES))
            return file.read()
