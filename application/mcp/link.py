"""The link to one MCP server, which connects when it is needed, and again after a failure."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, Self, TypeVar

from ama.application.ports.mcp import (
    LoginNeeded,
    McpClient,
    McpConnection,
    McpResult,
    ServerFailed,
    SessionExpired,
)
from ama.domain.errors import AmaError, ToolError
from ama.domain.mcp.server import McpServer, McpServerState, McpTool, Status
from ama.domain.notice import Notice, Notify
from ama.domain.phrase import joined
from ama.domain.secrets import Secrets
from ama.domain.text import printable
from ama.domain.value import component

T = TypeVar("T")


class ServerLink:
    """Sessions that share it each enter it, and the last to leave ends the server.

    Its requests raise ToolError.
    """

    def __init__(self, server: McpServer, client: McpClient, secrets: Secrets) -> None:
        self.server = server
        self._client = client
        self._secrets = secrets
        self._connection: McpConnection | None = None
        self._connecting = asyncio.Lock()
        self._tools: Sequence[McpTool] | None = None
        self._last_error: AmaError | None = None
        self._failed_start: ServerFailed | None = None
        self._users = 0

    async def __aenter__(self) -> Self:
        self._users += 1
        return self

    async def __aexit__(self, *error: object) -> None:
        self._users -= 1
        if not self._users:
            await self.disconnect()

    @property
    def instructions(self) -> str:
        return self._connection.instructions if self._connection else ""

    @property
    def left_out(self) -> Mapping[str, str]:
        """Why each malformed tool is missing from the list."""
        return self._connection.left_out if self._connection else {}

    def state(self) -> McpServerState:
        ending = self._connection.failure if self._connection else None
        error = ending or self._last_error
        status: Status = "idle"
        if self._connection and not ending:
            status = "ready"
        elif self._connecting.locked():
            status = "starting"
        elif error:
            status = "needs_login" if isinstance(error, LoginNeeded) else "failed"
        count = None if self._tools is None else len(self._tools)
        left_out = self._secrets.mask(joined(self.left_out.values(), " ")) or None
        last_error = self._shown(error) if error else left_out
        return McpServerState(self.server.name, self.server.origin, status, count, last_error)

    async def list_tools(self) -> Sequence[McpTool]:
        """Asked afresh, as a server may change its list at any time."""
        self._tools = await self._request(lambda connection: connection.list_tools())
        return self._tools

    async def tools_including(self, name: str) -> Sequence[McpTool]:
        """The latest list, or a fresh one if that lacks this tool."""
        if self._tools and any(tool.name == name for tool in self._tools):
            return self._tools
        return await self.list_tools()

    async def call(
        self, tool: str, arguments: Mapping[str, Any], report_progress: Callable[[str], None]
    ) -> McpResult:
        return await self._request(lambda to: to.call(tool, arguments, report_progress))

    async def login(self, notify: Notify) -> None:
        await self._client.login(
            self.server, lambda url: notify(Notice("mcp_sign_in", {"url": url}))
        )

    async def restart(self) -> McpServerState:
        """Connect afresh. A failure is in the state, and is not raised."""
        await self.disconnect()
        self._last_error = None
        try:
            await self.list_tools()
        except ToolError as error:
            self._last_error = self._last_error or error
        return self.state()

    async def disconnect(self) -> None:
        connection, self._connection, self._tools = self._connection, None, None
        if connection:
            await connection.close()

    async def _request(self, send: Callable[[McpConnection], Awaitable[T]]) -> T:
        try:
            try:
                return await self._send(send)
            except SessionExpired:
                return await self._send(send)
        except ToolError:
            raise
        except AmaError as error:
            self._last_error = error
            message = f"The MCP server '{self.server.name}' failed. {self._shown(error)}"
            raise ToolError(message) from error

    async def _send(self, send: Callable[[McpConnection], Awaitable[T]]) -> T:
        connection = await self._connected()
        try:
            return await send(connection)
        except ServerFailed:
            if connection is self._connection:  # Another call may have replaced it meanwhile.
                await self.disconnect()
            raise

    async def _connected(self) -> McpConnection:
        """Calls that wait for the same start share its failure, or each would wait as long."""
        earlier = self._failed_start
        async with self._connecting:
            if self._failed_start and self._failed_start is not earlier:
                raise self._failed_start
            if self._connection and self._connection.failure:
                self._last_error = self._connection.failure
                await self.disconnect()
            try:
                self._connection = self._connection or await self._client.connect(self.server)
            except ServerFailed as error:
                self._failed_start = error
                raise
            return self._connection

    def _shown(self, error: AmaError) -> str:
        return self._secrets.mask(printable(error.message))


@component
class ServerLinks:
    """The links of one runtime, so that a new session goes on with the running servers."""

    client: McpClient
    secrets: Secrets
    _links: list[ServerLink] = field(default_factory=list)

    def to(self, server: McpServer) -> ServerLink:
        link = next((link for link in self._links if link.server == server), None)
        if link is None:
            self._links.append(link := ServerLink(server, self.client, self.secrets))
        return link
