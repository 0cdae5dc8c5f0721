"""The trash folder, which keeps pruned sessions for a while."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ama.adapters.sessions import layout
from ama.adapters.sessions.log import session_lock
from ama.domain.config import OUTPUTS

_TRASHED = rf"(?P<at_ms>\d+)__.*?__{layout.FILE_NAME}"


class FileSessionTrash:
    """Moves sessions to the trash folder, and deletes them and their outputs later."""

    def __init__(self, root: Path, data_dir: Path) -> None:
        self._root = root
        self._trash = root / layout.TRASH
        self._clipboard = data_dir / "clipboard"

    def put(self, path: str, at_ms: int) -> None:
        file = Path(path)
        room = layout.MAX_NAME_BYTES - len(os.fsencode(f"{at_ms}____{file.name}"))
        name = f"{at_ms}__{layout.fitted(file.parent.name, room)}__{file.name}"
        self._trash.mkdir(mode=0o700, exist_ok=True)
        with session_lock(path):
            file.rename(self._trash / name)

    def purge(self, before_ms: int) -> int:
        named = (re.fullmatch(_TRASHED, name) for name in layout.names_in(self._trash))
        trashed = [match for match in named if match]
        due = [match for match in trashed if int(match["at_ms"]) < before_ms]
        # `--session-id` lets sessions of different folders share an id, and so their outputs.
        needed = {layout.id_of(path) for path in layout.session_paths(self._root)}
        needed |= {match["id"] for match in trashed if int(match["at_ms"]) >= before_ms}
        for match in due:
            if match["id"] not in needed and layout.is_safe_id(match["id"]):
                shutil.rmtree(self._root / OUTPUTS / match["id"], ignore_errors=True)
            (self._trash / match.string).unlink(missing_ok=True)
        return len(due)

    def purge_pasted_images(self, before_ms: int) -> int:
        purged = 0
        for file in (self._clipboard / name for name in layout.names_in(self._clipboard)):
            with suppress(FileNotFoundError):
                if file.is_file() and file.lstat().st_mtime * 1000 < before_ms:
                    file.unlink()
                    purged += 1
        return purged
