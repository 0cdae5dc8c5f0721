"""The names and folders of session files."""

import os
import re
import zlib
from pathlib import Path

from ama.adapters.sessions.codec import iso_time
from ama.domain.config import OUTPUTS
from ama.domain.conversation.entries import SessionHeader
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase

SUFFIX = ".jsonl"
FILE_NAME = r"\d{4}-\d\d-\d\dT[\d-]+Z_(?P<id>.+)\.jsonl"
TRASH = ".trash"
MAX_NAME_BYTES = 255
MAX_ID_BYTES = 128


def is_safe_id(session_id: str) -> bool:
    """Whether it can name a file and a folder on every system."""
    plain = re.fullmatch(r"\w([\w.+=@-]*\w)?", session_id)
    return bool(plain) and len(session_id.encode()) <= MAX_ID_BYTES


def fitted(name: str, max_bytes: int = MAX_NAME_BYTES) -> str:
    """Shorten a name that is too long to its start and a checksum of the whole."""
    raw = os.fsencode(name)
    if len(raw) <= max_bytes:
        return name
    return f"{raw[: max(0, max_bytes - 9)].decode(errors='ignore')}-{zlib.crc32(raw):08x}"


def folder_name(cwd: str) -> str:
    try:
        os.fsencode(cwd)
    except UnicodeEncodeError:  # It comes from a session that was saved under another locale.
        cwd = os.fsdecode(cwd.encode())
    name = re.sub(r"[/\\:]", "-", cwd.lstrip("/\\"))
    return f"{name}-" if name in ("", ".", "..", TRASH, OUTPUTS) else fitted(name)


def file_name(header: SessionHeader) -> str:
    if not is_safe_id(header.id):
        raise UsageError(
            phrase(
                "{id!r} cannot be a session id, which names a file. Use up to {limit} letters, "
                "digits and '_', with '-' or '.' between them.",
                id=header.id[:MAX_ID_BYTES],
                limit=MAX_ID_BYTES,
            )
        )
    return f"{re.sub('[:.]', '-', iso_time(header.timestamp))}_{header.id}{SUFFIX}"


def id_of(path: str) -> str:
    return os.path.basename(path).removesuffix(SUFFIX).partition("_")[2]


def names_in(folder: str | Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def session_paths(root: Path, cwd: str | None = None) -> list[str]:
    """The session files in `cwd`'s folder, or in all, newest first. Cwds can share a folder."""
    folders = set(names_in(root)) - {TRASH, OUTPUTS} if cwd is None else {folder_name(cwd)}
    found = (
        (name, folder)
        for folder in folders
        for name in names_in(root / folder)
        if re.fullmatch(FILE_NAME, name)
    )
    return [os.path.join(root, folder, name) for name, folder in sorted(found, reverse=True)]
