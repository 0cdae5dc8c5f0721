"""Saved approvals. They are kept with the user's files, where no repository can plant one."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ama.adapters.config.json_file import OwnFile


class FileGrants:
    """The allow rules in permissions.json, by project folder."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def rules(self, cwd: str) -> Sequence[str]:
        return _rules_in(self._file().read(), cwd) if self._path.exists() else ()

    def add(self, cwd: str, rules: Sequence[str]) -> None:
        from ama.adapters.config.splice import JsonEdit

        def plan(saved: dict[str, Any]) -> list[JsonEdit]:
            new = [rule for rule in rules if rule not in _rules_in(saved, cwd)]
            return [JsonEdit("extend", ("projects", cwd), new)]

        self._file().update(plan)

    def _file(self) -> "OwnFile":
        from ama.adapters.config.file_format import FileFormat
        from ama.adapters.config.json_file import OwnFile
        from ama.adapters.config.shapes import NAME, VERSION, array, key, record, table

        projects = key(table(NAME, array(NAME)), "Allow rules, by project folder.")
        return OwnFile(self._path, FileFormat(record(version=VERSION, projects=projects)))


def _rules_in(saved: dict[str, Any], cwd: str) -> Sequence[str]:
    return tuple(saved.get("projects", {}).get(cwd, ()))
