"""The `bash` tool: runs a command and returns the end of its output, or leaves it as a job."""

import os
import shlex
from collections.abc import Callable
from dataclasses import replace

from ama.adapters.tools.command import Command
from ama.adapters.tools.specs import Bash
from ama.adapters.tools.workspace import Workspace, refuse_mask
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.conversation.messages import Text, text_of
from ama.domain.conversation.size import CHARS_PER_TOKEN
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Action, Preview, Verdict
from ama.domain.text import clip_middle
from ama.domain.tool_spellings import MAX_TIMEOUT_MS

_LEAST_CHARS = 600  # Room for the notes that end a result.
MAX_COMMAND_KB = 900  # Within the 1 MB that macOS allows for a program's arguments.
MAX_RUNNING_JOBS = 16
_STARTED = (
    "[Job {} runs in the background, with no time limit, until the session ends. You are told "
    "when it ends, but not woken: if you need its result, wait for it before your last reply.]"
)
_MOVED = "[The user moved it to the background, where it goes on as job {}.]"


def plan_bash(arguments: Bash, workspace: Workspace) -> PlannedCall:
    _check(arguments)
    planned = _plan(arguments, workspace)

    async def run_clipped(context: ToolContext) -> ToolOutput:
        output = await planned.run(context)
        text = workspace.secrets.mask(text_of(output.content))
        clipped = clip_middle(text, max(arguments.max_tokens * CHARS_PER_TOKEN, _LEAST_CHARS))
        return replace(output, content=(Text(clipped),))

    return replace(planned, run=run_clipped) if arguments.max_tokens else planned


def _plan(arguments: Bash, workspace: Workspace) -> PlannedCall:
    if arguments.job:
        from ama.adapters.tools.jobs import plan_job

        return plan_job(
            replace(arguments, timeout_ms=arguments.timeout_ms or arguments.wait_ms), workspace
        )
    _check_new_command(arguments, workspace)
    cwd = workspace.resolve(arguments.cwd)
    # Rules and people see another folder as the `cd` that it amounts to.
    move = "" if cwd == workspace.cwd else f"cd {shlex.quote(cwd)} && "
    judged = move + arguments.command
    action = Action("bash", "execute", command=judged, leaves_sandbox=arguments.outside_sandbox)

    may_run_on = arguments.background or arguments.wait_ms > 0

    async def run(context: ToolContext) -> ToolOutput:
        if not os.path.isdir(cwd):
            raise ToolError(f"{cwd} is not a folder.")
        # Input for a job goes where the job runs, whatever the mode is by then.
        started = replace(action, leaves_sandbox=not context.confined)
        command = Command(arguments.command, started, workspace, has_stdin=arguments.background)
        await command.start(cwd, context)
        try:
            await _follow(command, arguments, workspace, context)
        except BaseException:
            await command.stop()
            raise
        if command.ended:
            command.raise_failure()
            return command.result(context)
        job_id = workspace.jobs.add(command)
        note = _STARTED if may_run_on else _MOVED
        return command.result(context, note.format(job_id), job=job_id)

    def preview() -> Preview:
        return Preview("command", tuple(workspace.secrets.mask(judged).split("\n")))

    async def check_looking(judge: Callable[[Action], Verdict]) -> Verdict | None:
        from ama.adapters.tools import looking

        return await looking.check_looking(judged, workspace.cwd, workspace.environ, judge)

    return PlannedCall(action, run, preview, check_looking)


async def _follow(
    command: Command, arguments: Bash, workspace: Workspace, context: ToolContext
) -> None:
    """Returns once the command has ended, or is to go on as a job."""
    if arguments.wait_ms:
        await command.watch(context, arguments.wait_ms / 1000, arguments.until)
        return
    if arguments.background and not arguments.until:
        return
    timeout_ms = arguments.timeout_ms or workspace.settings.bash_timeout_ms
    in_time = await command.watch(context, timeout_ms / 1000 or None, arguments.until)
    if not in_time and not arguments.background:
        await command.stop(timed_out_ms=timeout_ms)


def _check(arguments: Bash) -> None:
    if "\0" in arguments.command:
        raise ToolError("A command cannot hold a NUL character.")
    if len(arguments.command.encode()) > MAX_COMMAND_KB * 1024:
        raise ToolError(f"The command is over {MAX_COMMAND_KB} KB. Put its data in a file first.")
    if arguments.wait_ms and arguments.timeout_ms:
        raise ToolError("Give timeoutMs or a time to yield, not both.")
    if max(arguments.timeout_ms, arguments.wait_ms) > MAX_TIMEOUT_MS:
        raise ToolError(f"timeoutMs is at most {MAX_TIMEOUT_MS}. Split the work if it needs more.")
    refuse_mask(arguments.command)


def _check_new_command(arguments: Bash, workspace: Workspace) -> None:
    if arguments.stop:
        raise ToolError("stop needs job, the id of the job to stop.")
    if arguments.until and not arguments.background:
        raise ToolError("until needs job or background.")
    if not arguments.command.strip():
        raise ToolError("command is missing or empty.")
    running = sum(not job.ended for job in workspace.jobs.by_id.values())
    if (arguments.background or arguments.wait_ms) and running >= MAX_RUNNING_JOBS:
        raise ToolError(f"{running} jobs are running, which is the limit. Stop one first.")
