"""JSON back into domain values, checked against the values' own type hints."""

import json
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from datetime import datetime, timedelta
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from pydantic_core import from_json

from ama.adapters.sessions.codec import EPOCH, FORMAT_VERSION, json_key, map_strings
from ama.domain.conversation.entries import Entry, Item, SessionHeader, Unknown
from ama.domain.conversation.messages import Message, Text
from ama.domain.text import well_formed

MAX_NESTING = 210
"""Room for an entry's own levels around data that is nested 200 deep."""
MAX_NUMBER = 2**53
LAST_MS = 32_000_000_000_000
"""In the year 2984: every system can still turn it into a local date."""

T = TypeVar("T")
_Decoder = Callable[[Any], Any]
_ONE_MS = timedelta(milliseconds=1)
_WORDS = {str: "a string", bool: "true or false", dict: "an object", list: "a list"}
_ITEM_TYPES = {kind.type: kind for kind in get_args(Item) if hasattr(kind, "type")}
_ROLES = {kind.role: kind for kind in get_args(Message)}


class Malformed(ValueError):
    """Says what is wrong, and gathers where while it rises."""

    def __init__(self, problem: str, *path: str) -> None:
        self.problem = problem
        self.path = path

    def under(self, key: str) -> "Malformed":
        return Malformed(self.problem, key, *self.path)

    def __str__(self) -> str:
        return f"{'.'.join(self.path) or 'it'} {self.problem}"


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


def from_json_value(kind: type[T], data: Any) -> T:
    """The reverse of `to_json_value` for a dataclass. Unknown keys are passed over."""
    return cast(T, _decoder(cast(Any, kind))(data))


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
    return cast(Message, _decoder(Message)(data))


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
        return cast(Item, _decoder(kind)(data))
    if data["type"] == "message":
        message = data.get("message")
        role = message.get("role") if type(message) is dict else None
        if type(role) is not str or role in _ROLES:
            try:
                return decode_message(message)
            except Malformed as error:
                raise error.under("message") from None
    return Unknown({k: v for k, v in data.items() if k not in ("id", "parentId", "timestamp")})


@cache
def _decoder(hint: Any) -> _Decoder:
    origin, args = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda value: value
    if origin in (Union, UnionType):
        return _union(args)
    if origin is Literal:
        return _one_of(args)
    if origin is tuple:
        return _sequence(args[0])
    if origin is Mapping:
        return _mapping(args[1])
    if hint in (int, float):
        return _number(hint)
    return _record(hint) if is_dataclass(hint) else _exactly(hint)


def _exactly(kind: type) -> _Decoder:
    def decode(value: Any) -> Any:
        if type(value) is not kind:
            raise Malformed(f"must be {_WORDS[kind]}")
        return value

    return decode


def _number(kind: type) -> _Decoder:
    def decode(value: Any) -> Any:
        if type(value) not in (int, float) or not -MAX_NUMBER <= value <= MAX_NUMBER:
            raise Malformed("must be a number")
        return round(value) if kind is int else value

    return decode


def _one_of(choices: tuple[str, ...]) -> _Decoder:
    def decode(value: Any) -> Any:
        if value not in choices:
            raise Malformed(f"must be one of {', '.join(choices)}")
        return value

    return decode


def _union(members: tuple[Any, ...]) -> _Decoder:
    if NoneType in members:
        (present,) = (_decoder(member) for member in members if member is not NoneType)
        return lambda value: None if value is None else present(value)
    tag = "role" if hasattr(members[0], "role") else "type"
    by_tag = {getattr(member, tag): _decoder(member) for member in members}

    def decode(value: Any) -> Any:
        name = value.get(tag) if type(value) is dict else None
        if type(name) is not str or name not in by_tag:
            raise Malformed(f"must be one of {', '.join(by_tag)}", tag)
        return by_tag[name](value)

    return decode


def _sequence(item_hint: Any) -> _Decoder:
    as_list, decode_item = _exactly(list), _decoder(item_hint)
    is_content = Text in get_args(item_hint)

    def decode(value: Any) -> Any:
        if is_content and type(value) is str:
            return (Text(value),)
        return tuple(map(decode_item, as_list(value)))

    return decode


def _mapping(value_hint: Any) -> _Decoder:
    as_dict, decode_value = _exactly(dict), _decoder(value_hint)
    if value_hint is Any:
        return as_dict
    return lambda value: {key: decode_value(item) for key, item in as_dict(value).items()}


def _record(kind: Any) -> _Decoder:
    hints = get_type_hints(kind)
    plan = [(json_key(f.name), _decoder(hints[f.name]), f.default) for f in fields(kind)]

    def decode(data: Any) -> Any:
        if type(data) is not dict:
            raise Malformed("must be an object")
        values = []
        try:
            for key, decode_field, default in plan:
                value = data.get(key)
                absent = value is None and default is not MISSING
                values.append(default if absent else decode_field(value))
        except Malformed as error:
            raise error.under(key) from None
        return kind(*values)

    return decode
