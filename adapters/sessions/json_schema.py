"""The JSON Schema of what the codec writes, from the same type hints."""

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ama.adapters.sessions.codec import record_fields, record_tag
from ama.domain.conversation.entries import Entry, Item, Unknown
from ama.domain.conversation.messages import Message
from ama.domain.usage import Usage

Schema = dict[str, Any]

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_PLACE: Schema = {
    "id": {"type": "string"},
    "parentId": {"type": ["string", "null"]},
    "timestamp": {"type": "string", "format": "date-time"},
}


class JsonShapes:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        """The `$defs` that the schemas made so far refer to."""

    def of(self, hint: Any) -> Schema:
        origin, args = get_origin(hint), get_args(hint)
        if origin in (Union, UnionType):
            return self._either(args)
        if origin is Literal:
            return {"enum": list(args)} if len(args) > 1 else {"const": args[0]}
        if origin in (tuple, list, Sequence):
            return {"type": "array", "items": self.of(args[0])}
        if origin in (dict, Mapping):
            return {"type": "object", "additionalProperties": self.of(args[1])}
        if is_dataclass(hint) or hasattr(hint, "_fields"):
            return self._defined(hint)
        return {} if hint is Any else {"type": _SCALARS[hint]}

    def _either(self, members: Sequence[Any]) -> Schema:
        schemas = [self.of(member) for member in members]
        return {"anyOf": schemas} if len(schemas) > 1 else schemas[0]

    def _defined(self, kind: Any) -> Schema:
        name = kind.__name__
        if name not in self.definitions:
            self.definitions[name] = {}  # A tree refers to itself.
            self.definitions[name] = self._entry() if kind is Entry else self._record(kind)
        return {"$ref": f"#/$defs/{name}"}

    def _record(self, kind: Any) -> Schema:
        hints = get_type_hints(kind)
        properties: Schema = {key: {"const": tag} for key, tag in record_tag(kind).items()}
        if kind is Usage:
            properties["totalTokens"] = self.of(int)
        required = list(properties)
        for name, key, keeps_null in record_fields(kind):
            hint = hints[name]
            if keeps_null or not (hint is Any or NoneType in get_args(hint)):
                required.append(key)
                properties[key] = self.of(hint)
            else:
                present = [member for member in get_args(hint) if member is not NoneType]
                properties[key] = self._either(present or [Any])
        return {"type": "object", "properties": properties, "required": required}

    def _entry(self) -> Schema:
        kinds = [kind for kind in get_args(Item) if not issubclass(kind, Message | Unknown)]
        wrapper = {"type": {"const": "message"}, "message": self.of(Message)}
        known = ["message", *(kind.type for kind in kinds)]
        return {
            "type": "object",
            "properties": _PLACE,
            "required": ["type", *_PLACE],
            "anyOf": [
                {"properties": wrapper, "required": ["message"]},
                *map(self.of, kinds),
                {"properties": {"type": {"not": {"enum": known}}}},
            ],
        }
