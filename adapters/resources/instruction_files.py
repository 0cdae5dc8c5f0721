"""Instruction files on disk: AGENTS.md, else CLAUDE.md with the files that it imports."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from pathlib import Path

from ama.adapters.files import read_user_text
from ama.application.ports.resources import MaySend
from ama.domain.conversation.instructions import Document, imported_paths
from ama.domain.errors import AmaError, UsageError
from ama.domain.globs import with_home
from ama.domain.notice import Notice, Notify
from ama.domain.phrase import phrase
from ama.domain.units import MB
from ama.domain.value import component

NAMES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
"""A folder's instructions are in the first of these that can be used."""
_MAX_BYTES = MB
_MAX_IMPORT_DEPTH = 5


@component
class LocalInstructionFiles:
    """Reads the user's and the project's instructions, and the files that the user names."""

    started_in: str
    """The folder that named files are relative to."""
    cwd: Path
    home: Path
    config_dir: Path
    sandbox_dir: Path
    notify: Notify
    _told: list[Notice] = field(default_factory=list)

    def standing_documents(self, may_send: MaySend) -> Sequence[Document]:
        return self._read_standing(may_send).documents

    def subfolder_documents(self, paths: Sequence[str], may_send: MaySend) -> Sequence[Document]:
        top = Path(os.path.realpath(self.cwd))
        folders: set[Path] = set()
        for path in paths:
            real = Path(os.path.realpath(self.cwd / path))
            while real != top and real.is_relative_to(top):
                if os.path.isdir(real):
                    folders.add(real)
                real = real.parent
        with_files = sorted(each for each in folders if any(map(os.path.lexists, self._in(each))))
        if not with_files:
            return []
        from ama.adapters.command_times import is_commands_work
        from ama.adapters.tools.search_program import is_ignored_folder

        reader = self._read_standing(may_send)
        standing = len(reader.documents)
        # Only here: to start ama in a folder, such as a worktree, is to choose its instructions.
        reader.is_suspect = lambda path: is_commands_work(path, self.sandbox_dir)
        for folder in with_files:
            if not is_ignored_folder(str(folder)):
                reader.add_first(self._in(folder), folder)
        return reader.documents[standing:]

    def document(self, path: str) -> Document:
        try:
            return Document(path, read_user_text(Path(self.started_in, path), _MAX_BYTES))
        except OSError as error:
            raise UsageError(
                phrase(
                    "Cannot read {path}: {reason}. Check the path.",
                    path=path,
                    reason=error.strerror,
                )
            ) from None

    def _read_standing(self, may_send: MaySend) -> "_Reader":
        reader = _Reader(str(self.home), may_send, self._tell)
        reader.add_first((self.config_dir / "AGENTS.md", self.home / ".claude/CLAUDE.md"), None)
        for folder in reversed([*self._upwards()]):
            reader.add_first(self._in(folder), folder)
        return reader

    def _in(self, folder: Path) -> list[Path]:
        # The one in ~/.claude is the user's, whichever project lies below the home folder.
        return [folder / name for name in (NAMES[:2] if folder == self.home else NAMES)]

    def _upwards(self) -> Iterator[Path]:
        """The working folder and those above it, less a repository that holds it as a worktree."""
        replaced = None
        for folder in (self.cwd, *self.cwd.parents):
            if folder != replaced and any(map(os.path.lexists, self._in(folder))):
                yield folder
                replaced = _repository_of_worktree(folder) or replaced

    def _tell(self, notice: Notice) -> None:
        if notice not in self._told:
            self._told.append(notice)
            self.notify(notice)


def _repository_of_worktree(folder: Path) -> Path | None:
    try:
        pointer = read_user_text(folder / ".git", MB) if (folder / ".git").is_file() else ""
    except (OSError, AmaError):
        return None
    found = re.match(r"gitdir: (.+)/\.git/worktrees/", pointer)
    return Path(os.path.normpath(folder / found[1])) if found else None


@component
class _Reader:
    """Collects documents, so that no file and no text is there twice.

    A `folder` is the one whose instructions are being read; it is None for the user's own.
    """

    home: str
    may_send: MaySend
    notify: Notify
    is_suspect: Callable[[Path], bool] = lambda _: False
    documents: list[Document] = field(default_factory=list)
    _seen: set[str] = field(default_factory=set)
    _imported_chars: int = 0

    def add_first(self, candidates: Sequence[Path], folder: Path | None) -> None:
        for path in filter(os.path.lexists, candidates):
            if os.path.realpath(path) in self._seen or self._add(path, folder, ()):
                return

    def _add(self, path: Path, folder: Path | None, importers: tuple[str, ...]) -> bool:
        real = os.path.realpath(path)
        if not (text := self._text(path, folder)).strip():
            return False
        # A worktree's copy of a file that is already there would not be sent anyway.
        is_new = all(text != each.text for each in self.documents)
        # An import is an ordinary file, which formatters, checkouts and `edit` change freely.
        if is_new and not importers and self.is_suspect(path):
            self.notify(Notice("instructions_from_command", {"path": str(path)}))
            return False
        if importers:
            self._imported_chars += len(text)
            if self._imported_chars > _MAX_BYTES:
                self.notify(Notice("imports_too_large", {"path": str(path)}))
                return False
        self._seen.add(real)
        if is_new:
            self.documents.append(Document(str(path), text, is_personal=folder is None))
        if importers or path.name == "CLAUDE.md":
            for name in imported_paths(text):
                self._import(
                    Path(real).parent / with_home(name, self.home), folder, (*importers, real)
                )
        return True

    def _import(self, path: Path, folder: Path | None, importers: tuple[str, ...]) -> None:
        # Most words that start with @ are people or packages.
        if not (os.path.isfile(path) or path.suffix == ".md"):
            return
        path, real = Path(os.path.normpath(path)), os.path.realpath(path)
        if real in importers:
            self.notify(Notice("import_circular", {"path": str(path)}))
        elif real in self._seen:
            return
        elif len(importers) > _MAX_IMPORT_DEPTH:
            self.notify(Notice("import_too_deep", {"path": str(path), "limit": _MAX_IMPORT_DEPTH}))
        else:
            self._add(path, folder, importers)

    def _text(self, path: Path, folder: Path | None) -> str:
        if not os.path.isfile(path):
            self.notify(Notice("instructions_missing", {"path": str(path)}))
        elif not self.may_send(str(path), str(folder) if folder else None):
            self.notify(Notice("instructions_skipped", {"path": str(path)}))
        else:
            try:
                return read_user_text(path, _MAX_BYTES)
            except (OSError, AmaError) as error:
                cause = error.message if isinstance(error, AmaError) else str(error)
                self.notify(Notice("instructions_unreadable", {"path": str(path), "error": cause}))
        return ""
