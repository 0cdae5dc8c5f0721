"""Checking, removing and signing in to the configured MCP servers, outside a session."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from ama.application.mcp.link import ServerLink
from ama.application.ports.mcp import McpClient, McpFiles
from ama.domain.errors import ConfigError, UsageError
from ama.domain.mcp.server import McpServer, McpServerState
from ama.domain.notice import Notify
from ama.domain.phrase import phrase
from ama.domain.secrets import Secrets
from ama.domain.value import value


@value
class ManageServers:
    files: McpFiles
    client: McpClient
    secrets: Secrets

    async def check(self) -> Sequence[McpServerState]:
        """Start every server, ask for its tools, and stop it again."""
        return await asyncio.gather(*map(self._tried, self.files.servers()))

    async def login(self, name: str, notify: Notify) -> McpServerState:
        server = self._named(name)
        if server is None:
            raise UsageError(
                phrase("There is no MCP server '{name}'. See `ama mcp list`.", name=name)
            )
        await ServerLink(server, self.client, self.secrets).login(notify)
        return await self._tried(server)

    async def remove(self, name: str, *, from_project: bool) -> str:
        """Returns the file's path. The login goes too, unless another server has that address."""
        server = self._named(name)
        path = self.files.remove(name, from_project=from_project)
        if server and server.transport not in [each.transport for each in self.files.servers()]:
            with suppress(ConfigError):  # Without its variables, its address is unknown.
                await self.client.forget_login(server)
        return path

    def _named(self, name: str) -> McpServer | None:
        return next((server for server in self.files.servers() if server.name == name), None)

    async def _tried(self, server: McpServer) -> McpServerState:
        async with ServerLink(server, self.client, self.secrets) as link:
            return await link.restart()
