from collections.abc import Mapping, Sequence
from typing import Protocol

from ama.application.ports.tools import Tool
from ama.domain.conversation.messages import ToolResultMessage


class Workbench(Protocol):
    """The built-in tools of one session."""

    @property
    def tools(self) -> Mapping[str, Tool]: ...

    def revert(self, results: Sequence[ToolResultMessage]) -> tuple[str, ...]:
        """Take back what `write` and `edit` did in these results, given oldest first.

        Returns the paths restored. Raises AmaError, with nothing changed, if a file has
        changed since.
        """
