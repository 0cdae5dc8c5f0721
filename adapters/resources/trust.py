from pathlib import Path
from typing import Any

from ama.adapters.config.file_format import FileFormat
from ama.adapters.config.json_file import OwnFile
from ama.adapters.config.shapes import ANYTHING, FLAG, NAME, VERSION, array, key, record
from ama.adapters.config.splice import JsonEdit
from ama.adapters.sessions.codec import iso_time

_ENTRY = record(
    path=key(NAME, "A folder, with all below it.", required=True),
    trusted=key(FLAG, "Whether its hooks, skills and prompts may load.", required=True),
    at=key(ANYTHING, "When it was decided."),
)
_TRUST = FileFormat(record(version=VERSION, entries=key(array(_ENTRY), "The decisions.")))


class FileTrustStore:
    """The folders that the user has trusted or refused, in trust.json."""

    def __init__(self, path: Path) -> None:
        self._file = OwnFile(path, _TRUST)

    def decision(self, folder: str) -> bool | None:
        entries = self._file.read().get("entries", ())
        # A relative path would name whichever folder ama happens to run in.
        saved: dict[Path, bool] = {
            path.resolve(): entry["trusted"]
            for entry in entries
            if (path := Path(entry["path"]).expanduser()).is_absolute()
        }
        here = Path(folder).resolve()
        return next((saved[each] for each in (here, *here.parents) if each in saved), None)

    def save(self, folder: str, trusted: bool, at_ms: int) -> None:
        entry = {"path": folder, "trusted": trusted, "at": iso_time(at_ms)}

        def plan(saved: dict[str, Any]) -> list[JsonEdit]:
            paths = [each["path"] for each in saved.get("entries", ())]
            if folder in paths:
                return [JsonEdit("set", ("entries", paths.index(folder)), entry)]
            return [JsonEdit("extend", ("entries",), [entry])]

        self._file.update(plan)
