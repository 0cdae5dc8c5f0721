"""A session's MCP tools: the one fixed `mcp` tool, and those that are marked as direct."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ama.application.mcp.link import ServerLink
from ama.application.ports.tools import ImageLoader, PlannedCall, Tool
from ama.domain.conversation.messages import ToolSpec
from ama.domain.errors import ToolError, UsageError
from ama.domain.mcp.server import McpServer, McpServerState, McpTool
from ama.domain.notice import Notice
from ama.domain.permissions.action import Access
from ama.domain.phrase import phrase, with_commas
from ama.domain.secrets import Secrets
from ama.domain.text import one_line, printable
from ama.domain.value import component, value

if TYPE_CHECKING:
    from ama.application.mcp.calls import McpCalls
    from ama.application.session.parts import SessionParts

_USAGE = (
    "Use the tools of MCP servers. First `search` to get tools with their argument schemas, then "
    "`call` one with `arguments`. Servers: "
)
_PARAMETERS = {
    "type": "object",
    "properties": {
        "search": {"type": "string", "description": "Words, or server/words. server/ lists all."},
        "call": {"type": "string", "description": "server/tool"},
        "arguments": {"type": "object", "additionalProperties": True},
    },
}
_SERVER_LIST_BYTES = 400


@value
class _PlannedBy:
    """A tool whose calls a function plans."""

    spec: ToolSpec
    planner: Callable[[Mapping[str, Any]], PlannedCall]
    access: ClassVar[Access] = "execute"

    def plan(self, arguments: Mapping[str, Any]) -> PlannedCall:
        return self.planner(arguments)


@component
class McpTools:
    """A `ToolSource`. Only servers with direct tools start with it; the others, on first use."""

    links: Mapping[str, ServerLink]
    session: Callable[[], "SessionParts"]
    images: Callable[[], ImageLoader]
    save_output: Callable[[str, str], str | None]
    secrets: Secrets
    max_result_chars: int
    _tools: dict[str, Tool] = field(default_factory=dict)
    _loaded_calls: "McpCalls | None" = None

    def __post_init__(self) -> None:
        servers = [self.links[name].server for name in sorted(self.links)]
        spec = ToolSpec("mcp", _USAGE + _server_list(servers), _PARAMETERS)
        self._tools["mcp"] = _PlannedBy(spec, lambda arguments: self._calls().plan(arguments))

    def tools(self) -> Mapping[str, Tool]:
        return self._tools

    def states(self) -> tuple[McpServerState, ...]:
        return tuple(link.state() for link in self.links.values())

    async def restart(self, name: str, *, login: bool) -> McpServerState:
        if name not in self.links:
            raise UsageError(
                phrase(
                    "There is no MCP server '{name}'. Use {choices}.",
                    name=name,
                    choices=with_commas(self.links),
                )
            )
        if login:
            await self.links[name].login(lambda notice: self.session().bus.notify(notice, "info"))
        return await self.links[name].restart()

    async def __aenter__(self) -> Self:
        for link in self.links.values():
            await link.__aenter__()
        try:
            if "mcp" in self.session().toolbox.active:
                await self._declare_direct_tools()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        # All at once, since each server may take a moment to end. A cancel leaves none running.
        await asyncio.shield(asyncio.gather(*(link.__aexit__() for link in self.links.values())))

    async def _declare_direct_tools(self) -> None:
        """A conversation that has begun keeps the declarations that it began with."""
        links = [link for link in self.links.values() if link.server.direct]
        if not links:
            return
        from ama.domain.mcp.declaration import declared

        instructions = self.session().transcript.context.instructions
        sent = {spec.name: spec for spec in instructions.tools}
        for tools in await asyncio.gather(*map(self._direct_tools, links)):
            for tool in tools:
                spec = declared(tool)
                if spec.name in sent or not instructions.opened:
                    planner = self._calls().direct_planner(tool)
                    self._tools[spec.name] = _PlannedBy(sent.get(spec.name, spec), planner)

    async def _direct_tools(self, link: ServerLink) -> Sequence[McpTool]:
        try:
            tools = await link.list_tools()
        except ToolError as error:
            fields = {"server": link.server.name, "cause": link.state().last_error or error.message}
            self.session().bus.notify(Notice("mcp_not_declared", fields))
            return ()
        for name in filter(link.server.is_direct, link.left_out):
            self.session().bus.notify(Notice("mcp_tool_left_out", {"cause": link.left_out[name]}))
        return [tool for tool in tools if link.server.is_direct(tool.name)]

    def _calls(self) -> "McpCalls":
        from ama.application.mcp.calls import McpCalls

        self._loaded_calls = self._loaded_calls or McpCalls(
            self.links, self.images, self.save_output, self.secrets, self.max_result_chars
        )
        return self._loaded_calls


def _server_list(servers: Sequence[McpServer]) -> str:
    """Names with their descriptions if those fit, else as many names as fit."""
    about = {each.name: one_line(printable(each.description)) for each in servers}
    text = ", ".join(f"{name} ({words})" if words else name for name, words in about.items())
    names = list(about)
    while len(text.encode()) > _SERVER_LIST_BYTES:
        text = ", ".join(names if len(names) == len(about) else [*names, "and more"])
        names = names[: min(len(names) - 1, _SERVER_LIST_BYTES)]
    return text
