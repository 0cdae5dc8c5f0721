"""Stand-ins for protected paths that do not exist, since only what exists can be mounted."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# The modification time that marks a placeholder. Whoever puts something into one changes it.
_MARK_S = 86_400 * 365


@contextmanager
def placeholder(path: str, content: bytes | None) -> Iterator[None]:
    """Make sure that `path` exists meanwhile: as a file with `content`, or as an empty folder.

    Removing it would unprotect it for every other command, so each holds a shared lock, and the
    last one removes it. That also clears away one that a killed ama left.
    """
    held = _hold(path, content)
    try:
        yield
    finally:
        if held is not None:
            with suppress(OSError):
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if is_placeholder(path):
                    (os.rmdir if content is None else os.unlink)(path)
            os.close(held)


def is_placeholder(path: str) -> bool:
    return os.path.lexists(path) and os.lstat(path).st_mtime == _MARK_S


def _hold(path: str, content: bytes | None) -> int | None:
    """The locked placeholder; None if the real thing is there."""
    while True:
        with suppress(FileExistsError):
            _create(path, content)
        with suppress(FileNotFoundError):  # Its last holder has just removed it.
            if os.lstat(path).st_mtime != _MARK_S:
                return None
            held = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            fcntl.flock(held, fcntl.LOCK_SH)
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
