"""Finds the paths in a working folder that a command must not change or read."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from ama.adapters.files import change_stamp
from ama.adapters.shell.sandbox.git import (
    NO_STAND_IN,
    Git,
    GitConfig,
    controls_in,
    git_folder,
    has_content,
    history_folder,
    top_of,
    worktree_entries,
)
from ama.domain.globs import is_within
from ama.domain.permissions.guarded_paths import AGENT_FILES, secret_marker
from ama.domain.value import value

# Large, and full of harmless files with a secret's name, such as certifi's cacert.pem.
_NOT_SEARCHED = frozenset({".git", "node_modules", "site-packages", "__pycache__"})
# An empty folder with a hidden name is in nobody's way. The other names are repaired afterwards.
_RESERVED = tuple(name for name in AGENT_FILES if name.startswith("."))
_SETTLED_NS = 2_000_000_000  # The coarsest clock that a file system keeps.
_PATHS_PER_CALL = 500


@value
class Findings:
    """What needs guarding now. The paths may lead through links."""

    protected: list[str]
    reserved: dict[str, bytes | None]
    """Protected even if missing, with the content of a placeholder; None is a folder."""
    secrets: list[str]
    excludes_file: str | None
    """The user's own list of files for git to ignore."""
    hooks: dict[str, str]
    """The top of each repository, with its folder of hooks."""


@value
class _Listing:
    changed_ns: int | None
    """None if the folder changed so recently that another change might not show."""
    folders: list[str]
    controls: list[str]
    secrets: list[str]
    locked: list[str]
    """The folder itself, if it cannot be searched. Protecting it keeps `chmod` from opening it."""


class Survey:
    """Looks again before each command, but reads only the folders that have changed."""

    def __init__(self, cwd: str, home: str, git: Git) -> None:
        self._cwd = cwd
        self._home = home
        self._git = git
        self._tracked_in: dict[str, set[str]] = {}
        self._listings: dict[str, _Listing] = {}
        self._is_in_git: dict[tuple[str, int | None], bool] = {}
        """By a file's path and the time of its last change."""
        self._configs: dict[str, tuple[int, GitConfig]] = {}
        self._git_controls: dict[str, dict[str, bytes | None]] = {}
        top = top_of(cwd)
        self._top = top or cwd
        self.history = history_folder(top) if top else None
        """The git folder that commits write to. It may lie outside the working folder."""
        self._around = {str(each) for each in Path(cwd).parents if each.is_relative_to(self._top)}
        """Where else the project keeps a `.env`: further up, and in the main worktree."""
        checkouts = {self._top}
        if self.history and (main := Path(self.history)).name == ".git":
            self._around |= {str(main.parent)} - {cwd}
            checkouts.add(str(main.parent))
        # The rest of the project is searched only once, as it can be far larger. A repository of
        # the whole home is no project.
        rest = [root for root in checkouts if root != cwd and not is_within(home, root)]
        others = [each for root in rest for each in _walk(root, {})]
        linked = map(os.path.dirname, worktree_entries(self.history) if self.history else ())
        others += (_list(folder, 0) for folder in linked)
        self._secrets_elsewhere = {
            path for each in others for path in each.secrets if not is_within(path, cwd)
        }
        # Below the top, what commands make later stays theirs: they can remove their own
        # worktrees and scratch repositories.
        self._controls = [path for each in _walk(cwd, self._listings) for path in each.controls]

    def __call__(self) -> Findings:
        at_top = (os.path.join(self._cwd, name) for name in (*AGENT_FILES, ".git"))
        controls = list(filter(os.path.exists, dict.fromkeys((*self._controls, *at_top))))
        entries = [path for path in controls if os.path.basename(path) == ".git"]
        git_folders = list(filter(os.path.isdir, entries))
        reserved: dict[str, bytes | None] = {os.path.join(self._cwd, n): None for n in _RESERVED}
        for entry in {*entries, os.path.join(self._top, ".git")}:
            if not self._git_controls.get(entry):
                self._git_controls[entry] = dict(controls_in(git_folder(entry)))
            reserved |= self._git_controls[entry]
        configs = {top: self._config(top) for top in {self._top, *map(os.path.dirname, entries)}}
        for config in configs.values():
            reserved = dict.fromkeys(config.files, b"") | reserved | dict.fromkeys(config.hooks)
        for path in list(reserved):  # Where its folder is missing too, that is what to reserve.
            while not os.path.lexists(parent := os.path.dirname(path)):
                reserved.pop(path, None)
                path, reserved[parent] = parent, None
        listings = list(_walk(self._cwd, self._listings))
        protected = [path for path, content in reserved.items() if content == NO_STAND_IN]
        reserved = {path: content for path, content in reserved.items() if content != NO_STAND_IN}
        protected += [path for path in controls if path not in git_folders]
        protected += [path for each in listings for path in each.locked]
        listings += (_list(folder, 0) for folder in self._around if os.path.isdir(folder))
        named = {path for each in listings for path in each.secrets}
        secrets = self._not_in_git(sorted(named | self._secrets_elsewhere))
        hooks = {top: config.hooks_folder for top, config in configs.items()}
        return Findings(protected, reserved, secrets, configs[self._top].excludes_file, hooks)

    def protect(self, path: str) -> None:
        """From now on, if it is an agent's file."""
        if os.path.basename(path) in AGENT_FILES and is_within(path, self._cwd):
            self._controls.append(path)

    def agent_files(self) -> Iterator[str]:
        """All that are there now, also those that commands made."""
        for listing in _walk(self._cwd, self._listings):
            yield from (path for path in listing.controls if os.path.basename(path) != ".git")

    def tracked_in(self, folder: str) -> set[str]:
        """The project's tracked files below `folder`, when it was first asked about."""
        if folder not in self._tracked_in:
            is_ours = is_within(folder, self._top) and not is_within(self._home, self._top)
            top = top_of(os.path.dirname(folder)) if is_ours else None
            self._tracked_in[folder] = set(self._git.tracked(top, [folder]) if top else ())
        return self._tracked_in[folder]

    def _not_in_git(self, found: list[str]) -> list[str]:
        """Those that are untracked or changed. A command could get the others from git anyway."""
        versions = {path: (path, change_stamp(path)) for path in found}
        new = [path for path in found if versions[path] not in self._is_in_git]
        for top, group in groupby(new, lambda path: top_of(os.path.dirname(path))):
            paths = list(group)
            for at in range(0, len(paths), _PATHS_PER_CALL):
                batch = paths[at : at + _PATHS_PER_CALL]
                tracked = self._git.tracked(top, batch) if top else {}
                for path in batch:
                    is_in_git = path in tracked and has_content(path, tracked[path])
                    self._is_in_git[versions[path]] = is_in_git
        return [path for path in found if not self._is_in_git[versions[path]]]

    def _config(self, top: str) -> GitConfig:
        folder = self.history if top == self._top and self.history else os.path.join(top, ".git")
        changed_ns = 0
        with suppress(OSError):
            changed_ns = os.stat(os.path.join(folder, "config")).st_mtime_ns
        if top not in self._configs or self._configs[top][0] != changed_ns:
            self._configs[top] = (changed_ns, self._git.config(top))
        return self._configs[top][1]


def _walk(root: str, listings: dict[str, _Listing]) -> Iterator[_Listing]:
    """Reuses the `listings` that still hold, and brings them up to date."""
    earlier = listings.copy()
    listings.clear()
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        listing = earlier.get(folder)
        try:
            changed_ns = os.stat(folder).st_ctime_ns
            if listing is None or listing.changed_ns != changed_ns:
                listing = _list(folder, changed_ns)
        except (FileNotFoundError, NotADirectoryError):
            continue
        listings[folder] = listing
        waiting += listing.folders
        yield listing


def _list(folder: str, changed_ns: int) -> _Listing:
    is_settled = time.time_ns() - changed_ns > _SETTLED_NS
    listing = _Listing(changed_ns if is_settled else None, [], [], [], [])
    if not os.access(folder, os.R_OK | os.X_OK):
        listing.locked.append(folder)
        return listing
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == ".git" or entry.name in AGENT_FILES:
                listing.controls.append(entry.path)
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _NOT_SEARCHED:
                    listing.folders.append(entry.path)
            elif entry.is_file(follow_symlinks=False) and secret_marker(entry.path):
                listing.secrets.append(entry.path)
            # Other links with a secret's name tend to lead to the system's public certificates.
            elif entry.is_symlink() and secret_marker(entry.path) == ".env":
                target = os.path.realpath(entry.path)
                if os.path.isfile(target) and os.path.dirname(target) != folder:
                    listing.secrets.append(target)
    return listing
