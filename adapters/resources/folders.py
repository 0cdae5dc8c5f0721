"""Finding skills, prompt templates and hooks in the user's, a host's and the project's folders."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from ama.adapters.files import read_user_text
from ama.application.ports.system import Warn
from ama.domain.config import SHARED_SKILL_FOLDERS
from ama.domain.errors import AmaError
from ama.domain.phrase import phrase
from ama.domain.resources.hooks import Hook
from ama.domain.resources.prompts import Skill, Template
from ama.domain.units import MB
from ama.domain.value import value

T = TypeVar("T")
_SHARED = {"skills": SHARED_SKILL_FOLDERS, "prompts": (".claude/commands",), "hooks.json": ()}
# On Windows and macOS these are one name, so people save any of them.
_SKILL_FILES = ("SKILL.md", "Skill.md", "skill.md")
_NEVER_SEARCHED = (".git", "node_modules")
_MAX_FOLDERS = 5000


def project_folders(cwd: Path) -> list[Path]:
    """The folders from the top of the repository down to `cwd`; outside one, only `cwd`."""
    upwards = [cwd, *cwd.parents]
    top = next((n for n, each in enumerate(upwards) if os.path.exists(f"{each}/.git")), 0)
    return upwards[top::-1]


@value
class ResourceFolders:
    """The folders that skills, prompt templates and hooks are read from."""

    home: Path
    config_dir: Path
    cwd: Path
    skill_dirs: Sequence[Path]
    prompt_dirs: Sequence[Path]
    hooks_files: Sequence[Path]
    hook_timeout_ms: int
    warn: Warn

    def project_has_any(self) -> bool:
        return bool(self._project_places(*_SHARED))

    def skills(self, *, trusted: bool) -> Sequence[Skill]:
        if not (places := self._places("skills", self.skill_dirs, trusted)):
            return []
        from ama.adapters.resources.markdown import parse_skill

        found = (
            self._read(path := f"{folder}{os.sep}{name}", parse_skill, path, real)
            for place in places
            for folder, real, names in self._walk(place, stop_at=_SKILL_FILES)
            if (name := next((each for each in _SKILL_FILES if each in names), None))
        )
        return list(filter(None, found))

    def templates(self, *, trusted: bool) -> Sequence[Template]:
        if not (places := self._places("prompts", self.prompt_dirs, trusted)):
            return []
        from ama.adapters.resources.markdown import parse_template

        paths = (
            (path := Path(folder, name), path.relative_to(place).parts)
            for place in places
            for folder, _, names in self._walk(place)
            for name in names
            if name.endswith(".md")
        )
        found = (
            self._read(str(path), parse_template, str(path), ":".join(parts)[:-3])
            for path, parts in paths
        )
        return list(filter(None, found))

    def hooks(self, *, trusted: bool) -> Sequence[Hook]:
        if not (paths := self._places("hooks.json", self.hooks_files, trusted)):
            return ()
        from ama.adapters.resources.hooks import read_hooks

        return [hook for p in paths for hook in read_hooks(p, self.hook_timeout_ms, self.warn)]

    def _user_places(self, kind: str) -> list[Path]:
        return [*(self.home / name for name in _SHARED[kind]), self.config_dir / kind]

    def _project_places(self, *kinds: str) -> list[Path]:
        """Those that exist. In the home folder, the user's own are not the project's."""
        folders, found = project_folders(self.cwd), []
        for kind in kinds:
            shared = (folder / name for folder in folders for name in _SHARED[kind])
            for path in filter(os.path.exists, (*shared, self.cwd / ".ama" / kind)):
                if os.path.realpath(path) not in map(os.path.realpath, self._user_places(kind)):
                    found.append(path)
        return found

    def _places(self, kind: str, named: Sequence[Path], trusted: bool) -> list[Path]:
        """Each place once, though one may link to another. The last has the highest rank."""
        project = self._project_places(kind) if trusted else []
        places = {}
        for path in (*self._user_places(kind), *named, *project):
            if os.path.exists(path):
                places[os.path.realpath(path)] = path
            elif path in named or os.path.islink(path):
                self.warn(phrase("{path} does not exist, so nothing is loaded from it.", path=path))
        return list(places.values())

    def _walk(self, top: Path, stop_at: Sequence[str] = ()) -> Iterator[tuple[str, str, list[str]]]:
        """Each folder, its real path and its files. It goes no deeper than a `stop_at` file."""
        pending, seen = [(str(top), os.path.realpath(top))], set[str]()
        while pending:
            folder, real = pending.pop()
            if len(seen) >= _MAX_FOLDERS:
                self.warn(
                    phrase(
                        "Skipping the rest of {top}: it has over {limit} folders.",
                        top=top,
                        limit=_MAX_FOLDERS,
                    )
                )
                return
            if real in seen:
                continue
            seen.add(real)
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError as error:
                self.warn(
                    phrase("Skipping {folder}: {reason}.", folder=folder, reason=error.strerror)
                )
                continue
            names = [entry.name for entry in entries]
            yield folder, real, names
            if set(stop_at).isdisjoint(names) or len(seen) == 1:
                pending += reversed(list(self._subfolders(entries, real)))

    def _subfolders(
        self, entries: Sequence[os.DirEntry[str]], parent: str
    ) -> Iterator[tuple[str, str]]:
        for entry in entries:
            if entry.name in _NEVER_SEARCHED or entry.name.endswith(".md"):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield entry.path, os.path.join(parent, entry.name)
            elif entry.is_symlink():
                real = os.path.realpath(entry.path)
                if not os.path.exists(real) or Path(parent).is_relative_to(real):
                    self.warn(
                        phrase("Skipping {path}: its link is broken or circular.", path=entry.path)
                    )
                elif os.path.isdir(real):
                    yield entry.path, real

    def _read(self, path: str, parse: Callable[..., T], *arguments: str) -> T | None:
        try:
            if not os.path.isfile(path):  # Opening a pipe would wait for ever.
                raise ValueError(phrase("it is no regular file, or its link is broken."))
            return parse(*arguments, read_user_text(Path(path), MB))
        except (OSError, AmaError, ValueError) as error:
            cause = error.message if isinstance(error, AmaError) else error
            self.warn(phrase("Skipping {path}: {cause}", path=path, cause=cause))
            return None
