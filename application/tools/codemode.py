"""The `codemode` tool: a script that calls the other tools, and reports only what matters."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ama.application.ports.system import Clock
from ama.application.ports.tools import (
    BuiltinTools,
    MakeArgumentType,
    PlannedCall,
    ToolContext,
    ToolOutput,
)
from ama.domain.conversation.messages import ToolSpec
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Access, Action, Preview
from ama.domain.value import component, value

if TYPE_CHECKING:
    from ama.application.loop.run_tools import RunTools
    from ama.application.ports.scripts import ScriptRunner

_DESCRIPTION = (
    "Run a Python script in which each of your other tools is an async function: "
    "text = await read(path='a.py'); "
    "rows = json.loads(await mcp(call='server/tool', arguments={...})). "
    "You get only what it prints or returns, so use it to loop, chain calls or filter big "
    "results. A tool returns text (read: the whole file; bash: {output, exitCode}) or raises. "
    "asyncio.gather runs calls at once. A subset of Python: no open, os or network; no "
    "return_exceptions, Semaphore, yield, del or methods as values. json, re, math, "
    "collections, itertools, datetime and csv work. Variables do not outlive the script."
)


@value
class _Arguments:
    script: str


@component
class CodemodeTool:
    """A script itself needs no approval, since each of its calls is judged by itself."""

    run_script: "ScriptRunner"
    run_tools: Callable[[], "RunTools"]
    built_in: BuiltinTools
    clock: Clock
    argument_type: MakeArgumentType
    access: Access = "execute"
    """It may change anything, so no other call of the reply runs beside it."""

    def __post_init__(self) -> None:
        self._arguments = self.argument_type(_Arguments)
        self.spec = ToolSpec("codemode", _DESCRIPTION, self._arguments.schema)

    def plan(self, arguments: Mapping[str, Any]) -> PlannedCall:
        script = self._arguments.parse(arguments).script
        if not script.strip():
            raise ToolError("script is empty.")

        async def run(context: ToolContext) -> ToolOutput:
            from ama.application.tools.script_run import ScriptRun

            started = ScriptRun(self.run_tools(), self.built_in, self.clock, context)
            return await started(script, self.run_script)

        preview = Preview("text", tuple(script.split("\n")))
        return PlannedCall(Action("codemode", "read"), run, lambda: preview)
