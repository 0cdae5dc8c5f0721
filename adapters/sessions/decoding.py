"""JSON back into domain values."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, TypeVar, cast, get_args

from pydantic_core import ValidationError, from_json

from ama.adapters.sessions.codec import EPOCH, FORMAT_VERSION
from ama.adapters.sessions.schema import validator
from ama.domain.conversation.entries import Entry, Item, SessionHeader, Unknown
from ama.domain.conversation.messages import Message
from ama.domain.text import map_strings, well_formed

MAX_NESTING = 210
"""Room for an entry's own levels around data that is nested 200 deep."""
LAST_MS = 32_000_000_000_000
"""In the year 2984: every system can still turn it into a local date."""

T = TypeVar("T")
_ONE_MS = timedelta(milliseconds=1)
_ITEM_TYPES: dict[str, type[Item]] = {
    kind.type: kind for kind in get_args(Item) if hasattr(kind, "type")
}
_ROLES = {kind.role for kind in get_args(Message)}


class Malformed(ValueError):
    def __init__(self, problem: str, where: str = "it") -> None:
        super().__init__(f"{where} {problem}")


def parse_line(line: bytes) -> dict[str, Any]:
    try:
        data = from_json(line, cache_strings="keys")
    except ValueError:
        data = _parse_rare_line(line)
    if type(data) is not dict:
        raise Malformed("is no JSON object")
    return data


def _parse_rare_line(line: bytes) -> Any:
    """The fast parser refuses lone surrogates, and nesting past 200 levels."""
    try:
        data = json.loads(line.decode())
    except (ValueError, RecursionError):
        raise Malformed("is not JSON") from None
    level = [data]
    for _ in range(MAX_NESTING):
        nested = (node for node in level if isinstance(node, (dict, list)))
        level = [x for node in nested for x in (node.values() if type(node) is dict else node)]
        if not level:
            return map_strings(data, well_formed)
    raise Malformed(f"is nested more than {MAX_NESTING} levels deep")


def from_json_value(kind: type[T], data: Any, where: str = "") -> T:
    """The reverse of `to_json_value` for a dataclass. Unknown keys are passed over."""
    try:
        value: T = validator(kind).validate_python(data)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        path = ".".join(map(str, (where, *first["loc"]))).lstrip(".")
        raise Malformed(f"is wrong ({first['msg'][:200]})", path or "it") from None
    return value


def decode_header(data: Mapping[str, Any]) -> SessionHeader:
    if data.get("type") != "session":
        raise Malformed("is no session header")
    if data.get("version") != FORMAT_VERSION:
        raise Malformed(f"is not {FORMAT_VERSION}, the one that this ama reads", "version")
    return from_json_value(SessionHeader, {**data, "timestamp": epoch_ms(data.get("timestamp"))})


def decode_entry(data: Mapping[str, Any]) -> Entry:
    for key in ("type", "id"):
        if type(data.get(key)) is not str or not data[key]:
            raise Malformed("must be a string", key)
    parent_id = data.get("parentId")
    if parent_id is not None and type(parent_id) is not str:
        raise Malformed("must be a string or null", "parentId")
    return Entry(data["id"], parent_id, epoch_ms(data.get("timestamp")), _item(data))


def decode_message(data: Any) -> Message:
    return from_json_value(cast("type[Message]", Message), data, "message")


def epoch_ms(iso_time: Any) -> int:
    try:
        at_ms = (datetime.fromisoformat(iso_time) - EPOCH) // _ONE_MS
        if 0 <= at_ms < LAST_MS:
            return at_ms
    except (TypeError, ValueError):
        pass
    raise Malformed("must be a time like 2026-10-05T14:07:09.250Z", "timestamp")


def _item(data: Mapping[str, Any]) -> Item:
    if kind := _ITEM_TYPES.get(data["type"]):
        return from_json_value(kind, data)
    if data["type"] == "message":
        message = data.get("message")
        role = message.get("role") if type(message) is dict else None
        if type(role) is not str or role in _ROLES:
            return decode_message(message)
    return Unknown({k: v for k, v in data.items() if k not in ("id", "parentId", "timestamp")})
