"""When commands ran in the sandbox, which tells later whether one may have written a file.

No mount can keep a command from making an AGENTS.md in a new folder, and clones and archives must
be able to. So the file stays, and is only not taken as instructions. Its change time gives it
away: no program can set that, and noting two times costs less than searching the folder.

Each session has a file of JSON lines for each folder that its commands can write.
"""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ama.domain.globs import is_within

_BEAT_S = 1
_GRACE_NS = 3 * 10**9


def records_of(folder: str | Path, records_dir: Path) -> Path:
    """Where the sandbox keeps what it knows of a folder, even once that has been renamed."""
    return records_dir / str(os.stat(folder).st_ino)


class CommandTimes:
    """Notes the times of one session's commands."""

    def __init__(self, writable: Sequence[str], records_dir: Path) -> None:
        name = f"{os.urandom(8).hex()}.jsonl"
        self._files = {folder: records_of(folder, records_dir) / name for folder in writable}
        self._guarded: set[str] = set()
        self._commands = 0
        for file in self._files.values():
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.touch()

    def start(self, guarded: Iterable[str]) -> None:
        """A command begins, which cannot change what is `guarded`. Raises OSError."""
        safe = self._guarded.intersection(guarded) if self._commands else set(guarded)
        for folder, file in self._files.items():
            inside = (os.path.relpath(path, folder) for path in safe if is_within(path, folder))
            _append(file, "start", _beat(file), None if safe == self._guarded else sorted(inside))
        self._guarded = safe
        self._commands += 1

    @asynccontextmanager
    async def until_end(self) -> AsyncIterator[None]:
        """Enter it after `start`, and leave it once the command has ended."""
        beating = asyncio.create_task(self._keep_beating())
        try:
            yield
        finally:
            beating.cancel()
            self._commands -= 1
            for file in () if self._commands else self._files.values():
                with suppress(OSError):
                    _append(file, "end", _beat(file))

    def keep(self, path: str) -> None:
        """The file as it is now is no command's work."""
        for folder, file in self._files.items():
            if self._commands and is_within(path, folder):
                with suppress(OSError):
                    _append(file, "keep", os.lstat(path).st_ctime_ns, os.path.relpath(path, folder))

    async def _keep_beating(self) -> None:
        """If ama is killed, the last beat stands for the command's end."""
        while True:
            await asyncio.sleep(_BEAT_S)
            for file in self._files.values():
                with suppress(OSError):
                    _beat(file)


def is_commands_work(path: Path, records_dir: Path) -> bool:
    """Whether the file, or a link on the way to it, last changed while a command could do that."""
    links = (
        each.parent.resolve() / each.name for each in (path, *path.parents) if each.is_symlink()
    )
    for each in (path.resolve(), *links):
        changed_ns = each.lstat().st_ctime_ns
        for folder in each.parents:
            files = records_of(folder, records_dir).glob("*.jsonl")
            if any(_covers(file, str(each.relative_to(folder)), changed_ns) for file in files):
                return True
    return False


def _covers(file: Path, name: str, changed_ns: int) -> bool:
    if changed_ns > file.stat().st_mtime_ns + _GRACE_NS:
        return False
    is_running = False
    guarded: list[str] = []
    for line in file.read_bytes().splitlines():
        with suppress(ValueError):  # A full disk may have cut a line.
            match json.loads(line):
                case ["start", at_ns, paths] if at_ns <= changed_ns:
                    is_running, guarded = True, guarded if paths is None else paths
                case ["end", at_ns] if at_ns < changed_ns:
                    is_running = False
                case ["keep", at_ns, kept] if (at_ns, kept) == (changed_ns, name):
                    return False
    return is_running and not any(is_within(name, each) for each in guarded)


def _beat(file: Path) -> int:
    """The time by the clock that stamps files, which lags behind the system's."""
    file.touch()
    return file.stat().st_ctime_ns


def _append(file: Path, *entry: object) -> None:
    with file.open("a") as opened:
        opened.write(json.dumps(entry) + "\n")
