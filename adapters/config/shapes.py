"""The parts that file schemas are made of.

They are pydantic's core schemas, not models: a validator for all of config.json is built in a
millisecond or two, where model classes would add tens to every start.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, ClassVar

from pydantic_core import core_schema as core
from pydantic_core.core_schema import CoreSchema, TypedDictField

from ama.adapters.hints import SchemaBuilder
from ama.domain.phrase import phrase
from ama.domain.text import camel_case, is_url

_LARGEST_EXACT_NUMBER = 2**53

ANYTHING = core.any_schema()
FLAG = core.bool_schema(strict=True)
TEXT = core.str_schema(strict=True, strip_whitespace=True)
VERBATIM = core.str_schema(strict=True)
NAME = core.str_schema(strict=True, strip_whitespace=True, min_length=1)
COUNT = core.int_schema(strict=True, ge=0, le=_LARGEST_EXACT_NUMBER)
POSITIVE_COUNT = core.int_schema(strict=True, ge=1, le=_LARGEST_EXACT_NUMBER)
AMOUNT = core.float_schema(strict=True, ge=0, allow_inf_nan=False)
ANY_OBJECT = core.dict_schema(core.str_schema(), ANYTHING)


def one_of(*choices: object) -> CoreSchema:
    return core.literal_schema(list(choices))


def array(item: CoreSchema) -> CoreSchema:
    # Only its first fault: a record of each of a million would fill the memory.
    return core.list_schema(item, fail_fast=True)


def table(name: CoreSchema, value: CoreSchema) -> CoreSchema:
    """An object whose keys the user chooses."""
    return core.dict_schema(name, value, fail_fast=True)


def nullable(shape: CoreSchema) -> CoreSchema:
    return core.nullable_schema(shape)


def either(*shapes: CoreSchema, rule: str) -> CoreSchema:
    """`rule` is the one complaint, in place of one for each shape."""
    return core.union_schema(list(shapes), custom_error_type="either", custom_error_message=rule)


def text_where(holds: Callable[[str], object], rule: str, base: CoreSchema = TEXT) -> CoreSchema:
    def check(text: str) -> str:
        if not holds(text):
            raise ValueError(rule)
        return text

    return core.no_info_after_validator_function(check, base)


def text_like(pattern: str, rule: str) -> CoreSchema:
    return text_where(lambda text: re.fullmatch(pattern, text), rule)


def key(
    shape: CoreSchema, description: str, *, default: object = None, required: bool = False
) -> TypedDictField:
    """`default` is for readers only: validation adds nothing to what was written."""
    notes: dict[str, object] = {"description": description}
    if default is not None:
        notes["default"] = list(default) if isinstance(default, tuple) else default
    return core.typed_dict_field(shape, required=required, metadata={"pydantic_js_updates": notes})


def record(**keys: TypedDictField) -> CoreSchema:
    """An object with known keys."""
    return core.typed_dict_schema(keys, extra_behavior="forbid")


class _ConfigBuilder(SchemaBuilder):
    """Checks what a user wrote, and leaves it as JSON data."""

    scalars: ClassVar = {bool: FLAG, int: COUNT, float: AMOUNT, str: NAME}

    def sequence(self, item: Any) -> CoreSchema:
        return array(self.build(item))


def record_of(cls: Any, descriptions: Mapping[str, str], **shapes: CoreSchema) -> CoreSchema:
    """A dataclass's fields, types and defaults. `shapes` says what a type cannot."""
    keys = {}
    for field in fields(cls):
        name = camel_case(field.name)
        shape = shapes.get(name) or _ConfigBuilder().build(field.type)
        default = None if is_dataclass(field.type) else field.default
        keys[name] = key(shape, descriptions.get(name, ""), default=default)
    return record(**keys)


def _base_url(text: str) -> str:
    if not is_url(text):
        raise ValueError(phrase("should be a URL such as https://relay.example/v1"))
    return text.rstrip("/")


BASE_URL = core.no_info_after_validator_function(_base_url, TEXT)
VERSION = key(one_of(1), "The version of this file's format.", default=1)
