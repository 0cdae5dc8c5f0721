"""Decodes the JSON of a session file into domain values."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any, ClassVar, TypeVar, cast, get_args

from pydantic_core import SchemaValidator, ValidationError, from_json
from pydantic_core import core_schema as core
from pydantic_core.core_schema import CoreSchema

from ama.adapters.hints import SchemaBuilder
from ama.adapters.sessions.codec import EPOCH, FORMAT_VERSION
from ama.domain.conversation.entries import Entry, Item, SessionHeader, Unknown
from ama.domain.conversation.messages import Message, Text
from ama.domain.phrase import joined, phrase
from ama.domain.text import map_strings, well_formed

MAX_NESTING = 210
"""Room for an entry's own levels around data that is nested 200 deep."""
LAST_MS = 32_000_000_000_000
"""The latest time accepted, in the year 2984. Every system can turn it into a local date."""

T = TypeVar("T")
_ONE_MS = timedelta(milliseconds=1)
_ITEM_TYPES: dict[str, type[Item]] = {
    kind.type: kind for kind in get_args(Item) if hasattr(kind, "type")
}
_ROLES = {kind.role for kind in get_args(Message)}
_MAX_NUMBER = 2**53
_NUMBER = core.float_schema(ge=-_MAX_NUMBER, le=_MAX_NUMBER, allow_inf_nan=False, strict=True)


class Malformed(ValueError):
    """A line or value that does not follow the session format."""

    def __init__(self, problem: str, where: str = "") -> None:
        super().__init__(
            joined((where, problem)) if where else phrase("it {problem}", problem=problem)
        )


class _StoredBuilder(SchemaBuilder):
    """Reads what session files hold: bounded numbers, tagged unions, and text for content."""

    scalars: ClassVar = {
        **SchemaBuilder.scalars,
        float: _NUMBER,
        # JSON has one kind of number, so another writer's 1500.5 ms is no damage.
        int: core.union_schema(
            [
                core.int_schema(ge=-_MAX_NUMBER, le=_MAX_NUMBER, strict=True),
                core.no_info_after_validator_function(round, _NUMBER),
            ],
            mode="left_to_right",
            custom_error_type="int_type",
        ),
    }

    def union(self, members: Sequence[Any]) -> CoreSchema:
        tag = "role" if hasattr(members[0], "role") else "type"
        return core.tagged_union_schema({getattr(k, tag): self.build(k) for k in members}, tag)

    def sequence(self, item: Any) -> CoreSchema:
        items = super().sequence(item)
        is_content = Text in get_args(item)
        return core.no_info_before_validator_function(_as_blocks, items) if is_content else items


def _as_blocks(content: Any) -> Any:
    return [{"type": Text.type, "text": content}] if type(content) is str else content


def stored_schema(hint: Any) -> CoreSchema:
    return _StoredBuilder().build(hint)


@cache
def _validator(hint: Any) -> SchemaValidator:
    return SchemaValidator(stored_schema(hint))


def parse_line(line: bytes) -> dict[str, Any]:
    try:
        data = from_json(line, cache_strings="keys")
    except ValueError:
        data = _parse_rare_line(line)
    if type(data) is not dict:
        raise Malformed(phrase("is no JSON object"))
    return data


def _parse_rare_line(line: bytes) -> Any:
    """Parse what the fast parser refuses: lone surrogates, and nesting past 200 levels."""
    try:
        data = json.loads(line.decode())
    except (ValueError, RecursionError):
        raise Malformed(phrase("is not JSON")) from None
    level = [data]
    for _ in range(MAX_NESTING):
        nested = (node for node in level if isinstance(node, (dict, list)))
        level = [x for node in nested for x in (node.values() if type(node) is dict else node)]
        if not level:
            return map_strings(data, well_formed)
    raise Malformed(phrase("is nested more than {limit} levels deep", limit=MAX_NESTING))


def from_json_value(kind: type[T], data: Any, where: str = "") -> T:
    """The reverse of `to_json_value` for a dataclass. Unknown keys are ignored."""
    try:
        value: T = _validator(kind).validate_python(data)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        path = ".".join(map(str, (where, *first["loc"]))).lstrip(".")
        raise Malformed(phrase("is wrong ({reason})", reason=first["msg"][:200]), path) from None
    return value


def decode_header(data: Mapping[str, Any]) -> SessionHeader:
    if data.get("type") != "session":
        raise Malformed(phrase("is no session header"))
    if data.get("version") != FORMAT_VERSION:
        raise Malformed(
            phrase(
                "is not {format_version}, the one that this ama reads",
                format_version=FORMAT_VERSION,
            ),
            "version",
        )
    reshaped: dict[str, object] = {"timestamp": epoch_ms(data.get("timestamp"))}
    match data.get("agent"):
        case {"version": str(version)}:
            reshaped["agentVersion"] = version
    return from_json_value(SessionHeader, {**data, **reshaped})


def decode_entry(data: Mapping[str, Any]) -> Entry:
    for key in ("type", "id"):
        if type(data.get(key)) is not str or not data[key]:
            raise Malformed(phrase("must be a string"), key)
    parent_id = data.get("parentId")
    if parent_id is not None and type(parent_id) is not str:
        raise Malformed(phrase("must be a string or null"), "parentId")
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
    raise Malformed(phrase("must be a time like 2026-10-05T14:07:09.250Z"), "timestamp")


def _item(data: Mapping[str, Any]) -> Item:
    if kind := _ITEM_TYPES.get(data["type"]):
        return from_json_value(kind, data)
    if data["type"] == "message":
        message = data.get("message")
        role = message.get("role") if type(message) is dict else None
        if type(role) is not str or role in _ROLES:
            return decode_message(message)
    return Unknown({k: v for k, v in data.items() if k not in ("id", "parentId", "timestamp")})
