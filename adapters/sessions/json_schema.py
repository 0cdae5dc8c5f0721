"""The JSON Schema of what the codec writes."""

from collections.abc import Sequence
from types import NoneType
from typing import Any, get_args, get_type_hints

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema as core
from pydantic_core.core_schema import CoreSchema, TypedDictField
from pydantic_core.core_schema import typed_dict_field as key_of

from ama.adapters.hints import SchemaBuilder
from ama.adapters.sessions.codec import record_fields, record_tag
from ama.domain.conversation.entries import Entry, Item, Unknown
from ama.domain.conversation.messages import Message
from ama.domain.usage import Usage


class PlainGenerator(GenerateJsonSchema):
    """Pydantic's generator, without a title for each key and with keys in their own order."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


def json_schemas(hints: Sequence[Any]) -> tuple[list[JsonSchemaValue], JsonSchemaValue]:
    """The schema of each hint, and the `$defs` that they refer to."""
    builder = _OutputBuilder()
    roots = core.tuple_schema([builder.build(hint) for hint in hints])
    whole = PlainGenerator().generate(core.definitions_schema(roots, [*builder.records.values()]))
    return whole["prefixItems"], whole.get("$defs", {})


class _OutputBuilder(SchemaBuilder):
    """Describes values as they are written: with their tag, and mostly without nulls."""

    def __init__(self) -> None:
        self.records: dict[str, CoreSchema] = {}

    def record(self, kind: Any) -> CoreSchema:
        ref = f"{kind.__module__}.{kind.__name__}"
        if ref not in self.records:
            self.records[ref] = core.any_schema()  # A placeholder, as a tree refers to itself.
            self.records[ref] = (
                core.union_schema([*self._entries()], ref=ref)
                if kind is Entry
                else core.typed_dict_schema(self._keys(kind), ref=ref)
            )
        return core.definition_reference_schema(ref)

    def _keys(self, kind: Any) -> dict[str, TypedDictField]:
        hints = get_type_hints(kind)
        keys = {key: key_of(core.literal_schema([tag])) for key, tag in record_tag(kind).items()}
        for name, key, keeps_null in record_fields(kind):
            hint = hints[name]
            if NoneType in get_args(hint) and not keeps_null:
                keys[key] = key_of(self.without_none(hint), required=False)
            else:
                keys[key] = key_of(self.build(hint), required=keeps_null or hint is not Any)
        return keys | {"totalTokens": key_of(self.build(int))} if kind is Usage else keys

    def _entries(self) -> list[CoreSchema]:
        kinds = [kind for kind in get_args(Item) if not issubclass(kind, Message | Unknown)]
        unknown = {"not": {"enum": ["message", *(kind.type for kind in kinds)]}}
        bodies = [
            {
                "type": key_of(core.literal_schema(["message"])),
                "message": key_of(self.build(Message)),
            },
            *map(self._keys, kinds),
            {"type": key_of(core.str_schema(metadata={"pydantic_js_updates": unknown}))},
        ]
        place = {
            "id": key_of(self.build(str)),
            "parentId": key_of(self.build(str | None)),
            "timestamp": key_of(core.datetime_schema()),
        }
        return [core.typed_dict_schema(body | place) for body in bodies]
