from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ama.adapters.config.file_format import FileFormat
from ama.adapters.config.json_file import edited, value_of
from ama.adapters.files import bytes_or_none, file_lock, make_private_folder, write_atomically
from ama.application.ports.config_editor import ConfigEdit
from ama.domain.value import value

_NEW = b'{\n  "version": 1\n}\n'


@value
class OwnFile:
    """A small JSON file that ama writes and users may edit. A missing one is empty."""

    path: Path
    format: FileFormat

    def read(self) -> dict[str, Any]:
        return self._checked(bytes_or_none(self.path) or _NEW)

    def update(self, plan: Callable[[dict[str, Any]], Sequence[ConfigEdit]]) -> None:
        make_private_folder(self.path.parent)
        with file_lock(self.path):
            data = bytes_or_none(self.path) or _NEW
            write_atomically(self.path, edited(data, plan(self._checked(data)), self.path))

    def _checked(self, data: bytes) -> dict[str, Any]:
        return self.format.check(value_of(data, self.path), self.path)
