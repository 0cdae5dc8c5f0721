"""The `bash` tool: runs a command and returns the end of its output."""

import asyncio
import os
import shlex
from typing import Any

from ama.adapters.shell.process import Exit, stream
from ama.adapters.tools.launch import Launch, prepare_launch
from ama.adapters.tools.output import Output
from ama.adapters.tools.specs import Bash
from ama.adapters.tools.workspace import Workspace, refuse_mask
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.conversation.messages import Text
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Action, Preview

MAX_TIMEOUT_MS = 600_000
MAX_COMMAND_KB = 900  # Within the 1 MB that macOS allows for a program's arguments.
_PROGRESS_EVERY_S = 0.1
_PROGRESS_CHARS = 4000


def plan_bash(arguments: Bash, workspace: Workspace) -> PlannedCall:
    if arguments.background:
        raise ToolError("There are no background jobs. Run the command in the foreground.")
    if not arguments.command.strip() or "\0" in arguments.command:
        raise ToolError("A command cannot be empty or hold a NUL character.")
    if len(arguments.command.encode()) > MAX_COMMAND_KB * 1024:
        raise ToolError(f"The command is over {MAX_COMMAND_KB} KB. Put its data in a file first.")
    if arguments.timeout_ms > MAX_TIMEOUT_MS:
        raise ToolError(f"timeoutMs is at most {MAX_TIMEOUT_MS}. Split the work if it needs more.")
    refuse_mask(arguments.command)
    cwd = workspace.resolve(arguments.cwd)
    # Rules and people see another folder as the `cd` that it amounts to.
    move = "" if cwd == workspace.cwd else f"cd {shlex.quote(cwd)} && "
    judged = move + arguments.command
    timeout_ms = arguments.timeout_ms or workspace.settings.bash_timeout_ms

    async def run(context: ToolContext) -> ToolOutput:
        if not os.path.isdir(cwd):
            raise ToolError(f"{cwd} is not a folder.")
        output = Output(workspace)
        reporting = asyncio.create_task(_report(output, context))
        try:
            async with prepare_launch(arguments.command, cwd, workspace, context) as launch:
                ended = await stream(
                    launch.argv,
                    cwd=cwd,
                    environ=launch.environ,
                    timeout_s=timeout_ms / 1000 or None,
                    on_stdout=output.feed,
                )
        finally:
            reporting.cancel()
        return _result(output, launch, ended, timeout_ms)

    def preview() -> Preview:
        return Preview("command", tuple(workspace.secrets.mask(judged).split("\n")))

    return PlannedCall(Action("bash", "execute", command=judged), run, preview)


async def _report(output: Output, context: ToolContext) -> None:
    reported = ""
    while True:
        await asyncio.sleep(_PROGRESS_EVERY_S)
        if (latest := output.latest(_PROGRESS_CHARS)) != reported:
            reported = latest
            context.report_progress(latest)


def _result(output: Output, launch: Launch, ended: Exit, timeout_ms: int) -> ToolOutput:
    failure = ""
    if ended.timed_out:
        failure = f"[Timed out after {timeout_ms} ms. Raise timeoutMs if it needs longer.]"
    elif ended.code:
        failure = f"[Exit code {ended.code}]" if ended.code > 0 else f"[Signal {-ended.code}]"
    printed = output.finish()
    note = launch.explain_failure(printed) if failure else ""
    text = "\n".join(filter(None, (printed, failure, note))) or "[No output]"
    details: dict[str, Any] = {"exitCode": ended.code}
    if output.spill_path:
        details["fullOutputPath"] = str(output.spill_path)
    return ToolOutput((Text(text),), is_error=bool(failure), details=details)
