"""A tool's arguments, declared once as a value class: its JSON Schema, and the check of a call.

Every argument of a call either lands in a field or gets the call refused. What has only one
meaning, such as "5" for 5, is forgiven. Other agents' names for arguments are dealt with before,
in `domain/tool_spellings.py`.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import MISSING, fields
from typing import Any, ClassVar, Generic, TypeVar

from pydantic_core import PydanticCustomError, SchemaValidator, ValidationError
from pydantic_core import core_schema as core
from pydantic_core.core_schema import CoreSchema

from ama.adapters.hints import SchemaBuilder
from ama.domain.errors import ToolError
from ama.domain.text import camel_case, well_formed

T = TypeVar("T")


class ValueArguments(Generic[T]):
    """The `ArgumentType` of a class whose fields are text, counts, flags or tuples of such classes.

    A field's metadata joins its JSON Schema, except that `hidden` leaves the field out.
    """

    def __init__(self, kind: type[T]) -> None:
        self._shape = _ArgumentsBuilder().build(kind)
        self.schema: Mapping[str, Any] = self._shape["metadata"]

    def parse(self, arguments: Mapping[str, Any]) -> T:
        try:
            parsed: T = SchemaValidator(self._shape).validate_python(arguments)
        except ValidationError as error:
            fault = error.errors()[0]
            problem = "is missing" if fault["type"] == "missing" else fault["msg"]
            raise ToolError(f"Invalid arguments. {fault['loc'][-1]} {problem}.") from None
        return parsed


def _scalar(json_type: str, expected: str, shape: CoreSchema) -> CoreSchema:
    return core.custom_error_schema(
        shape, "scalar", custom_error_message=f"must be {expected}", metadata={"type": json_type}
    )


def _decoded(content: Any) -> Any:
    """Some models send every argument as JSON text."""
    if isinstance(content, str):
        with suppress(ValueError, RecursionError):
            return json.loads(content, strict=False)
    return content


def _as_objects(given: Any) -> list[Any]:
    content = _decoded(given)
    items = content if isinstance(content, list) else [content]
    if not items or not all(isinstance(item, Mapping) for item in items):
        raise PydanticCustomError("objects", "must be a list of one or more objects")
    return items


_TEXT = core.no_info_after_validator_function(well_formed, core.str_schema(strict=True))
# By way of text, because pydantic would take `true` for 1.
_COUNT = core.no_info_before_validator_function(lambda n: str(_decoded(n)), core.int_schema(ge=0))
_FLAG = core.no_info_before_validator_function(_decoded, core.bool_schema())


class _ArgumentsBuilder(SchemaBuilder):
    """Each schema that it builds has the JSON Schema for the model as its metadata."""

    scalars: ClassVar = {
        str: _scalar("string", "text", _TEXT),
        int: _scalar("integer", "a whole number from 0", _COUNT),
        bool: _scalar("boolean", "true or false", _FLAG),
    }

    def sequence(self, item: Any) -> CoreSchema:
        items = super().sequence(item)
        shown = {"type": "array", "items": self.build(item)["metadata"]}
        return core.no_info_before_validator_function(_as_objects, items, metadata=shown)

    def record(self, kind: Any) -> CoreSchema:
        declared = {camel_case(each.name): each for each in fields(kind)}
        offered = {name: each for name, each in declared.items() if "hidden" not in each.metadata}
        properties = {n: self.build(f.type)["metadata"] | f.metadata for n, f in offered.items()}
        shown: dict[str, Any] = {"type": "object", "properties": properties}
        if required := [name for name, each in offered.items() if each.default is MISSING]:
            shown["required"] = required

        def known(arguments: Mapping[str, Any]) -> dict[str, Any]:
            given = {name: content for name, content in arguments.items() if content is not None}
            if unknown := [name for name in given if name not in declared]:
                raise ToolError(
                    f"Invalid arguments. There is no argument {', '.join(unknown):.200}. "
                    f"Use only {', '.join(offered)}."
                )
            return given

        return core.no_info_before_validator_function(known, super().record(kind), metadata=shown)
