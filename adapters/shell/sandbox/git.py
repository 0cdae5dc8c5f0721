"""What the sandbox must know of git, so that commits work while hooks and config stay closed."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ama.domain.globs import with_home
from ama.domain.value import value

NO_STAND_IN = b"\0"
"""In place of a placeholder's content: no file at this path would be harmless."""

_TIMEOUT_S = 20
_SHA1_DIGITS = 40
# A command may have written the repository's config, and these calls run outside the sandbox.
_RUN_NOTHING = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}


@value
class GitConfig:
    """The paths that a repository's settings name, and those that the settings come from."""

    files: tuple[str, ...]
    """The config files, included ones too. They need not exist."""
    hooks: tuple[str, ...]
    """Where the hooks are, if the settings move them."""
    hooks_folder: str
    """The one in which git looks."""
    excludes_file: str | None


class Git:
    """Asks git about repositories. Where git is missing or refuses, the answers are empty."""

    def __init__(self, program: str | None, environ: Mapping[str, str], home: str) -> None:
        self._program = program
        self._environ = {**environ, **_RUN_NOTHING}
        self._home = home

    def tracked(self, top: str, files: Sequence[str]) -> dict[str, str]:
        """Those that are in the index, each with the hash of its content there."""
        listed = self._ask(top, "--literal-pathspecs", "ls-files", "-z", "--stage", "--", *files)
        rows = (each.partition("\t") for each in listed)
        return {os.path.join(top, name): about.split()[1] for about, _, name in rows}

    def config(self, top: str) -> GitConfig:
        def place(name: str, base: str = top) -> str:
            return os.path.normpath(os.path.join(base, with_home(name, self._home)))

        fields = self._ask(top, "config", "-z", "--list", "--show-origin")
        files: list[str] = []
        values: dict[str, str] = {}
        for origin, entry in zip(fields[::2], fields[1::2], strict=False):
            key, _, text = entry.partition("\n")
            values[key] = text
            if origin.startswith("file:"):
                files.append(source := place(origin.removeprefix("file:")))
                if re.fullmatch(r"include(if\..*)?\.path", key):
                    files.append(place(text, os.path.dirname(source)))
        hooks, excludes = (values.get(key) for key in ("core.hookspath", "core.excludesfile"))
        moved = tuple(_hook_paths(Path(place(hooks)))) if hooks else ()
        folder = place(hooks) if hooks else str(_common(git_folder(place(".git"))) / "hooks")
        return GitConfig(tuple(dict.fromkeys(files)), moved, folder, excludes and place(excludes))

    def _ask(self, folder: str, *arguments: str) -> list[str]:
        if self._program is None:
            return []
        ran = subprocess.run(
            [self._program, "-c", "core.fsmonitor=false", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd=folder,
            env=self._environ,
            timeout=_TIMEOUT_S,
            check=False,
        )
        return os.fsdecode(ran.stdout).split("\0")[:-1]


def has_content(path: str, git_hash: str) -> bool:
    """Whether the file has this hash, line endings aside. Git might run a filter to tell."""
    kind = "sha1" if len(git_hash) == _SHA1_DIGITS else "sha256"
    content = _bytes(Path(path))
    return any(
        hashlib.new(kind, b"blob %d\0%b" % (len(each), each)).hexdigest() == git_hash
        for each in (content, content.replace(b"\r\n", b"\n"))
    )


def top_of(path: str) -> str | None:
    """The nearest folder, from `path` upwards, that has a `.git`."""
    start = Path(path)
    return next((str(each) for each in (start, *start.parents) if (each / ".git").exists()), None)


def git_folder(entry: str) -> Path:
    """The folder that a `.git` folder, file or link leads to."""
    path = Path(entry)
    if os.path.isfile(path):
        path = path.parent / _text(path).removeprefix("gitdir:").strip()
    return Path(os.path.realpath(path))


def history_folder(top: str) -> str | None:
    """The git folder to which a commit in `top` writes.

    A command could have written a `.git` file or link that leads to someone else's repository, so
    one counts only if that repository points back.
    """
    entry = Path(top, ".git")
    if entry.is_symlink():
        return None
    if entry.is_dir():
        return str(entry)
    folder = git_folder(str(entry))
    if (back := _text(folder / "gitdir").strip()) and (folder / back).resolve() == entry:
        return str(folder.parent.parent) if folder.parent.name == "worktrees" else None
    submodule = re.search(r"^\s*worktree = (.+)$", _text(folder / "config"), re.MULTILINE)
    return str(folder) if submodule and (folder / submodule[1]).resolve() == entry.parent else None


def worktree_entries(folder: str) -> Iterator[str]:
    """The `.git` files of a repository's linked worktrees. Git prunes one whose file is missing."""
    for pointer in Path(folder).glob("worktrees/*/gitdir"):
        entry = os.path.realpath(pointer.parent / _text(pointer).strip())
        if os.path.basename(entry) == ".git" and os.path.isfile(entry):
            yield entry


def controls_in(root: Path) -> Iterator[tuple[str, bytes | None]]:
    """What can make git run a program, in a git folder and those of its worktrees and submodules.

    Each comes with the harmless content that stands in for it if it is missing; None is a folder.
    """
    if not os.path.exists(root / "HEAD"):
        return
    root = _common(root)
    config = _text(root / "config").casefold()
    has_worktree_config = "worktreeconfig" in config
    worktrees = [each.parent for each in root.glob("worktrees/*/commondir")]
    yield from ((path, None) for path in _hook_paths(root / "hooks"))
    yield str(root / "config"), b""
    # This file names the folder from which git reads both. It also turns off two settings.
    moves_work_tree = "bare = true" in config or (root.name == ".git" and "worktree = " in config)
    yield str(root / "commondir"), NO_STAND_IN if moves_work_tree else b".\n"
    for each in worktrees:
        yield str(each / "commondir"), b"../..\n"
    for each in (root, *worktrees) if has_worktree_config else ():
        yield str(each / "config.worktree"), b""
    for parent, children, files in os.walk(root / "modules"):
        if "HEAD" in files:
            children.clear()
            yield from controls_in(Path(parent))


def exclude_patterns(paths: Iterable[str], cwd: str) -> Iterator[str]:
    """Lines for an ignore file that make git pass over exactly these paths."""
    for path in paths:
        relative = os.path.relpath(path, top_of(os.path.dirname(path)) or cwd)
        yield "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", relative).replace("\n", "?")


def _common(folder: Path) -> Path:
    """The git folder that a worktree's own one belongs to."""
    is_linked = folder.parent.name == "worktrees" and os.path.exists(folder / "commondir")
    return folder.parent.parent if is_linked else folder


def _hook_paths(folder: Path) -> Iterator[str]:
    """A folder of hooks, and the links in it, which often lead to scripts in the project."""
    if folder.name == "_":  # Husky's hooks only run the files beside their folder.
        folder = folder.parent
    yield str(folder)
    yield from (str(each) for each in folder.glob("*") if os.path.islink(each))


def _text(path: Path) -> str:
    return os.fsdecode(_bytes(path))


def _bytes(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and os.access(path, os.R_OK) else b""
