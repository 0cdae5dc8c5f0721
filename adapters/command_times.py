"""When commands ran in the sandbox, which tells later whether one may have written a file.

No mount can keep a command from making an AGENTS.md in a new folder, and clones and archives must
be able to. So the file stays, and is only not taken as instructions. Its change time gives it
away: no program can set that, and noting two times costs less than searching the folder.

Each session has a file of JSON lines, which outlasts it only if a command wrote such a file.
"""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Iterable, Iterator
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

    def __init__(self, cwd: str, records_dir: Path) -> None:
        self._cwd = cwd
        self._records_dir = records_dir
        self._file = records_of(cwd, records_dir) / f"{os.urandom(8).hex()}.jsonl"
        self._guarded: set[str] = set()
        self._commands = 0

    def start(self, guarded: Iterable[str]) -> None:
        """A command begins, which cannot change what is `guarded`. Raises OSError."""
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        safe = self._guarded.intersection(guarded) if self._commands else set(guarded)
        inside = (os.path.relpath(path, self._cwd) for path in safe if is_within(path, self._cwd))
        changed = None if safe == self._guarded else sorted(inside)
        _append(self._file, "start", self._beat(), changed)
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
            if not self._commands:
                with suppress(OSError):
                    _append(self._file, "end", self._beat())

    def close(self, agent_files: Iterable[str]) -> None:
        """Forget the times, unless they give one of these away."""
        with suppress(OSError):
            paths = (Path(each, name) for each in agent_files for name in ("", "CLAUDE.md"))
            files = (path for path in paths if path.is_file())
            blamed = (record for file in files for record in _blamed(file, self._records_dir))
            if not self._commands and self._file not in blamed:
                self._file.unlink()
                self._file.parent.rmdir()

    async def _keep_beating(self) -> None:
        """If ama is killed, the last beat stands for the command's end."""
        while True:
            await asyncio.sleep(_BEAT_S)
            with suppress(OSError):
                self._beat()

    def _beat(self) -> int:
        """The time by the clock that stamps files, which lags behind the system's."""
        self._file.touch()
        return self._file.stat().st_ctime_ns


def is_commands_work(path: Path, records_dir: Path) -> bool:
    """Whether the file, or a link on the way to it, last changed while a command could do that."""
    with suppress(OSError):
        return any(_blamed(path, records_dir))
    return False


def clear_of_blame(path: Path, records_dir: Path) -> None:
    """The file as it is now is no command's work, whichever session is running one."""
    with suppress(OSError):
        for record, name, changed_ns in _covering(path.resolve(), records_dir):
            _append(record, "keep", changed_ns, name)


def _blamed(path: Path, records_dir: Path) -> Iterator[Path]:
    links = (
        each.parent.resolve() / each.name for each in (path, *path.parents) if each.is_symlink()
    )
    for each in (path.resolve(), *links):
        yield from (record for record, _, _ in _covering(each, records_dir))


def _covering(path: Path, records_dir: Path) -> Iterator[tuple[Path, str, int]]:
    """The records that hold the path's last change, each with its name there and that time."""
    changed_ns = path.lstat().st_ctime_ns
    for folder in path.parents:
        name = str(path.relative_to(folder))
        for record in records_of(folder, records_dir).glob("*.jsonl"):
            with suppress(FileNotFoundError):  # Its session has just ended.
                if _covers(record, name, changed_ns):
                    yield record, name, changed_ns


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
                case ["start", *_] if not is_running:
                    return False
                case ["end", at_ns] if at_ns < changed_ns:
                    is_running = False
                case ["keep", at_ns, kept] if (at_ns, kept) == (changed_ns, name):
                    return False
    return is_running and not any(is_within(name, each) for each in guarded)


def _append(file: Path, *entry: object) -> None:
    with file.open("a") as opened:
        opened.write(json.dumps(entry) + "\n")
