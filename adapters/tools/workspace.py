"""What the tools of one session share."""

import asyncio
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ama.adapters.files import make_private_folder
from ama.application.ports.tools import ImageLoader, JobState, ToolContext
from ama.domain.errors import ToolError, UsageError
from ama.domain.globs import is_within, with_home
from ama.domain.notice import Notice
from ama.domain.permissions.guarded_paths import AGENT_FILES
from ama.domain.phrase import phrase
from ama.domain.secrets import MASK, Secrets
from ama.domain.settings import ToolSettings
from ama.domain.units import MB
from ama.domain.value import component

if TYPE_CHECKING:
    from ama.adapters.shell.sandbox.session import SystemSandbox
    from ama.adapters.tools.command import Command

MAX_LINES = 2000
MAX_SCRIPT_CHARS = 10 * MB
"""The most text in one result for a script, where it costs no tokens."""
END = sys.maxsize
"""Stands for the line after a file's last."""
ALL_LINES = range(1, END)
_MAX_CHARS = 50 * 1024
_NOTE_CHARS = 500


@component
class OutputFiles:
    """A session's folder for backups and for long output."""

    folder: Path
    is_saved: bool
    """Whether the session is saved. If not, `close` removes the files that were made for it."""
    _created: list[Path] = field(default_factory=list)

    def create(self, suffix: str) -> Path:
        """A new, empty file that only the user can read."""
        path = self._new_path("", suffix)
        path.touch(mode=0o600, exist_ok=False)
        self._created.append(path)
        return path

    def create_kept_folder(self, prefix: str) -> Path:
        """A new, private folder that `close` never removes."""
        path = self._new_path(prefix, "")
        path.mkdir(mode=0o700)
        return path

    def close(self) -> None:
        # One by one: a saved session that was opened without saving has its own files here.
        if self._created and not self.is_saved:
            with suppress(OSError):
                for path in self._created:
                    path.unlink(missing_ok=True)
                self.folder.rmdir()

    def _new_path(self, prefix: str, suffix: str) -> Path:
        for folder in (self.folder.parent.parent, self.folder.parent, self.folder):
            make_private_folder(folder)
        return self.folder / f"{prefix}{os.urandom(6).hex()}{suffix}"


class JobTable:
    """A session's background jobs, numbered from 1."""

    def __init__(self) -> None:
        self.by_id: dict[int, Command] = {}
        self.on_end: Callable[[JobState], None] = lambda job: None
        self.notify: Callable[[Notice], None] = lambda notice: None
        self._watchers: list[Callable[[], None]] = []

    def add(self, command: "Command") -> int:
        job_id = len(self.by_id) + 1
        self.by_id[job_id] = command
        command.on_end = lambda: self.on_end(command.state(job_id))
        return job_id

    def states(self) -> tuple[JobState, ...]:
        return tuple(job.state(job_id) for job_id, job in self.by_id.items())

    def take_ended(self) -> Sequence[JobState]:
        untold = {n: job for n, job in self.by_id.items() if job.ended and not job.is_end_told}
        for job in untold.values():
            job.is_end_told = True
        return [job.state(job_id) for job_id, job in untold.items()]

    @contextmanager
    def watching(self, release: Callable[[], None]) -> Iterator[None]:
        """Mark a wait for a command, which `move_to_background` ends by calling `release`."""
        self._watchers.append(release)
        try:
            yield
        finally:
            self._watchers.remove(release)

    def move_to_background(self) -> bool:
        for release in self._watchers:
            release()
        return bool(self._watchers)

    async def stop(self, job_id: int) -> JobState:
        if job_id not in self.by_id:
            raise UsageError(
                phrase("There is no job {job_id}. List the jobs first.", job_id=job_id),
                code="no_such_job",
            )
        await self.by_id[job_id].stop()
        return self.by_id[job_id].state(job_id)

    async def stop_all(self) -> None:
        await asyncio.gather(*(job.stop() for job in self.by_id.values()))


@component
class LazySandbox:
    """Makes the session's sandbox on first use, so that the other modes load none of it."""

    _make: Callable[[], "SystemSandbox"]
    _made: "SystemSandbox | None" = None

    def __call__(self) -> "SystemSandbox":
        self._made = self._made or self._make()
        return self._made

    def keep(self, path: str) -> None:
        # Another session's job must not get the blame for instructions that the user approved.
        if self._made or os.path.basename(path) in AGENT_FILES:
            self().keep(path)

    def close(self) -> None:
        if self._made:
            self._made.close()


@dataclass(eq=False, repr=False, kw_only=True)
class Workspace:
    """The working folder and settings of the tools, and which files the model has read."""

    cwd: str
    home: str
    outputs: OutputFiles
    environ: Mapping[str, str]
    settings: ToolSettings
    secrets: Secrets
    images: Callable[[], ImageLoader]
    sandbox: LazySandbox
    jobs: JobTable = field(default_factory=JobTable)
    _seen: dict[str, tuple[int, int]] = field(init=False, default_factory=dict)
    _in_view: dict[str, set[range]] = field(init=False, default_factory=dict)
    """The lines of each file that the model has in its context."""

    def __post_init__(self) -> None:
        self.cwd = os.path.realpath(self.cwd)

    @property
    def max_chars(self) -> int:
        """The most text in one result. It leaves room for notes, so that nothing is cut later."""
        return min(_MAX_CHARS, _less_notes(self.settings.result_chars))

    @property
    def max_read_chars(self) -> int:
        return _less_notes(self.settings.read_chars)

    def room(self, context: ToolContext, asked: int, usual: int) -> tuple[int, int]:
        """The most lines and characters in a search's result. `asked` is 0 without a limit."""
        if context.for_model:
            return asked or usual, self.max_chars
        return asked or END, MAX_SCRIPT_CHARS

    def resolve(self, path: str) -> str:
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        return os.path.realpath(os.path.join(self.cwd, with_home(path, self.home)))

    def shown(self, path: str) -> str:
        if not is_within(path, self.cwd):
            return path
        return path[len(self.cwd) :].lstrip(os.sep).replace(os.sep, "/") or "."

    def note_seen(self, path: str, status: os.stat_result, lines: range) -> None:
        version = (status.st_mtime_ns, status.st_size)
        if self._seen.get(path) != version:
            self._seen[path], self._in_view[path] = version, set()
        self._in_view[path].add(lines)

    def forget_lines(self, path: str, first: int) -> None:
        """The lines from `first` on are not in the model's context."""
        pages = self._in_view.get(path, ())
        self._in_view[path] = {range(page.start, min(page.stop, first)) for page in pages}

    def first_unseen_line(self, path: str) -> int:
        """END if the model has all of the file in its context."""
        line = 1
        for page in sorted(self._in_view.get(path, ()), key=lambda page: page.start):
            if line in page:
                line = page.stop
        return line

    def has_seen(self, path: str) -> bool:
        """Whether the file was read, and has not changed since."""
        status = os.stat(path)
        return self._seen.get(path) == (status.st_mtime_ns, status.st_size)

    def require_seen(self, path: str) -> None:
        if path not in self._seen:
            raise ToolError(f"Read {self.shown(path)} before changing it.")
        if not self.has_seen(path):
            raise ToolError(f"{self.shown(path)} has changed since you read it. Read it again.")


def _less_notes(chars: int) -> int:
    return max(chars - _NOTE_CHARS, _NOTE_CHARS)


def refuse_mask(text: str) -> None:
    if MASK in text:
        raise ToolError(
            f"{MASK} stands for a secret that you cannot see; writing it would destroy the real "
            "value. Use edit on the text around it."
        )
