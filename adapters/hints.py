"""Turns type hints into pydantic's core schemas, so that no shape is written twice.

`TypeAdapter` does the same, but importing `pydantic` would slow every start.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import MISSING, fields
from functools import cache
from os import PathLike
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Union, get_args, get_origin, is_typeddict

from pydantic_core import SchemaValidator
from pydantic_core import core_schema as core
from pydantic_core.core_schema import CoreSchema

from ama.domain.text import camel_case


class SchemaBuilder:
    """Builds the schema that turns JSON data with camelCase keys into values.

    A subclass overrides the parts in which its format differs.
    """

    scalars: ClassVar[Mapping[Any, CoreSchema]] = {
        Any: core.any_schema(),
        NoneType: core.none_schema(),
        str: core.str_schema(strict=True),
        bool: core.bool_schema(strict=True),
        int: core.int_schema(strict=True),
        float: core.float_schema(strict=True),
    }

    def build(self, hint: Any) -> CoreSchema:
        origin, args = get_origin(hint), get_args(hint)
        if origin in (Union, UnionType):
            present = self.without_none(hint)
            return core.nullable_schema(present) if NoneType in args else present
        if origin is Literal:
            return core.literal_schema(list(args))
        if origin in (tuple, list, Sequence):
            return self.sequence(args[0])
        if origin in (dict, Mapping):
            return core.dict_schema(values_schema=self.build(args[1]), strict=True)
        return self.scalars.get(hint) or self.record(hint)

    def without_none(self, union: Any) -> CoreSchema:
        members = [member for member in get_args(union) if member is not NoneType]
        return self.union(members) if len(members) > 1 else self.build(members[0])

    def union(self, members: Sequence[Any]) -> CoreSchema:
        return core.union_schema([self.build(member) for member in members])

    def sequence(self, item: Any) -> CoreSchema:
        return core.tuple_schema([self.build(item)], variadic_item_index=0)

    def record(self, kind: Any) -> CoreSchema:
        """The schema of a dataclass or `@value` class. It ignores unknown keys."""
        members = []
        for field in fields(kind):
            schema = self.build(field.type)
            if field.default is not MISSING:
                schema = core.with_default_schema(schema, default=field.default)
            elif field.default_factory is not MISSING:
                schema = core.with_default_schema(schema, default_factory=field.default_factory)
            key = camel_case(field.name)
            members.append(core.dataclass_field(field.name, schema, validation_alias=key))
        arguments = core.dataclass_args_schema(kind.__name__, members)
        names = [member["name"] for member in members]
        return core.dataclass_schema(kind, arguments, names, slots=hasattr(kind, "__slots__"))


class _ObjectBuilder(SchemaBuilder):
    """Checks Python objects, as a caller passes them. It looks into no mapping or record."""

    scalars: ClassVar = {
        **SchemaBuilder.scalars,
        str: core.is_instance_schema(str),
        # The strict check refuses a bool, which Python counts as an int.
        float: core.chain_schema(
            [core.is_instance_schema((int, float)), SchemaBuilder.scalars[float]]
        ),
    }

    def build(self, hint: Any) -> CoreSchema:
        origin = get_origin(hint)
        return (
            self.record(origin) if origin in (Callable, Mapping, PathLike) else super().build(hint)
        )

    def sequence(self, item: Any) -> CoreSchema:
        # A set will do, but not an iterator, which the check would use up.
        return core.chain_schema([self.record(Collection), core.list_schema(self.build(item))])

    def record(self, kind: Any) -> CoreSchema:
        is_class = isinstance(kind, type) and not is_typeddict(kind)
        return core.is_instance_schema(kind) if is_class else core.any_schema()


@cache
def type_test(hint: Any) -> Callable[[object], bool]:
    """A function that tells whether an object is of this type."""
    return SchemaValidator(_ObjectBuilder().build(hint)).isinstance_python
