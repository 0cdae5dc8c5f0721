"""An MCP server: how to reach it, its tools and its state."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from fnmatch import fnmatchcase
from typing import Any, Literal

from ama.domain.errors import ConfigError, UsageError
from ama.domain.phrase import phrase
from ama.domain.value import value

Origin = Literal["user", "project", "program"]
"""Who named the server: mcp.json, the project's .mcp.json, or a program that embeds ama."""
Status = Literal["idle", "starting", "ready", "failed", "needs_login"]
"""An idle server starts when it is first needed, and a failed one when it is next needed."""


def usable_name(name: str) -> str:
    """A server's name without what a rule, or a call's `server/tool`, could not hold."""
    kept = (char if char.isprintable() and char not in "/()*?[]" else "_" for char in name[:64])
    return "".join(kept) or "_"


@value
class LocalCommand:
    """A server that ama starts, and talks to over stdin and stdout."""

    command: str
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None


@value
class HttpEndpoint:
    """A server that speaks streamable HTTP."""

    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    client_id: str | None = None
    """Of an OAuth client that was registered by hand."""
    client_secret: str | None = field(default=None, repr=False)
    callback_port: int = 0


def transport_to(
    target: Sequence[str], env: Mapping[str, str], headers: Mapping[str, str]
) -> LocalCommand | HttpEndpoint:
    """For what a person has typed: a URL, or a command with its arguments."""
    if "://" in target[0]:
        if env or target[1:]:
            raise UsageError(phrase("A URL takes no arguments and no --env. Use --header."))
        return HttpEndpoint(target[0], headers)
    if headers:
        raise UsageError(phrase("A command takes no --header. Use --env."))
    return LocalCommand(target[0], tuple(target[1:]), env)


@value
class McpServer:
    """One configured server. A `${VAR}` from a file is expanded only when the server starts."""

    name: str
    transport: LocalCommand | HttpEndpoint
    origin: Origin = "program"
    description: str = ""
    direct: tuple[str, ...] = ()
    """Patterns for the tools that are declared to the model like built-in ones."""
    start_timeout_ms: int = 60_000
    timeout_ms: int = 120_000
    """For one call."""

    def __post_init__(self) -> None:
        if self.name != usable_name(self.name):
            raise ConfigError(
                phrase(
                    "{name!r} cannot name an MCP server. Use up to 64 characters, without "
                    "slashes, brackets or wildcards.",
                    name=self.name[:80],
                )
            )

    def is_direct(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.direct)


@value
class McpTool:
    """A tool as its server lists it."""

    server: str
    name: str
    description: str
    schema: Mapping[str, Any]

    @property
    def address(self) -> str:
        return f"{self.server}/{self.name}"


@value
class McpServerState:
    """A server at one moment. Secrets are masked."""

    name: str
    origin: Origin
    status: Status
    tool_count: int | None = None
    last_error: str | None = None
