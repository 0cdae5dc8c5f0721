"""Changing the user's config.json."""

import stat
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ama.adapters.config.initialize import MINIMAL_CONFIG
from ama.adapters.config.json_file import edited, value_of
from ama.adapters.config.schema import CONFIG
from ama.adapters.files import bytes_or_none, file_lock, make_private_folder, write_atomically
from ama.application.ports.config_editor import ConfigEdit

Plan = Callable[[Mapping[str, Any]], Sequence[ConfigEdit]]


def as_written(data: bytes | None, source: object) -> dict[str, Any]:
    if data is None:
        return {}
    value: dict[str, Any] = value_of(data, source)
    CONFIG.check(value, source)
    return value


def after_plan(data: bytes | None, plan: Plan, source: object) -> bytes | None:
    """The file's next content, or None if it needs no change."""
    current = data or MINIMAL_CONFIG
    result = edited(current, plan(as_written(data, source)), source)
    if result == current:
        return None
    as_written(result, f"The change to {source} was not saved")
    return result


class FileConfigEditor:
    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> Mapping[str, Any]:
        return as_written(bytes_or_none(self._path), self._path)

    def update(self, plan: Plan) -> None:
        path = self._path
        make_private_folder(path.parent)
        with file_lock(path):
            before = bytes_or_none(path)
            after = after_plan(before, plan, path)
            if after is None:
                return
            if before is not None:
                # It may hold keys, so the backup is as private as the original.
                mode = stat.S_IMODE(path.stat().st_mode)
                write_atomically(path.with_name(f"{path.name}.bak"), before, mode=mode)
            write_atomically(path, after)
