"""Reads session files for lists and reports, parsing only the lines that these need."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ama.adapters.sessions import layout
from ama.adapters.sessions.bills import billed_requests
from ama.adapters.sessions.decoding import Malformed, decode_entry, parse_line
from ama.adapters.sessions.reading import (
    SessionLines,
    is_empty,
    read_opening,
    session_lines,
    unreadable,
)
from ama.application.ports.session_archive import SessionSummary
from ama.domain.conversation.entries import SessionInfo
from ama.domain.conversation.messages import UserMessage, text_of
from ama.domain.errors import SessionError
from ama.domain.report.bill import SessionBill
from ama.domain.text import one_line, printable

PROMPT_CHARS = 200
_BLOCK_BYTES = 1 << 18
_NAME_MARK = b'"session_info"'


class FileSessionArchive:
    """Lists saved sessions, and reads their summaries and bills."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def paths(self, cwd: str | None = None) -> list[str]:
        return layout.session_paths(self._root, cwd)

    def modified_at(self, path: str) -> int:
        try:
            return os.stat(path).st_mtime_ns // 1_000_000
        except OSError as error:
            raise unreadable(path, error) from None

    def summary(self, path: str) -> SessionSummary:
        with session_lines(path) as lines:
            header = lines.header()
            prompt = _first_prompt(lines)
            name = _last_name(lines.file)
        is_subtask = bool(header.parent_session) and read_opening(path).is_subtask
        modified_at = self.modified_at(path)
        return SessionSummary(
            header.id,
            path,
            header.cwd,
            name,
            prompt,
            modified_at,
            is_subtask,
            header.one_shot,
            is_empty=not prompt and is_empty(path),
        )

    def bill(self, path: str) -> SessionBill:
        with session_lines(path) as lines:
            header, requests = lines.header(), list(billed_requests(lines))
        is_subtask = bool(header.parent_session) and read_opening(path).is_subtask
        return SessionBill(header, requests, is_subtask)

    def parent_of(self, path: str) -> str | None:
        with suppress(SessionError):
            opening = read_opening(path)
            if opening.is_subtask and (parent := opening.header.parent_session):
                # They lie side by side, also after the folder of all sessions has been moved.
                return os.path.join(os.path.dirname(path), os.path.basename(parent))
        return None


def _first_prompt(lines: SessionLines) -> str:
    for data in lines.records(holding=b'"user"'):
        message = decode_entry(data).item if data.get("type") == "message" else None
        if isinstance(message, UserMessage):
            return one_line(printable(text_of(message.content).lstrip()[:PROMPT_CHARS]))
    return ""


def _last_name(file: BinaryIO) -> str | None:
    """The session's latest name. It can be on any line, so the file is searched as bytes."""
    name = None
    file.seek(0)
    while block := file.read(_BLOCK_BYTES) + file.readline():
        if _NAME_MARK not in block:
            continue
        for line in block.split(b"\n"):
            if _NAME_MARK in line:
                with suppress(Malformed):
                    item = decode_entry(parse_line(line)).item
                    name = item.name if isinstance(item, SessionInfo) else name
    return name
