"""How a command of the `bash` tool is started: its arguments and its environment."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager

from ama.adapters.shell.process import shell_argv
from ama.adapters.shell.sandbox.repair import Repaired
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import ToolContext
from ama.domain.value import value

# Nobody is there to page, type a password or close an editor.
_UNATTENDED = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true"}


@value
class Launch:
    """A command that is ready to start."""

    argv: Sequence[str]
    environ: Mapping[str, str]
    explain_failure: Callable[[str], str] = lambda output: ""
    """Given the output of a run that failed, a note for the model; empty if there is none."""
    repair: Callable[[], Sequence[Repaired]] = tuple
    """Undoes what the command should not have changed."""


@asynccontextmanager
async def prepare_launch(
    command: str, cwd: str, workspace: Workspace, context: ToolContext
) -> AsyncIterator[Launch]:
    """Stay in the block until the command has ended. Raises ToolError if it must not start."""
    environ = {**workspace.environ, **_UNATTENDED, "PWD": cwd}
    argv = shell_argv(command, environ)
    if context.confined:
        sandbox = workspace.sandbox()
        async with sandbox.confine(argv, cwd, environ) as (wrapped, variables, repair):
            yield Launch(wrapped, variables, sandbox.explain_failure, repair)
    else:
        yield Launch(argv, environ)
