"""The user's saved answers: which folders are trusted, and which rules are always allowed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ama.adapters.config.file_format import FileFormat
from ama.adapters.config.json_file import OwnFile
from ama.adapters.config.shapes import ANYTHING, FLAG, NAME, VERSION, array, key, record
from ama.adapters.config.splice import JsonEdit
from ama.adapters.sessions.codec import iso_time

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


_ENTRY = record(
    path=key(NAME, "A folder, with all below it.", required=True),
    trusted=key(FLAG, "Whether its hooks, skills and prompts may load.", required=True),
    mcp=key(FLAG, "Whether the answer covers the servers in .mcp.json too."),
    at=key(ANYTHING, "When it was decided."),
)
_TRUST = FileFormat(record(version=VERSION, entries=key(array(_ENTRY), "The decisions.")))


class FileTrustStore:
    """The folders that the user has trusted or refused, in trust.json."""

    def __init__(self, path: Path) -> None:
        self._file = OwnFile(path, _TRUST)

    def decision(self, folder: str, *, for_mcp: bool = False) -> bool | None:
        entries = self._file.read().get("entries", ())
        # A relative path would name whichever folder ama happens to run in.
        saved: dict[Path, bool] = {
            path.resolve(): entry["trusted"]
            for entry in entries
            if (path := Path(entry["path"]).expanduser()).is_absolute()
            and (not for_mcp or entry.get("mcp") or not entry["trusted"])
        }
        here = Path(folder).resolve()
        return next((saved[each] for each in (here, *here.parents) if each in saved), None)

    def save(self, folder: str, trusted: bool, at_ms: int, *, with_mcp: bool) -> None:
        entry = {"path": folder, "trusted": trusted, "at": iso_time(at_ms)}
        if with_mcp:
            entry["mcp"] = True

        def plan(saved: dict[str, Any]) -> list[JsonEdit]:
            paths = [each["path"] for each in saved.get("entries", ())]
            if folder in paths:
                return [JsonEdit("set", ("entries", paths.index(folder)), entry)]
            return [JsonEdit("extend", ("entries",), [entry])]

        self._file.update(plan)
