"""Stand-ins for protected paths that do not exist, since only what exists can be mounted.

It imports only the standard library, since it is also the program that cleans up after `kill -9`.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

# The modification time that marks a placeholder. Whoever puts something into one changes it.
_MARK_S = 86_400 * 365
_RECORD = "placeholders"


@contextmanager
def placeholder(path: str, content: bytes | None) -> Iterator[None]:
    """Make sure that `path` exists meanwhile: as a file with `content`, or as an empty folder.

    Removing it would unprotect it for every other command, so each holds a shared lock, and the
    last one removes it. That also clears away one that a power cut left.
    """
    held = _hold(path, content)
    try:
        yield
    finally:
        if held is not None:
            _release(path, held)


def is_placeholder(path: str) -> bool:
    return os.path.lexists(path) and os.lstat(path).st_mtime == _MARK_S


def record(folder: Path, paths: set[str]) -> None:
    """Note in the sandbox's folder where placeholders may be, in case ama is killed."""
    (folder / _RECORD).write_bytes(b"\0".join(map(os.fsencode, paths)))


def _clean_up(folder: Path) -> None:
    with suppress(FileNotFoundError):
        for path in filter(
            is_placeholder, os.fsdecode((folder / _RECORD).read_bytes()).split("\0")
        ):
            _release(path, _open(path))
    shutil.rmtree(folder, ignore_errors=True)


def _open(path: str) -> int:
    if sys.platform == "win32":
        raise OSError("Windows has no sandbox")
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


def _lock(held: int, *, alone: bool) -> None:
    """With `alone`, raises OSError if another process holds it too."""
    if sys.platform != "win32":
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)


def _release(path: str, held: int) -> None:
    with suppress(OSError):
        _lock(held, alone=True)
        if is_placeholder(path):
            (os.rmdir if os.path.isdir(path) else os.unlink)(path)
    os.close(held)


def _hold(path: str, content: bytes | None) -> int | None:
    """The locked placeholder; None if the real thing is there."""
    while True:
        with suppress(FileExistsError):
            _create(path, content)
        with suppress(FileNotFoundError):  # Its last holder has just removed it.
            if os.lstat(path).st_mtime != _MARK_S:
                return None
            held = _open(path)
            _lock(held, alone=False)
            if os.fstat(held).st_nlink:
                return held
            os.close(held)


def _create(path: str, content: bytes | None) -> None:
    if content is None:
        os.mkdir(path)
    else:
        with open(path, "xb") as file:
            file.write(content)
    os.utime(path, (_MARK_S, _MARK_S))


if __name__ == "__main__":
    _clean_up(Path(sys.argv[1]))
