"""The `McpClient` port. The SDK takes most of a second to import, so it loads on first use."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from dataclasses import field
from importlib import import_module

from ama.adapters.auth.store import FileAuthStore
from ama.application.ports.mcp import McpConnection, ServerFailed
from ama.domain.errors import UsageError
from ama.domain.mcp.server import HttpEndpoint, McpServer
from ama.domain.phrase import phrase
from ama.domain.secrets import Secrets
from ama.domain.value import value


@value
class SdkClient:
    cwd: str
    environ: Mapping[str, str] = field(repr=False)
    held_keys: Callable[[], Collection[str]]
    auth_store: FileAuthStore
    secrets: Secrets

    async def connect(self, server: McpServer) -> McpConnection:
        server = self._expanded(server)
        # In a thread, so that the interface stays alive meanwhile.
        await asyncio.to_thread(import_module, "ama.adapters.mcp.connection")
        from ama.adapters.mcp.connection import SdkConnection
        from ama.adapters.mcp.http import HttpTransport
        from ama.adapters.mcp.stdio import StdioTransport

        at = server.transport
        if isinstance(at, HttpEndpoint):
            return await SdkConnection.open(
                server, HttpTransport(at, self.environ, self.auth_store)
            )
        program = StdioTransport(at, self.cwd, self.environ)
        try:
            return await SdkConnection.open(server, program)
        except ServerFailed:
            if not program.has_quit:
                raise
        # An older server may quit if the first message is anything but the older handshake.
        program = StdioTransport(at, self.cwd, self.environ)
        return await SdkConnection.open(server, program, "legacy")

    async def login(self, server: McpServer, show_url: Callable[[str], None]) -> None:
        at = self._expanded(server).transport
        if not isinstance(at, HttpEndpoint):
            raise UsageError(
                phrase(
                    "'{server}' is a local program. Give it its keys in `env`.", server=server.name
                )
            )
        await asyncio.to_thread(import_module, "ama.adapters.mcp.http")
        from ama.adapters.mcp.http import HttpTransport

        await HttpTransport(at, self.environ, self.auth_store).login(show_url)

    async def forget_login(self, server: McpServer) -> None:
        at = self._expanded(server).transport
        if isinstance(at, HttpEndpoint) and self.auth_store.mcp_login(at.url):
            async with self.auth_store.locked():
                self.auth_store.save_mcp_login(at.url, None)

    def _expanded(self, server: McpServer) -> McpServer:
        from ama.domain.mcp.variables import editor_variables, expanded, secrets_of

        for secret in secrets_of(server, self.environ):
            self.secrets.add(secret)
        variables = {**editor_variables(self.cwd, self.environ), **self.environ}
        return expanded(server, variables, self.held_keys())
