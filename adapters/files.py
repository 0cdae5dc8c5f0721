"""Reading files as people save them, and replacing them so that no crash leaves half of one."""

import errno
import json
import os
import stat
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ama.domain.errors import AmaError, ConfigError
from ama.domain.phrase import phrase
from ama.domain.units import MB

if TYPE_CHECKING:
    from filelock import BaseFileLock

MAX_TEXT_BYTES = 8 * MB
LOCK_WAIT_S = 15.0
_LOCK_POLL_S = 0.02
# The same file may still take a write: it is a mount point, another's, or in a read-only folder.
_CANNOT_REPLACE = (
    errno.EBUSY,
    errno.EXDEV,
    errno.EPERM,
    errno.EACCES,
    errno.EROFS,
    errno.EINVAL,
    errno.ENOTSUP,
)


def read_limited(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> bytes:
    """Raises ConfigError past the limit, and OSError as `open` does."""
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise ConfigError(
            phrase(
                "{path} is over the limit of {limit:g} MB. Make it smaller.",
                path=path,
                limit=max_bytes / MB,
            )
        )
    return data


def bytes_or_none(path: Path) -> bytes | None:
    try:
        return read_limited(path)
    except FileNotFoundError:
        return None


def change_stamp(path: str) -> int | None:
    """A number that changes whenever the file does. None if the file is missing."""
    with suppress(OSError, ValueError):
        return os.lstat(path).st_ctime_ns
    return None


def decode_user_text(data: bytes, source: object) -> str:
    """UTF-8, -16 or -32, less any byte-order mark. Line ends stay as they are."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(
            phrase(
                "{source}, line {line}: the text is not valid {encoding}. Save it as UTF-8.",
                source=source,
                line=line,
                encoding=error.encoding,
            )
        ) from None


def read_user_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The text with LF line ends. ConfigError if it is too large or not text; else OSError."""
    text = decode_user_text(read_limited(path, max_bytes), path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def make_private_folder(path: Path) -> None:
    """A folder that exists keeps its permissions."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)


def create_file(path: str, text: str) -> None:
    """The `CreateFile` port. The file is the user's own, so it gets their usual permissions."""
    with open(path, "x", encoding="utf-8", errors="replace") as file:
        file.write(text)


def write_atomically(path: Path, data: bytes | Iterable[bytes], *, mode: int | None = None) -> None:
    """Give the file, or the one that it links to, a new content. Its folder must exist.

    It is replaced in one step, unless that would lose its owner, attributes or hard links, or
    it is a mount point. Then it is overwritten, and restored if that fails.
    Without `mode`, a file keeps its permissions and a new one gets the usual ones.
    """
    target = Path(os.path.realpath(path))
    pieces = [data] if isinstance(data, bytes) else data
    try:
        if not target.exists():
            return _replace(target, pieces, mode, None)
        old, pieces = target.stat(), list(pieces)
        if not stat.S_ISREG(old.st_mode):
            raise OSError(errno.EINVAL, phrase("Not a regular file"))
        if old.st_nlink == 1:
            try:
                return _replace(target, pieces, mode or stat.S_IMODE(old.st_mode), old)
            except OSError as error:
                if error.errno not in _CANNOT_REPLACE:
                    raise
        if mode is not None:
            target.chmod(mode)
        return _overwrite(target, pieces)
    except OSError as error:
        # A temporary file's name would mean nothing to the user.
        raise OSError(error.errno, error.strerror, str(path)) from error


def _replace(
    target: Path, pieces: Iterable[bytes], mode: int | None, old: os.stat_result | None
) -> None:
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    born_as = 0o666 if mode is None else 0o600
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, born_as)) as file:
            _fill(file, pieces)
        if old:
            new = draft.stat()
            if sys.platform != "win32" and (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                os.chown(draft, old.st_uid, old.st_gid)
            _copy_attributes(target, draft)
        if mode is not None:
            draft.chmod(mode)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_attributes(source: Path, draft: Path) -> None:
    """Extended attributes, which also hold access lists. Python reaches them only on Linux."""
    if sys.platform == "linux":
        wanted, inherited = _attributes(source), _attributes(draft)
        for name in inherited.keys() - wanted.keys():
            os.removexattr(draft, name)
        for name, content in wanted.items() - inherited.items():
            os.setxattr(draft, name, content)


def _attributes(path: Path) -> dict[str, bytes]:
    if sys.platform != "linux":
        return {}
    try:
        names = os.listxattr(path)
    except OSError:  # The file system has none.
        return {}
    return {name: os.getxattr(path, name) for name in names}


def _overwrite(target: Path, pieces: Iterable[bytes]) -> None:
    import tempfile

    def write(content: Iterable[bytes]) -> None:
        with target.open("r+b") as file:
            _fill(file, content)

    with target.open("r+b") as file:  # Fails before anything is touched if it is read-only.
        before = [file.read()]
    descriptor, backup = tempfile.mkstemp(prefix="ama-", suffix=f"-{target.name[:40]}")
    with open(descriptor, "wb") as copy:
        _fill(copy, before)
    try:
        write(pieces)
    except BaseException:
        try:
            write(before)
        except OSError as error:
            raise OSError(
                error.errno,
                phrase("{cause}; its old content is in {path}", cause=error.strerror, path=backup),
            ) from error
        os.unlink(backup)
        raise
    os.unlink(backup)


def _fill(file: BinaryIO, pieces: Iterable[bytes]) -> None:
    file.writelines(pieces)
    file.truncate()
    file.flush()
    os.fsync(file.fileno())


def _lock_beside(path: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(f"{os.path.realpath(path)}.lock", thread_local=False)


def _still_locked(path: Path, wait_s: float) -> AmaError:
    return AmaError(
        phrase(
            "Another ama process has held {path} for {wait_s:g} s. Let it finish, then try again.",
            path=path,
            wait_s=wait_s,
        ),
        code="file_locked",
    )


@contextmanager
def file_lock(path: Path, wait_s: float = LOCK_WAIT_S) -> Iterator[None]:
    """Keep out every other holder of `path`. The system frees the lock of a process that dies."""
    lock = _lock_beside(path)
    try:
        lock.acquire(timeout=wait_s, poll_interval=_LOCK_POLL_S)
    except TimeoutError:
        raise _still_locked(path, wait_s) from None
    try:
        yield
    finally:
        lock.release()


@asynccontextmanager
async def async_file_lock(path: Path, wait_s: float = LOCK_WAIT_S) -> AsyncIterator[None]:
    """The same lock. No thread waits for it, so a cancelled waiter can never come to hold it."""
    import asyncio

    lock = _lock_beside(path)
    now = asyncio.get_running_loop().time
    deadline = now() + wait_s
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            if now() >= deadline:
                raise _still_locked(path, wait_s) from None
            await asyncio.sleep(_LOCK_POLL_S)
    try:
        yield
    finally:
        lock.release()
