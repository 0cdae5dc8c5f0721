"""Wiring for MCP. It loads only if a server may be configured."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ama.adapters.auth.store import FileAuthStore
from ama.adapters.mcp.client import SdkClient
from ama.adapters.mcp.files import JsonMcpFiles, server_from
from ama.application.mcp.link import ServerLinks
from ama.application.mcp.source import McpTools
from ama.application.models.credentials import MaskHeldKeys
from ama.application.ports.system import Warn
from ama.application.ports.tools import BuiltinTools, ImageLoader
from ama.application.session.options import SessionOptions
from ama.application.session.parts import SessionParts
from ama.application.session.trust import ProjectTrust
from ama.domain.config import Paths
from ama.domain.mcp.server import McpServer
from ama.domain.secrets import Secrets
from ama.domain.settings import ToolSettings

if TYPE_CHECKING:
    from ama.application.mcp.manage import ManageServers


@dataclass(eq=False, repr=False, kw_only=True)
class Mcp:
    """The MCP servers of one runtime or command."""

    cwd: str
    environ: Mapping[str, str]
    paths: Paths
    settings: ToolSettings
    trust: ProjectTrust
    auth_store: FileAuthStore
    keys: MaskHeldKeys
    images: Callable[[], ImageLoader]
    secrets: Secrets
    warn: Warn

    @cached_property
    def files(self) -> JsonMcpFiles:
        paths = self.paths
        return JsonMcpFiles(
            paths.mcp_file, paths.project_mcp_file, self.trust.allows_mcp, self.warn
        )

    @cached_property
    def links(self) -> ServerLinks:
        client = SdkClient(self.cwd, self.environ, self.keys.held, self.auth_store, self.secrets)
        return ServerLinks(client, self.secrets)

    def servers_from(self, entries: Mapping[str, object]) -> tuple[McpServer, ...]:
        """Those that a program passes, in the shape of `mcpServers`."""
        found = (
            server_from(*each, "program", "mcp_servers", self.warn) for each in entries.items()
        )
        return tuple(filter(None, found))

    def manage(self) -> "ManageServers":
        from ama.application.mcp.manage import ManageServers

        self.keys()
        return ManageServers(self.files, self.links.client, self.secrets)

    def tools(
        self, options: SessionOptions, tools: BuiltinTools, session: Callable[[], SessionParts]
    ) -> McpTools | None:
        servers = (*(self.files.servers() if options.reads_project else ()), *options.mcp_servers)
        if not servers:
            return None
        return McpTools(
            {server.name: self.links.to(server) for server in servers},
            session,
            self.images,
            tools.save_output,
            self.secrets,
            self.settings.result_chars,
        )
