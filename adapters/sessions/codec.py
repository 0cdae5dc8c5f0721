"""Encodes domain values as the JSON that session files and the RPC protocol share."""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from ama.domain.conversation.entries import Entry, SessionHeader, Unknown
from ama.domain.text import camel_case, well_formed
from ama.domain.usage import Usage

FORMAT_VERSION = 1
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_SCALARS = frozenset({str, int, float, bool, type(None)})
# By name, since a tuple's fields carry no metadata and their modules need not be loaded.
_NULLABLE = {
    "ContextEdit": "replacement",
    "HookExecuted": "exit_code",
    "SessionStats": "session_file",
}
_Encoder = Callable[[Any], Any]


def to_json_value(value: object) -> Any:
    """The value as JSON data. Fields get camelCase keys, and a mapping keeps its own.

    A field that is None is left out, unless its metadata says `nullable`.
    """
    kind: type = type(value)
    return value if kind in _SCALARS else _encoder(kind)(value)


def to_json_line(value: object) -> bytes:
    """The value as one line of UTF-8 JSON. Unicode's line separators are escaped too."""
    data = to_json_value(value)
    try:
        line = to_json(data, inf_nan_mode="null")
    except PydanticSerializationError:  # It refuses lone surrogates.
        line = well_formed(json.dumps(data, ensure_ascii=False, separators=(",", ":"))).encode()
    if not line.isascii():
        line = line.replace(b"\xe2\x80\xa8", rb"\u2028").replace(b"\xe2\x80\xa9", rb"\u2029")
    return line + b"\n"


def iso_time(epoch_ms: int) -> str:
    moment = EPOCH + timedelta(milliseconds=epoch_ms)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


@cache
def _encoder(kind: type) -> _Encoder:
    if kind in _SPECIAL:
        return _SPECIAL[kind]
    if is_dataclass(kind):
        return _record_encoder(kind)
    if issubclass(kind, Mapping):
        return lambda mapping: {str(key): to_json_value(item) for key, item in mapping.items()}
    if issubclass(kind, (list, tuple, set, frozenset)):
        return lambda items: [to_json_value(item) for item in items]
    if issubclass(kind, (int, float)):
        return float if issubclass(kind, float) else int
    # A tool's `details` may hold anything, such as a Path; that must not cost the session.
    return str


def record_tag(kind: Any) -> dict[str, str]:
    """The `type` or `role` that tells this class from the others in a union."""
    return {key: name for key in ("type", "role") if type(name := getattr(kind, key, None)) is str}


def record_fields(kind: Any) -> list[tuple[str, str, bool]]:
    """Each field's name, its key, and whether None is written as null."""
    nullable = _NULLABLE.get(kind.__name__)
    return [
        (each.name, camel_case(each.name), each.name == nullable or "nullable" in each.metadata)
        for each in fields(kind)
    ]


def _record_encoder(kind: Any) -> _Encoder:
    tag, plan = record_tag(kind), record_fields(kind)

    def encode(record: object) -> dict[str, Any]:
        data: dict[str, Any] = tag.copy()
        for name, key, keep_null in plan:
            value = getattr(record, name)
            if value is not None or keep_null:
                data[key] = value if type(value) in _SCALARS else to_json_value(value)
        return data

    return encode


def _entry(entry: Entry) -> dict[str, Any]:
    item = to_json_value(entry.item)
    body = {"type": "message", "message": item} if hasattr(entry.item, "role") else item
    place = {"id": entry.id, "parentId": entry.parent_id, "timestamp": iso_time(entry.timestamp)}
    return {"type": body.get("type"), **place, **body, **place}


def _header(header: SessionHeader) -> dict[str, Any]:
    return {
        "type": "session",
        "version": FORMAT_VERSION,
        "id": header.id,
        "timestamp": iso_time(header.timestamp),
        "cwd": header.cwd,
        "agent": {"name": "ama", "version": header.agent_version},
        **({"parentSession": header.parent_session} if header.parent_session else {}),
        **({"oneShot": True} if header.one_shot else {}),
    }


_usage_fields = _record_encoder(Usage)
_SPECIAL: dict[type, _Encoder] = {
    Entry: _entry,
    SessionHeader: _header,
    Unknown: lambda unknown: to_json_value(unknown.fields),
    Usage: lambda usage: {**_usage_fields(usage), "totalTokens": usage.total_tokens},
}
