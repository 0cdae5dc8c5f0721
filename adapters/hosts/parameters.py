"""A Python type as a tool's parameters, or as the type of a run's answer."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from ama.domain.errors import ToolError, UsageError
from ama.domain.phrase import phrase

UNUSABLE_TYPE = (PydanticUserError, NameError, TypeError, ValueError)
_MAX_FAULTS = 5


class _Untitled(GenerateJsonSchema):
    """Leaves out titles, which repeat the names and are paid for with every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Parameters:
    """The JSON Schema of a type, and the check of a call's arguments against it."""

    def __init__(self, kind: Any, *, refuse_unknown: bool = False) -> None:
        self._adapter: TypeAdapter[Any] = TypeAdapter(kind)
        self.schema = self._adapter.json_schema(schema_generator=_Untitled)
        self.schema.pop("title", None)
        # A nested model drops unknown members by default. pydantic can only overrule all models
        # at once, so not where one of them accepts any member.
        is_open = b'"additionalProperties":true' in to_json(self.schema)
        self._extra: Literal["forbid"] | None = "forbid" if refuse_unknown and not is_open else None

    def parse(self, arguments: Mapping[str, Any]) -> Any:
        """Raises ToolError, in words that tell the model what to mend."""
        try:
            # As JSON, so that a strict model takes its dates and tuples as they travel.
            return self._adapter.validate_json(to_json(arguments, fallback=dict), extra=self._extra)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}"
                for fault in error.errors()[:_MAX_FAULTS]
            )
            raise ToolError(f"Invalid arguments. {'; '.join(faults)}.") from error
        except Exception as error:  # pydantic passes on what a validator raises, but for two kinds.
            raise ToolError(f"Invalid arguments. A validator raised {error!r}.") from error


class PydanticAnswerType:
    """The `output_type` of an SDK call. The model gives it as the arguments of a tool."""

    def __init__(self, kind: Any) -> None:
        try:
            if isinstance(kind, Mapping):  # pydantic would take it for a schema of its own.
                raise TypeError(kind)
            self._parameters = Parameters(kind)
            # Vendors take only an object with named members as a tool's arguments.
            self._wrapped = "properties" not in self._parameters.schema
            if self._wrapped:
                self._parameters = Parameters(create_model("Answer", value=(kind, ...)))
        except UNUSABLE_TYPE as error:
            raise UsageError(
                phrase(
                    "{kind!r:.80} cannot be an output_type. Use a pydantic model, a dataclass, or "
                    "another type that fits JSON.",
                    kind=kind,
                )
            ) from error
        self.schema: Mapping[str, Any] = self._parameters.schema

    def parse(self, arguments: Mapping[str, Any]) -> Any:
        parsed = self._parameters.parse(arguments)
        return parsed.value if self._wrapped else parsed
