"""The built-in tools. Each is imported when it is first called."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ama.adapters.tools.specs import BUILT_IN
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import PlannedCall, Tool, ToolContext, ToolOutput
from ama.domain.conversation.messages import ToolResultMessage, ToolSpec
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Access

_Plan = Callable[[Mapping[str, Any], Workspace], PlannedCall]


class LocalWorkbench:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.tools: Mapping[str, Tool] = {
            spec.name: _BuiltInTool(spec, access, workspace) for access, spec in BUILT_IN
        }

    def revert(self, results: Sequence[ToolResultMessage]) -> tuple[str, ...]:
        from ama.adapters.tools.revert import revert

        return revert(results, self._workspace)


class _BuiltInTool:
    """Stands for the module of the tool's name, which has `Arguments` and `plan`."""

    def __init__(self, spec: ToolSpec, access: Access, workspace: Workspace) -> None:
        self.spec = spec
        self.access: Access = access
        self._workspace = workspace

    def plan(self, arguments: Mapping[str, Any]) -> PlannedCall:
        plan: _Plan = import_module(f"ama.adapters.tools.{self.spec.name}").plan
        with _as_tool_error():
            planned = plan(arguments, self._workspace)

        async def run(context: ToolContext) -> ToolOutput:
            with _as_tool_error():
                path = planned.action.path
                if path and os.path.realpath(path) != path:
                    raise ToolError(f"{path} became a link after it was checked. Call again.")
                return await planned.run(context)

        preview = planned.preview and _as_tool_error()(planned.preview)
        return PlannedCall(planned.action, run, preview)


@contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f"{str(error.filename)[:500]}: " if error.filename else ""
        raise ToolError(f"{where}{error.strerror or error}.") from error
