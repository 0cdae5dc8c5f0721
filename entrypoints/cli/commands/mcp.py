from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ama.cli.options import AsJson, Trust
from ama.cli.output import note, say, say_json, say_table
from ama.cli.startup import open_container, run_online
from ama.domain.errors import AmaError, UsageError
from ama.domain.phrase import phrase, translatable

if TYPE_CHECKING:
    from ama.domain.mcp.server import McpServerState

Name = Annotated[str, typer.Argument(metavar="NAME", help="The server's name.")]
InProject = Annotated[bool, typer.Option("--project", help="Use this folder's .mcp.json.")]


def add(
    name: Name,
    target: Annotated[
        list[str],
        typer.Argument(metavar="URL | -- COMMAND...", help="Its address, or how to start it."),
    ],
    env: Annotated[
        list[str] | None,
        typer.Option("--env", "-e", metavar="NAME=VALUE", help="A variable for the command."),
    ] = None,
    header: Annotated[
        list[str] | None,
        typer.Option("--header", "-H", metavar="NAME:VALUE", help="A header for the URL."),
    ] = None,
    description: Annotated[str, typer.Option(help="Tell the model what it is for.")] = "",
    direct: Annotated[
        bool, typer.Option("--direct", help="Declare its tools in every request.")
    ] = False,
    project: InProject = False,
) -> None:
    """Add a server, without starting it."""
    from ama.domain.mcp.server import McpServer, transport_to

    transport = transport_to(target, _pairs(env, "=", "--env"), _pairs(header, ":", "--header"))
    server = McpServer(name, transport, description=description, direct=("*",) if direct else ())
    path = open_container().tools.mcp().files.add(server, to_project=project)
    say(phrase("Added {name} to {path}. Check it with `ama mcp list`.", name=name, path=path))


def list_servers(trust: Trust = False, as_json: AsJson = False) -> None:
    """Start each server, and show its state and last error."""
    container = open_container(trust=trust or None)
    states = run_online(container, container.tools.mcp().manage().check())
    if as_json:
        say_json(list(map(container.reports.to_json_value(), states)))
    elif states:
        _show(states)
    else:
        say(phrase("No MCP server is configured. Add one with `ama mcp add NAME -- COMMAND`."))


def remove(name: Name, project: InProject = False, trust: Trust = False) -> None:
    """Remove a server and its login."""
    container = open_container(trust=trust or None)
    removing = container.tools.mcp().manage().remove(name, from_project=project)
    say(phrase("Removed {name} from {path}.", name=name, path=run_online(container, removing)))


def login(name: Name, trust: Trust = False) -> None:
    """Sign in to a server through the browser."""
    from ama.common.presenter import word

    container = open_container(trust=trust or None)
    manage = container.tools.mcp().manage()
    state = run_online(container, manage.login(name, lambda notice: note(word(notice))))
    if state.status != "ready":
        raise AmaError(
            phrase(
                "The login is stored, but {name} failed. {error}", name=name, error=state.last_error
            )
        )
    say(phrase("Signed in to {name}.", name=name))


def _pairs(given: list[str] | None, separator: str, flag: str) -> dict[str, str]:
    parts = [each.partition(separator) for each in given or ()]
    if not all(name.strip() and found for name, found, _ in parts):
        raise UsageError(
            phrase("Write {flag} NAME{separator}VALUE.", flag=flag, separator=separator)
        )
    return {name.strip(): text.strip() for name, _, text in parts}


def _show(states: Sequence["McpServerState"]) -> None:
    from ama.common.mcp import status_text

    rows = ((each.name, each.origin, status_text(each), each.last_error or "") for each in states)
    say_table(translatable(("NAME", "FROM", "STATE", "LAST ERROR")), rows)
