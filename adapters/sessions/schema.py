"""Validators for domain values, derived from their type hints, so no shape is written twice."""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic_core import SchemaValidator
from pydantic_core import core_schema as cs

from ama.domain.conversation.messages import Text
from ama.domain.text import camel_case

_MAX_NUMBER = 2**53


@cache
def validator(hint: Any) -> SchemaValidator:
    return SchemaValidator(_schema(hint))


def _schema(hint: Any) -> cs.CoreSchema:
    origin, args = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return _union(args)
    if origin is Literal:
        return cs.literal_schema(list(args))
    if origin is tuple:
        return _sequence(args[0])
    if origin is Mapping:
        return cs.dict_schema(values_schema=_schema(args[1]), strict=True)
    return _record(hint) if is_dataclass(hint) else _scalar(hint)


def _scalar(hint: Any) -> cs.CoreSchema:
    number = cs.float_schema(ge=-_MAX_NUMBER, le=_MAX_NUMBER, allow_inf_nan=False, strict=True)
    whole = cs.int_schema(ge=-_MAX_NUMBER, le=_MAX_NUMBER, strict=True)
    schemas: dict[Any, cs.CoreSchema] = {
        Any: cs.any_schema(),
        str: cs.str_schema(strict=True),
        bool: cs.bool_schema(strict=True),
        float: number,
        # JSON has one kind of number, so another writer's 1500.5 ms is no damage.
        int: cs.union_schema(
            [whole, cs.no_info_after_validator_function(round, number)],
            mode="left_to_right",
            custom_error_type="int_type",
        ),
    }
    return schemas[hint]


def _union(members: tuple[Any, ...]) -> cs.CoreSchema:
    if NoneType in members:
        (present,) = (member for member in members if member is not NoneType)
        return cs.nullable_schema(_schema(present))
    tag = "role" if hasattr(members[0], "role") else "type"
    return cs.tagged_union_schema({getattr(kind, tag): _schema(kind) for kind in members}, tag)


def _sequence(item: Any) -> cs.CoreSchema:
    items = cs.tuple_schema([_schema(item)], variadic_item_index=0)
    is_content = Text in get_args(item)
    return cs.no_info_before_validator_function(_as_blocks, items) if is_content else items


def _as_blocks(content: Any) -> Any:
    return [{"type": Text.type, "text": content}] if type(content) is str else content


def _record(kind: Any) -> cs.CoreSchema:
    hints = get_type_hints(kind)
    members = []
    for field in fields(kind):
        schema = _schema(hints[field.name])
        if field.default is not MISSING:
            schema = cs.with_default_schema(schema, default=field.default)
        members.append(
            cs.dataclass_field(field.name, schema, validation_alias=camel_case(field.name))
        )
    arguments = cs.dataclass_args_schema(kind.__name__, members)
    names = [field.name for field in fields(kind)]
    return cs.dataclass_schema(kind, arguments, names, slots=hasattr(kind, "__slots__"))
