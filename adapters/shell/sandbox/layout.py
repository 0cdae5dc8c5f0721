"""What a command may do with each path, and the promise of a program that enforces it."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from ama.domain.globs import is_within
from ama.domain.notice import Notice
from ama.domain.value import value


@value
class Layout:
    """Absolute paths with no links in them. The deepest entry decides; all else is read-only."""

    temp: str
    """The writable folder for temporary files."""
    writable: Sequence[str]
    read_only: Sequence[str]
    hidden: Sequence[str]


class Backend(Protocol):
    """A sandbox program. Its constructor and `wrap` raise SandboxUnavailable."""

    name: str

    def wrap(self, argv: Sequence[str], cwd: str, layout: Layout) -> list[str]:
        """Arguments that run `argv` confined, or else fail without running it."""

    def variables(self, layout: Layout) -> Mapping[str, str]:
        """What the wrapped command's environment needs. It includes TMPDIR."""

    def close(self) -> None: ...


class SandboxUnavailable(Exception):
    """The sandbox cannot be used. The notice says why, and how to mend it."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(" ".join((notice.code, *notice.fields.values())))
        self.notice = notice


def is_under(path: str, folders: Iterable[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def find_program(name: str, environ: Mapping[str, str], writable: Sequence[str]) -> str | None:
    """A program to run outside the sandbox: never one that a command could have written."""
    for folder in filter(os.path.isabs, environ.get("PATH", os.defpath).split(os.pathsep)):
        if found := shutil.which(name, path=folder):
            real = os.path.realpath(found)
            if not any(is_under(each, writable) for each in (os.path.realpath(folder), real)):
                return os.path.join(os.path.realpath(folder), name)
    return None
