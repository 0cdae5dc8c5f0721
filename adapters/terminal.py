"""The terminal's files: prompt history, key bindings, and the project's paths for completion."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic_core import SchemaValidator
from pydantic_core import core_schema as schema

from ama.adapters.config import jsonc
from ama.adapters.files import make_private_folder
from ama.adapters.tools.search import Query, search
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


_NOT_ACTIONS = ("$schema", "version")


def read_keybindings(path: Path) -> Mapping[str, Sequence[str]]:
    try:
        return jsonc.load(path, _validate)
    except FileNotFoundError:
        return {}


def _validate(value: Any) -> Mapping[str, Sequence[str]]:
    if isinstance(value, dict):
        value = {action: keys for action, keys in value.items() if action not in _NOT_ACTIONS}
    keys = schema.no_info_before_validator_function(
        lambda given: [given] if isinstance(given, str) else given,
        schema.list_schema(schema.str_schema()),
    )
    validator = SchemaValidator(schema.dict_schema(schema.str_schema(), keys))
    bindings: Mapping[str, Sequence[str]] = validator.validate_python(value)
    return bindings


MAX_FILES = 50_000


async def list_project_files(cwd: str, environ: Mapping[str, str]) -> Sequence[str]:
    cwd = os.path.realpath(cwd)
    root_chars = len(os.path.join(cwd, ""))
    paths: list[str] = []

    def add(record: bytes) -> bool:
        paths.append(os.fsdecode(record)[root_chars:].replace(os.sep, "/"))
        return len(paths) >= MAX_FILES

    await search(Query(cwd), add, cwd, environ)
    return paths
