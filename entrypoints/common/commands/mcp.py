"""`/mcp`: list the MCP servers, or add, remove, restart or sign in to one."""

import os
import shlex
from collections.abc import Iterable

from ama.common.commands.app import App
from ama.common.language import tr
from ama.domain.errors import UsageError
from ama.domain.phrase import joined, phrase
from ama.domain.text import one_line

_USAGE = phrase(
    "Type /mcp add NAME with a URL or a command, or /mcp remove, restart or login with a NAME. "
    "For more options, run `ama mcp add` in a shell."
)
# The list of servers is part of the cached prefix.
_LATER = phrase("That applies from the next session.")


async def mcp(app: App, typed: str) -> None:
    verb, _, rest = typed.partition(" ")
    name = rest.strip()
    if not verb:
        _show(app)
    elif verb == "add":
        _add(app, rest)
    elif verb == "remove" and name:
        await _remove(app, name)
    elif verb in ("restart", "login") and name:
        work = app.session.restart_mcp_server(name, login=verb == "login")
        await app.wait_for(phrase("Connecting"), work)
        _show(app, only=name)
    else:
        raise UsageError(_USAGE)


def choices(app: App, typed: str) -> Iterable[str]:
    names = [each.name for each in app.session.mcp_servers()]
    return ["add", *(f"{verb} {name}" for verb in ("restart", "login", "remove") for name in names)]


def _show(app: App, only: str | None = None) -> None:
    from ama.common.mcp import status_text

    states = [each for each in app.session.mcp_servers() if only in (None, each.name)]
    if not states:
        app.printer.notice(phrase("This session has no MCP server. Add one with /mcp add."))
        return
    errors = ((each, each.last_error or "") for each in states)
    app.printer.table(
        (each.name, one_line(tr("{status}. {error}", status=status_text(each), error=error)))
        for each, error in errors
    )


def _add(app: App, typed: str) -> None:
    from ama.domain.mcp.server import McpServer, transport_to

    try:  # On Windows, a backslash belongs to a path.
        name, *target = shlex.split(typed.replace("\\", "\\\\") if os.name == "nt" else typed)
    except ValueError:
        raise UsageError(_USAGE) from None
    target = target[1:] if target[:1] == ["--"] else target
    if not target or name.startswith("-") or target[0].startswith("-"):
        raise UsageError(_USAGE)
    server = McpServer(name, transport_to(target, {}, {}))
    path = app.services.manage_mcp().files.add(server, to_project=False)
    app.printer.notice(joined((phrase("Added {name} to {path}.", name=name, path=path), _LATER)))


async def _remove(app: App, name: str) -> None:
    origins = {each.name: each.origin for each in app.session.mcp_servers()}
    path = await app.services.manage_mcp().remove(name, from_project=origins.get(name) == "project")
    removed = phrase("Removed {name} from {path}.", name=name, path=path)
    app.printer.notice(joined((removed, _LATER)))
