"""A shell command that the user typed. No rule or question stands in its way."""

import uuid

from ama.application.events import ToolExecutionEnd, ToolExecutionStart, ToolExecutionUpdate
from ama.application.ports.tools import ToolContext, ToolOutput
from ama.application.session.event_bus import EventBus
from ama.application.session.transcript import Transcript
from ama.application.tools.permissions import Permissions
from ama.application.tools.toolbox import Toolbox
from ama.domain.conversation.messages import Text, text_of
from ama.domain.errors import UsageError
from ama.domain.models.model import Model
from ama.domain.phrase import phrase
from ama.domain.secrets import Secrets
from ama.domain.text import clip_middle, well_formed
from ama.domain.value import component, value

SHARED_SHELL, PRIVATE_SHELL = "!", "!!"
"""The tool names in its events, by whether the model is shown the output."""

_TIMEOUT_MS = 600_000


@value
class ShellResult:
    output: str
    exit_code: int | None
    """None if the command was stopped, or moved to the background."""


@component
class RunShell:
    toolbox: Toolbox
    permissions: Permissions
    transcript: Transcript
    bus: EventBus
    secrets: Secrets
    max_result_chars: int
    is_running_privately: bool = False

    async def __call__(self, command: str, model: Model, *, tell_model: bool) -> ShellResult:
        if not command.strip():
            raise UsageError(phrase("The command is empty. Give one, such as git status."))
        self.is_running_privately = not tell_model
        try:
            output = await self._run(command, model, SHARED_SHELL if tell_model else PRIVATE_SHELL)
        finally:
            self.is_running_privately = False
        result = ShellResult(text_of(output.content), (output.details or {}).get("exitCode"))
        if tell_model:
            code = result.exit_code
            ending = "has not finished" if code is None else f"exited with {code}"
            note = well_formed(f"The user ran `{command}`, which {ending}:\n{result.output}")
            self.transcript.tell_model(
                "ama.shell", clip_middle(self.secrets.mask(note), self.max_result_chars)
            )
        return result

    async def _run(self, command: str, model: Model, name: str) -> ToolOutput:
        call_id, mask = f"shell-{uuid.uuid4().hex[:8]}", self.secrets.mask
        planned = self.toolbox.known["bash"].plan({"command": command, "timeoutMs": _TIMEOUT_MS})

        def report(partial: str) -> None:
            self.bus.emit(ToolExecutionUpdate(call_id, name, mask(partial)))

        self.bus.emit(ToolExecutionStart(call_id, name, {"command": mask(command)}))
        output = ToolOutput((Text("Stopped."),), is_error=True)
        try:
            ran = await planned.run(ToolContext(model, self.permissions.judge, report))
            output = ToolOutput((Text(mask(text_of(ran.content))),), ran.is_error, ran.details)
        finally:
            self.bus.emit(ToolExecutionEnd(call_id, name, output, output.is_error))
        return output
