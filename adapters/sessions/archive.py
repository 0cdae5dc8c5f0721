"""Reads session files for lists and reports, parsing only the lines that these need."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ama.adapters.sessions import layout
from ama.adapters.sessions.decoding import (
    LAST_MS,
    Malformed,
    decode_entry,
    epoch_ms,
    from_json_value,
    parse_line,
)
from ama.adapters.sessions.reading import (
    SessionLines,
    is_empty,
    read_opening,
    session_lines,
    unreadable,
)
from ama.application.ports.session_archive import SessionSummary
from ama.domain.cache.record import CacheRecord
from ama.domain.conversation.entries import SessionInfo
from ama.domain.conversation.messages import UserMessage, text_of
from ama.domain.errors import SessionError
from ama.domain.report.bill import REPLY, SUMMARY, BilledRequest, SessionBill
from ama.domain.text import one_line, printable
from ama.domain.usage import Usage

PROMPT_CHARS = 200
_BLOCK_BYTES = 1 << 18
_NAME_MARK = b'"session_info"'
_BILLED_TYPES = ("message", "usage", "compaction", "branch_summary")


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
            header, requests = lines.header(), list(_billed_requests(lines))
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


def _billed_requests(lines: SessionLines) -> Iterator[BilledRequest]:
    model, usual_raw = "unknown", None
    usual: CacheRecord | None = None
    for data in lines.records(holding=b'"usage"', starts=(b'{"type":"model_change"',)):
        entry_type = data.get("type")
        if entry_type == "model_change":
            model = f"{data.get('provider')}/{data.get('modelId')}"
        source = data.get("message") if entry_type == "message" else data
        if entry_type not in _BILLED_TYPES or type(source) is not dict or not source.get("usage"):
            continue
        usage = from_json_value(Usage, source["usage"], "usage").with_estimate()
        # A summary names no model: it is written by the one in use.
        model = f"{source.get('provider')}/{source['model']}" if "model" in source else model
        # A finished reply without counts was billed all the same, at a price that is unknown.
        finished = source.get("stopReason") not in (None, "error", "aborted")
        if not (usage.is_billed or finished):
            continue
        kind = REPLY if entry_type == "message" else str(data.get("kind", SUMMARY))
        sent_at = source.get("timestamp")
        if type(sent_at) is not int or not 0 < sent_at < LAST_MS:
            sent_at = epoch_ms(data.get("timestamp"))
        # Between misses, nearly every reply repeats one record.
        raw, record = source.get("cache"), usual
        if raw != usual_raw:
            record = from_json_value(CacheRecord, raw, "cache") if raw else None
            if not (record and (record.miss or record.after_pause)):
                usual_raw, usual = raw, record
        yield BilledRequest(str(data.get("id")), kind, sent_at, model, usage, record)
