"""`/mcp`: list the MCP servers, restart one, or sign in to it."""

from collections.abc import Iterable

from ama.common.commands.app import App
from ama.common.language import tr
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase
from ama.domain.text import one_line

_VERBS = ("restart", "login")


async def mcp(app: App, typed: str) -> None:
    from ama.common.mcp import status_text

    states = app.session.mcp_servers()
    if typed:
        verb, _, name = typed.partition(" ")
        if verb not in _VERBS or not name:
            raise UsageError(phrase("Type /mcp, /mcp restart NAME or /mcp login NAME."))
        work = app.session.restart_mcp_server(name.strip(), login=verb == "login")
        await app.wait_for(phrase("Connecting"), work)
        states = tuple(each for each in app.session.mcp_servers() if each.name == name.strip())
    if not states:
        app.printer.notice(phrase("No MCP server is configured. Add one with `ama mcp add`."))
        return
    errors = ((each, each.last_error or "") for each in states)
    app.printer.table(
        (each.name, one_line(tr("{status}. {error}", status=status_text(each), error=error)))
        for each, error in errors
    )


def choices(app: App, typed: str) -> Iterable[str]:
    return [f"{verb} {each.name}" for verb in _VERBS for each in app.session.mcp_servers()]
