from collections.abc import Mapping
from typing import Any

from pydantic import create_model

from ama.adapters.hosts.parameters import UNUSABLE_TYPE, Parameters
from ama.domain.errors import UsageError


class PydanticAnswerType:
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
                f"{kind!r:.80} cannot be an output_type. Use a pydantic model, a dataclass, "
                "or another type that fits JSON."
            ) from error
        self.schema: Mapping[str, Any] = self._parameters.schema

    def parse(self, arguments: Mapping[str, Any]) -> Any:
        parsed = self._parameters.parse(arguments)
        return parsed.value if self._wrapped else parsed
