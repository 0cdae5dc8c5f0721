"""How the functions and types of a host, or of an SDK user, become ama's own."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from ama.application.ports.tools import Tool


class MakeTool(Protocol):
    def __call__(
        self,
        function: Callable[..., Any],
        name: str | None,
        description: str | None,
        needs_approval: bool,
    ) -> Tool:
        """Raises UsageError for a function that a model could not call."""


class AnswerType(Protocol):
    @property
    def schema(self) -> Mapping[str, Any]:
        """The JSON Schema of an object."""

    def parse(self, arguments: Mapping[str, Any]) -> Any:
        """Raises ToolError, saying what does not fit."""
