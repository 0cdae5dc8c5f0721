"""Ports for MCP: the files that name servers, and the client that talks to them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ama.domain.errors import AmaError
from ama.domain.mcp.server import McpServer, McpTool
from ama.domain.value import value


class ServerFailed(AmaError):
    """The connection could not be made, or is of no more use."""

    code = "mcp_failed"


class LoginNeeded(ServerFailed):
    code = "mcp_login_needed"


class SessionExpired(ServerFailed):
    """The server has forgotten the connection. It did not run the request."""


@value
class McpResult:
    text: str
    images: tuple[bytes, ...] = ()
    is_error: bool = False


class McpConnection(Protocol):
    """Requests raise ServerFailed, or ToolError if the server refuses one and goes on."""

    @property
    def instructions(self) -> str: ...

    @property
    def failure(self) -> ServerFailed | None:
        """Why it has ended; None while it is open."""

    @property
    def left_out(self) -> Mapping[str, str]:
        """The malformed tools that the latest list lacks, each with a sentence that says why."""

    async def list_tools(self) -> Sequence[McpTool]: ...

    async def call(
        self, tool: str, arguments: Mapping[str, Any], report_progress: Callable[[str], None]
    ) -> McpResult:
        """A cancel tells the server to stop the call."""

    async def close(self) -> None:
        """Ends all processes that it started."""


class McpClient(Protocol):
    """Each method raises an AmaError that names the cause and the next step."""

    async def connect(self, server: McpServer) -> McpConnection:
        """It never asks the user anything. A cancel leaves no process behind."""

    async def login(self, server: McpServer, show_url: Callable[[str], None]) -> None:
        """Sign in through the browser, and store the tokens."""

    async def forget_login(self, server: McpServer) -> None: ...


class McpFiles(Protocol):
    """The user's mcp.json and the project's .mcp.json."""

    def servers(self) -> Sequence[McpServer]:
        """The user's, and the project's if it is trusted. A broken one is reported and left out."""

    def add(self, server: McpServer, *, to_project: bool) -> str:
        """Returns the file's path. Raises UsageError for a taken name, or a secret to share."""

    def remove(self, name: str, *, from_project: bool) -> str:
        """Returns the file's path. Raises UsageError if it has no such server."""
