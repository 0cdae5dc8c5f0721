"""What the `bash` tool does with a background job: read it, wait for it, write to it, stop it."""

import re
import shlex
from dataclasses import replace

from ama.adapters.tools.command import Command
from ama.adapters.tools.specs import Bash
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Action, Preview

MAX_INPUT_KB = 900
_ANSWER_S = 0.5
_SHORTEST_REAL_WAIT_S = 1
_ONE_PROGRAM = r"(cd [^;|&#<(\n]+&& )*[^;|&#<(\n]+"


def plan_job(arguments: Bash, workspace: Workspace) -> PlannedCall:
    number, line = arguments.job, arguments.command
    job = workspace.jobs.by_id.get(number)
    if job is None:
        known = ", ".join(map(str, workspace.jobs.by_id)) or "none"
        raise ToolError(f"There is no job {number}. This session's jobs: {known}.")
    if arguments.background or arguments.cwd or arguments.outside_sandbox:
        raise ToolError("background, cwd and outsideSandbox are for a new command, not with job.")
    if arguments.stop and (line or arguments.until):
        raise ToolError("stop goes without command and until. Make two calls.")
    if line and not line.endswith("\n"):
        line += "\n"
    wait_s = _wait_s(arguments, workspace)

    async def run(context: ToolContext) -> ToolOutput:
        waited = False
        if arguments.stop:
            await job.stop()
        else:
            if line:
                _send(job, number, line)
            waited = wait_s > 0 and not await job.watch(context, wait_s, arguments.until)
        state = "was stopped" if job.was_stopped else "has ended" if job.ended else "is running"
        return job.result(
            context,
            f"[Job {number} {state}.]",
            job=number,
            waited=waited and wait_s >= _SHORTEST_REAL_WAIT_S,
        )

    if not line:
        return PlannedCall(Action("bash", "read"), run)
    _require_open_stdin(job, number, line)
    shown = workspace.secrets.mask(_with_input(job.action.command or "", line))
    # With all earlier input, since one line can set the scene for the next or continue in it.
    action = replace(job.action, command=_with_input(job.action.command or "", job.sent + line))
    return PlannedCall(action, run, lambda: Preview("command", tuple(shown.split("\n"))))


def _wait_s(arguments: Bash, workspace: Workspace) -> float:
    if arguments.timeout_ms:
        return arguments.timeout_ms / 1000
    if arguments.until:
        return workspace.settings.bash_timeout_ms / 1000 or float("inf")
    return _ANSWER_S if arguments.command else 0


def _with_input(command: str, text: str) -> str:
    """The command as it would be written to get this input from the start."""
    command = command.removesuffix(" 2>&1")  # It changes nothing: a job has one output.
    fed = "<<< " + shlex.quote(text.removesuffix("\n"))
    # Of several programs, any may read it. The rules see that in a group, and ask.
    return f"{command} {fed}" if re.fullmatch(_ONE_PROGRAM, command) else f"{{ {command}\n}} {fed}"


def _require_open_stdin(job: Command, number: int, line: str) -> None:
    if job.ended:
        raise ToolError(f"Job {number} has ended, so it takes no input. To read it, omit command.")
    if job.stdin is None:
        raise ToolError(f"Job {number} began in the foreground, so it has no stdin.")
    if len((job.sent + line).encode()) > MAX_INPUT_KB * 1024:
        raise ToolError(f"A job takes {MAX_INPUT_KB} KB of input in all. Put the data in a file.")


def _send(job: Command, number: int, line: str) -> None:
    _require_open_stdin(job, number, line)  # Again: it may have ended during the question.
    if job.stdin:
        job.sent += line
        job.stdin.put_nowait(line.encode())
