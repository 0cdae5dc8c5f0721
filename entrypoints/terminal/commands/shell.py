"""`!command` and `!!command`. The user typed it, so no rule or question stands in its way."""

from ama.application.events import ToolExecutionEnd, ToolExecutionStart, ToolExecutionUpdate
from ama.application.ports.tools import ToolContext, ToolOutput
from ama.domain.conversation.messages import Text, text_of
from ama.domain.errors import UsageError
from ama.terminal.conversation import Conversation

_TIMEOUT_MS = 600_000


async def run_shell(talk: Conversation, typed: str) -> None:
    mark = "!!" if typed.startswith("!!") else "!"
    if not (command := typed.removeprefix(mark).strip()):
        raise UsageError(f"Put a command after {mark}, such as {mark}git status.")
    talk.require_idle()
    session, narrate, mask = talk.session, talk.narrator, talk.wiring.shared.secrets().mask
    planned = session.toolbox.known["bash"].plan({"command": command, "timeoutMs": _TIMEOUT_MS})

    def report(partial: str) -> None:
        narrate(ToolExecutionUpdate(mark, mark, mask(partial)))

    async def run() -> ToolOutput:
        narrate(ToolExecutionStart(mark, mark, {"command": mask(command)}))
        output = ToolOutput((Text("Stopped."),), is_error=True)
        try:
            ran = await planned.run(ToolContext(session.model, session.permissions.judge, report))
            output = ToolOutput((Text(mask(text_of(ran.content))),), ran.is_error, ran.details)
        finally:
            narrate(ToolExecutionEnd(mark, mark, output, output.is_error))
        return output

    output = await talk.errand("Running", run())
    if mark == "!":
        session.record_shell(command, text_of(output.content), output.details["exitCode"])
