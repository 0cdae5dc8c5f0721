"""A tool's arguments, declared once as a value class: its JSON Schema, and the check of a call.

A field is text, a whole number, a flag, or a tuple of such a class. Every argument of a call
either lands in a field or gets the call refused. Other agents' names for arguments are dealt with
before, in `tool_spellings.py`.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import MISSING, Field, fields
from typing import Any, TypeVar, get_args

from ama.domain.errors import ToolError
from ama.domain.text import well_formed

T = TypeVar("T")

_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}
_EXPECTED = {str: "text", int: "a whole number from 0", bool: "true or false"}


def schema_of(kind: Any) -> dict[str, Any]:
    """A field's metadata joins its schema, except that `hidden` leaves the field out."""
    if kind in _JSON_TYPES:
        return {"type": _JSON_TYPES[kind]}
    if items := get_args(kind):
        return {"type": "array", "items": schema_of(items[0])}
    offered = _offered(kind)
    properties = {name: schema_of(each.type) | dict(each.metadata) for name, each in offered}
    schema: dict[str, Any] = {"type": "object", "properties": properties}
    required = [name for name, each in offered if each.default is MISSING]
    return schema | {"required": required} if required else schema


def parse_arguments(kind: type[T], given: Mapping[str, Any]) -> T:
    """Raises ToolError. It forgives what has only one meaning, such as "5" for 5."""
    declared = _declared(kind)
    known = {name: content for name, content in given.items() if content is not None}
    if unknown := [name for name in known if name not in declared]:
        offered = ", ".join(name for name, _ in _offered(kind))
        raise _invalid(f"There is no argument {', '.join(unknown):.200}. Use only {offered}")
    for name, each in declared.items():
        if name not in known and each.default is MISSING:
            raise _invalid(f"{name} is missing")
    return kind(**{declared[n].name: _parsed(n, declared[n].type, v) for n, v in known.items()})


def _declared(kind: Any) -> dict[str, Field[Any]]:
    return {re.sub("_(.)", lambda at: at[1].upper(), each.name): each for each in fields(kind)}


def _offered(kind: Any) -> list[tuple[str, Field[Any]]]:
    return [(name, each) for name, each in _declared(kind).items() if "hidden" not in each.metadata]


def _parsed(name: str, kind: Any, content: Any) -> Any:
    if isinstance(content, str):
        if kind is str:
            return well_formed(content)
        with suppress(ValueError, RecursionError):
            content = json.loads(content.lower() if kind is bool else content, strict=False)
    if get_args(kind):
        items = content if isinstance(content, list) else [content]
        if not items or not all(isinstance(item, Mapping) for item in items):
            raise _invalid(f"{name} must be a list of one or more objects")
        return tuple(parse_arguments(get_args(kind)[0], item) for item in items)
    if kind is bool and content in (True, False):
        return bool(content)
    if kind is int and type(content) in (int, float) and content >= 0 and content % 1 == 0:
        return int(content)
    raise _invalid(f"{name} must be {_EXPECTED[kind]}")


def _invalid(fault: str) -> ToolError:
    return ToolError(f"Invalid arguments. {fault}.")
