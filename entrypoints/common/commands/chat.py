"""The slash commands of a face that has only a chat, and so no keys and no `!`."""

from typing import Protocol

from ama.application.session.trust import ProjectTrust
from ama.common.commands.app import App
from ama.common.commands.table import SHARED, Command, own_commands
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase


class ChatApp(App, Protocol):
    trust: ProjectTrust


async def _help(app: App, _: str) -> None:
    rows = [(f"{name} {c.arguments}".strip(), c.summary) for name, c in IN_CHAT.items()]
    app.printer.table([*rows, *own_commands(app.session)])


async def _shell(app: App, typed: str) -> None:
    command = typed.removeprefix("--private")
    await app.session.run_shell(command.strip(), tell_model=command == typed)


async def _background(app: App, _: str) -> None:
    if not app.session.move_to_background():
        raise UsageError(phrase("No command is running that could go on as a job."))


async def _trust(app: ChatApp, _: str) -> None:
    """A command and not a question, since an editor may answer every question with yes."""
    trust = app.trust
    if trust.given is False:
        raise UsageError(phrase("A flag or a profile forbids trusting a project. Remove it first."))
    trust.answer(True)
    await SHARED["/reload"](app, "")
    if trust.has_mcp_file():
        app.printer.notice(phrase("The servers in .mcp.json load from the next session."))


IN_CHAT: dict[str, Command[ChatApp]] = {
    "/help": Command(_help, "", phrase("List the commands")),
    **SHARED,
    "/shell": Command(
        _shell, "[--private] command", phrase("Run it, and show the model its output")
    ),
    "/background": Command(_background, "", phrase("Let the running command go on as a job")),
    "/trust": Command(
        _trust, "", phrase("Trust this project, and load what it has"), needs_idle=True
    ),
}
