from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol

from ama.domain.conversation.messages import Content, ToolSpec
from ama.domain.models.model import Model
from ama.domain.permissions.action import Access, Action, Preview, Verdict
from ama.domain.value import value


@value
class ToolOutput:
    content: Content
    is_error: bool = False
    details: Any = None
    """JSON for the session file and the interface; the model never sees it."""
    ends_run: bool | None = None
    """This result is the answer: the model is not called again."""


@value
class ToolContext:
    model: Model
    judge: Callable[[Action], Verdict]
    """For a tool that meets files on its way, as a search does."""
    report_progress: Callable[[str], None]
    """Shows the latest output of a call that is still running."""


@value
class PlannedCall:
    action: Action
    run: Callable[[ToolContext], Awaitable[ToolOutput]]
    """Raises ToolError for what the model can mend. A cancel ends all that it started."""
    preview: Callable[[], Preview] | None = None
    """Raises ToolError if the call is bound to fail."""


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    @property
    def access(self) -> Access: ...

    def plan(self, arguments: Mapping[str, Any]) -> PlannedCall:
        """Check the arguments and say what the call would do, doing none of it.

        Raises ToolError.
        """
