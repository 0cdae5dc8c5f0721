"""The sandbox of one session: proved once, and laid out afresh for each command."""

import asyncio
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ama.adapters.command_times import CommandTimes, clear_of_blame, records_of
from ama.adapters.shell.process import if_ama_dies
from ama.adapters.shell.sandbox import environment, failures, placeholders, repair
from ama.adapters.shell.sandbox.commit_guard import CommitGuard, left_in
from ama.adapters.shell.sandbox.git import Git, exclude_patterns, top_of, worktree_entries
from ama.adapters.shell.sandbox.launch import Launch
from ama.adapters.shell.sandbox.layout import (
    Backend,
    Layout,
    SandboxUnavailable,
    find_program,
    is_under,
)
from ama.adapters.shell.sandbox.placeholders import is_placeholder, placeholder, record
from ama.adapters.shell.sandbox.proof import prove
from ama.adapters.shell.sandbox.repair import Repaired, Repairs
from ama.adapters.shell.sandbox.survey import Findings, Survey
from ama.domain.errors import ToolError
from ama.domain.globs import is_within, with_home
from ama.domain.notice import Notice
from ama.domain.permissions.guarded_paths import AGENT_FILES, SECRETS_IN_FOLDERS, secret_marker
from ama.domain.secrets import Secrets
from ama.domain.settings import SandboxSettings

_FAILURES = (OSError, subprocess.TimeoutExpired)
_REPLACED = ("/tmp/", "/dev/", "/run/")  # Some systems mount external disks in /run/media.


@dataclass(eq=False, repr=False, kw_only=True)
class SystemSandbox:
    """Confines commands with bubblewrap or `sandbox-exec`. It starts nothing before first use."""

    cwd: str
    home: str
    environ: Mapping[str, str]
    settings: SandboxSettings
    secrets: Secrets
    config_dir: Path
    records_dir: Path
    """For what later sessions must know of the commands."""
    private: Sequence[Path]
    """ama's other files and folders, which are hidden too."""
    shared: Sequence[Path]
    """What commands may still read inside those."""
    _backend: Backend | Notice | None = field(init=False, default=None)
    _survey: Survey | None = field(init=False, default=None)
    _repairs: Repairs = field(init=False)
    _records: tuple[CommandTimes, CommitGuard] | None = field(init=False, default=None)
    _reserved: set[str] = field(init=False, default_factory=set)
    _surveying: threading.Lock = field(init=False, default_factory=threading.Lock)
    _resources: ExitStack = field(init=False, default_factory=ExitStack)

    def __post_init__(self) -> None:
        self.cwd, self.home = os.path.realpath(self.cwd), os.path.realpath(self.home)
        extra = (os.path.realpath(with_home(path, self.home)) for path in self.settings.writable)
        self._writable = [self.cwd, *filter(os.path.isdir, extra)]

    def fault(self) -> Notice | None:
        backend = self._proved()
        return backend if isinstance(backend, Notice) else None

    def protects(self, path: str) -> bool:
        found = self._findings()
        return is_under(path, map(os.path.realpath, (*found.protected, *found.reserved)))

    @asynccontextmanager
    async def confine(
        self, argv: Sequence[str], cwd: str, environ: Mapping[str, str]
    ) -> AsyncIterator[Launch]:
        """Stay in the block until the command has ended. Raises ToolError if it cannot start."""
        with ExitStack() as guards:
            try:
                if isinstance(backend := self._proved(), Notice):
                    raise SandboxUnavailable(backend)
                found = await asyncio.to_thread(self._findings)
                times, commits = self._open_records()
                layout = self._layout(found, guards)
                variables = self._variables(environ, backend.variables(layout), layout, found)
                variables |= commits.variables(variables, found.hooks)
                wrapped = backend.wrap(argv, cwd, layout)
                unmounted = self._unmounted(found)
                guards.enter_context(self._repairs.watching(unmounted))
                times.start((*layout.read_only, *unmounted))
            except (SandboxUnavailable, *_FAILURES) as error:
                raise ToolError(f"The sandbox could not start, so nothing ran: {error}") from error
            trace = Path(layout.temp, f".git-trace-{os.urandom(8).hex()}")
            variables["GIT_TRACE2"] = os.path.join(variables["TMPDIR"], trace.name)
            variables["GIT_TRACE2_BRIEF"] = "1"
            async with times.until_end():
                explain, put_right = partial(self._explain, trace), partial(self._repair, commits)
                try:
                    yield Launch(wrapped, variables, explain, put_right)
                finally:
                    with suppress(OSError):
                        commits.note_trace(trace)

    def keep(self, path: str) -> None:
        """A file tool has changed this path, so nothing may take it for a command's work."""
        if self._records:
            self._repairs.keep(path)
        if self._survey:
            self._survey.protect(path)
        clear_of_blame(Path(path), self.records_dir)

    def close(self) -> None:
        self._resources.close()
        if self._records and self._survey:
            with self._surveying:
                self._records[0].close(self._survey.agent_files())
        self._backend = self._records = None

    def _open_records(self) -> tuple[CommandTimes, CommitGuard]:
        if self._records is None:
            times = CommandTimes(self.cwd, self.records_dir)
            record = records_of(top_of(self.cwd) or self.cwd, self.records_dir) / "left-behind.json"
            self._records = times, CommitGuard(self._folder / "git", record)
        return self._records

    def _repair(self, commits: CommitGuard) -> list[Repaired]:
        """If git checked such a file out, the repair looks to it like an edit."""
        if repaired := self._repairs.run():
            with suppress(OSError):
                commits.note(path for path, _ in repaired)
        return repaired

    def _explain(self, trace: Path, output: str) -> str:
        left = left_in(trace)
        with suppress(OSError):
            trace.unlink()
        if left:
            return failures.GIT_LEFT_A_FILE
        return failures.explain_failure(output, network=self.settings.network)

    def _proved(self) -> Backend | Notice:
        if self._backend is None:
            try:
                self._backend = self._start()
            except SandboxUnavailable as error:
                self._backend = error.notice
            except _FAILURES as error:
                self._backend = Notice("sandbox_failed", {"error": str(error)})
        return self._backend

    def _start(self) -> Backend:
        if any(
            is_within(os.path.realpath(each), self.cwd) for each in (self.home, self.config_dir)
        ):
            raise SandboxUnavailable(Notice("sandbox_folder_too_wide", {"folder": self.cwd}))
        backend = self._choose_backend()
        self._resources.callback(backend.close)
        self._folder = Path(tempfile.mkdtemp(prefix="ama-sandbox-")).resolve()
        self._repairs = Repairs(self._folder)
        self._resources.enter_context(if_ama_dies(_cleanup_command(self._folder)))
        self._resources.callback(shutil.rmtree, self._folder, ignore_errors=True)
        for name in ("tmp", "git"):
            (self._folder / name).mkdir()
        prove(backend, self._folder / "proof", self.environ, network=self.settings.network)
        return backend

    def _choose_backend(self) -> Backend:
        platform: str = sys.platform
        if platform == "linux":
            from ama.adapters.shell.sandbox.bubblewrap import Bubblewrap

            return Bubblewrap(self._find, self.environ, network=self.settings.network)
        if platform == "darwin":
            from ama.adapters.shell.sandbox.seatbelt import Seatbelt

            return Seatbelt(network=self.settings.network)
        raise SandboxUnavailable(Notice("sandbox_unsupported"))

    def _find(self, program: str) -> str | None:
        return find_program(program, self.environ, self._writable)

    def _findings(self) -> Findings:
        with self._surveying:
            if self._survey is None:
                git = Git(self._find("git"), self.environ, self.home)
                self._survey = Survey(self.cwd, self.home, git)
                history = self._survey.history
                # A repository of the whole home is not this project's.
                is_outside = history and not is_under(history, self._writable)
                if history and is_outside and history != os.path.join(self.home, ".git"):
                    self._writable.append(history)
            return self._survey()

    def _layout(self, found: Findings, guards: ExitStack) -> Layout:
        private = {os.path.realpath(each) for each in (self.config_dir, *self.private)}
        closed = {*private, *map(os.path.realpath, self._secrets_at_home()), *found.secrets}
        hidden = [path for path in closed if not is_under(os.path.dirname(path), closed)]

        def is_exposed(path: str) -> bool:
            # Through a link, a protected name may lead to anything, also to what is hidden.
            return is_under(path, self._writable) and not is_under(path, hidden)

        resolved = ((os.path.realpath(path), content) for path, content in found.reserved.items())
        reserved = {path: content for path, content in resolved if is_exposed(path)}
        if is_under(config_dir := os.path.realpath(self.config_dir), self._writable):
            reserved[config_dir] = None
        self._reserved.update(reserved)
        record(self._folder, self._reserved)
        for path, content in reserved.items():
            if os.access(os.path.dirname(path), os.W_OK) or _is_ours(os.path.dirname(path)):
                guards.enter_context(placeholder(path, content))
        protected = filter(is_exposed, map(os.path.realpath, found.protected))
        shared = [os.path.realpath(each) for each in (*self.shared, self._folder / "git")]
        read_only = [*protected, *reserved, *shared, *self._checkouts_out_of_sight(hidden)]
        # Git would commit these as deleted if their folder were just empty.
        folders = filter(os.path.isdir, hidden)
        tracked = [path for each in folders for path in self._tracked_in(each)]
        hidden += (path for path in tracked if not is_under(path, shared))
        return Layout(str(self._folder / "tmp"), self._writable, read_only, hidden)

    def _tracked_in(self, path: str) -> set[str]:
        return self._survey.tracked_in(path) if self._survey else set()

    def _checkouts_out_of_sight(self, hidden: Sequence[str]) -> Iterator[str]:
        """Those in a folder that the sandbox replaces, which git would take for deleted.

        It would prune the worktrees, and commit the loss of all that is outside the working folder.
        """
        history = self._survey and self._survey.history
        for entry in (top_of(self.cwd) or "", *worktree_entries(history)) if history else ():
            if entry.startswith(_REPLACED) and not is_under(entry, (*self._writable, *hidden)):
                yield entry

    def _unmounted(self, found: Findings) -> list[str]:
        """The protected paths that a mount may not be guarding."""
        links = filter(os.path.islink, found.reserved)
        at_top = (os.path.join(self.cwd, name) for name in AGENT_FILES)
        return [
            path for path in (*found.protected, *links, *at_top) if is_under(path, self._writable)
        ]

    def _secrets_at_home(self) -> Iterator[str]:
        names = [".ssh", ".gnupg", *SECRETS_IN_FOLDERS]
        names += [os.path.join(".config", name) for name in SECRETS_IN_FOLDERS]
        yield from filter(os.path.exists, (os.path.join(self.home, name) for name in names))
        with suppress(OSError), os.scandir(self.home) as entries:
            yield from (
                each.path for each in entries if secret_marker(each.path) and each.is_file()
            )

    def _variables(
        self, given: Mapping[str, str], needed: Mapping[str, str], layout: Layout, found: Findings
    ) -> dict[str, str]:
        environ = {**environment.without_keys(given, self.secrets), **needed}
        environ |= environment.cache_variables(environ, needed["TMPDIR"], layout.writable)
        ignored = (*layout.hidden, *filter(is_placeholder, layout.read_only))
        inside = [path for path in ignored if is_within(path, self.cwd) and os.path.exists(path)]
        inside += (path for path in found.secrets if not is_within(path, self.cwd))
        if inside:
            excludes = self._write_excludes(inside, layout, found.excludes_file)
            environ |= environment.git_setting(environ, "core.excludesFile", excludes)
        return environ

    def _write_excludes(self, inside: Sequence[str], layout: Layout, users_file: str | None) -> str:
        """Have git ignore hidden files and placeholders, or `add -A` and `stash -u` would fail."""
        config_home = self.environ.get("XDG_CONFIG_HOME") or os.path.join(self.home, ".config")
        own = os.path.realpath(users_file or os.path.join(config_home, "git", "ignore"))
        lines = [os.fsencode(line) for line in exclude_patterns(sorted(inside), self.cwd)]
        # The copy is readable, and a repository's config could name a hidden file as the list.
        if os.path.isfile(own) and not is_under(own, layout.hidden):
            lines.insert(0, Path(own).read_bytes())
        draft = self._folder / "excludes"
        draft.write_bytes(b"\n".join(lines) + b"\n")
        return str(draft.replace(self._folder / "git" / "excludes"))


def _cleanup_command(folder: Path) -> str:
    """A shell command that repairs, and then removes the placeholders and the sandbox's folder."""
    programs = (
        shlex.join((sys.executable, "-I", "-S", str(module.__file__), str(folder)))
        for module in (repair, placeholders)
    )
    # The pause lets the commands die first, which are killed at the same moment.
    return "; ".join(("sleep 0.2", *programs))


def _is_ours(folder: str) -> bool:
    """Whether a command could make the folder writable."""
    return (
        sys.platform != "win32" and os.path.isdir(folder) and os.stat(folder).st_uid == os.geteuid()
    )
