"""Planning and running what the model asks of MCP servers: a search, or a call."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from functools import partial
from itertools import islice
from typing import Any

from ama.application.mcp.link import ServerLink
from ama.application.ports.mcp import McpResult
from ama.application.ports.tools import ImageLoader, PlannedCall, ToolContext, ToolOutput
from ama.domain.conversation.messages import Image, Text
from ama.domain.errors import AmaError, ToolError
from ama.domain.mcp.declaration import original_arguments
from ama.domain.mcp.search import described, ranked, search_result
from ama.domain.mcp.server import McpTool
from ama.domain.permissions.action import Action, Preview
from ama.domain.secrets import MASK, Secrets
from ama.domain.text import clip_middle, printable
from ama.domain.value import component

_SHAPES = 'Send {"search": "words"}, or {"call": "server/tool", "arguments": {…}}.'
_INSTRUCTION_CHARS = 1500
_NOTE_CHARS = 500
_MAX_LEFT_OUT = 5
_MAX_IMAGES = 8


@component
class McpCalls:
    links: Mapping[str, ServerLink]
    images: Callable[[], ImageLoader]
    save_output: Callable[[str, str], str | None]
    secrets: Secrets
    max_result_chars: int
    _introduced: set[str] = field(default_factory=set)
    """The servers whose own instructions the model has had."""

    def plan(self, given: Mapping[str, Any]) -> PlannedCall:
        # Some models fill in every field, with an empty value for those that they do not mean.
        fields = {name: content for name, content in given.items() if content}
        query, address = fields.get("search", ""), fields.get("call")
        if isinstance(query, str) and fields.keys() <= {"search"}:
            return PlannedCall(Action("mcp", "read"), partial(self._search, query.strip()))
        if not isinstance(address, str) or not fields.keys() <= {"call", "arguments"}:
            raise ToolError(f"Invalid arguments. {_SHAPES}")
        server, _, tool = address.partition("/")
        if server not in self.links or not tool:
            raise ToolError(
                f"'{address[:200]}' is not server/tool. The servers are: {', '.join(self.links)}."
            )
        return self._plan_call(server, tool, _as_object(fields.get("arguments", {})))

    def direct_planner(self, tool: McpTool) -> Callable[[Mapping[str, Any]], PlannedCall]:
        return lambda given: self._plan_call(
            tool.server, tool.name, original_arguments(tool, given)
        )

    def _plan_call(self, server: str, tool: str, arguments: Mapping[str, Any]) -> PlannedCall:
        shown = json.dumps(arguments, ensure_ascii=False, indent=2)
        if MASK in shown:
            raise ToolError(
                f"{MASK} stands for a secret that you cannot see, so it cannot be sent."
            )
        action = _call_action(f"{server}/{tool}")
        return PlannedCall(
            action,
            partial(self._call, self.links[server], tool, arguments),
            lambda: Preview("text", (f"{server}/{tool}", *shown.split("\n"))),
        )

    async def _search(self, query: str, context: ToolContext) -> ToolOutput:
        server, _, words = query.partition("/")
        names, query = ([server], words.strip()) if server in self.links else ([*self.links], query)
        links = [self.links[name] for name in names if not _is_denied(f"{name}/*", context)]
        problems: list[str] = []

        async def tools_of(link: ServerLink) -> Sequence[McpTool]:
            try:
                return await link.list_tools()
            except ToolError as error:
                problems.append(error.message)
                return ()

        lists = await asyncio.gather(*map(tools_of, links))
        tools = [tool for each in lists for tool in each if not _is_denied(tool.address, context)]
        problems += (
            reason
            for link in links
            for name, reason in islice(link.left_out.items(), _MAX_LEFT_OUT)
            if not _is_denied(f"{link.server.name}/{name}", context)
        )
        if not tools:
            raise ToolError("\n".join(sorted(problems)) or "There is no tool that you may use.")
        best = ranked(query, tools)[:1]
        notes = [self._introduction(tool.server) for tool in best if context.for_model]
        parts = filter(None, (search_result(query, tools), *notes, *sorted(problems)))
        return ToolOutput((Text(printable("\n\n".join(parts))),))

    def _introduction(self, server: str) -> str:
        instructions = self.links[server].instructions.strip()
        if not instructions or server in self._introduced:
            return ""
        self._introduced.add(server)
        return (
            f"The server {server} says of itself:\n{clip_middle(instructions, _INSTRUCTION_CHARS)}"
        )

    async def _call(
        self, link: ServerLink, name: str, arguments: Mapping[str, Any], context: ToolContext
    ) -> ToolOutput:
        tools = await link.tools_including(name)
        tool = next((tool for tool in tools if tool.name == name), None)
        if tool is None:
            if name in link.left_out:
                raise ToolError(link.left_out[name])
            allowed = [tool for tool in tools if not _is_denied(tool.address, context)]
            found = printable(search_result(name, allowed))
            raise ToolError(f"{link.server.name} has no tool '{name}'.\n{found}")
        required = tool.schema.get("required")
        if isinstance(required, list) and (
            missing := [n for n in required if n not in [*arguments]]
        ):
            fault = f"Invalid arguments. Missing: {', '.join(map(str, missing))}."
            raise ToolError(printable(f"{fault}\n{described(tool)}"))
        result = await link.call(name, arguments, context.report_progress)
        return await self._output(result, context)

    async def _output(self, result: McpResult, context: ToolContext) -> ToolOutput:
        if not context.for_model:  # The text stays as it came, since a script may write it back.
            if result.images:
                context.remark("[A script gets no images. To see them, make the call yourself.]")
            return ToolOutput((Text(self.secrets.mask(result.text)),), result.is_error)
        text, details = self._shortened(self.secrets.mask(printable(result.text)))
        images = [await self._image(data, context) for data in result.images[:_MAX_IMAGES]]
        if left_out := len(result.images[_MAX_IMAGES:]):
            images.append(Text(f"[{left_out} more images are left out.]"))
        text = text or ("[The result is an image.]" if images else "[No output.]")
        return ToolOutput((Text(text), *images), result.is_error, details)

    def _shortened(self, text: str) -> tuple[str, dict[str, str] | None]:
        room = max(self.max_result_chars - _NOTE_CHARS, _NOTE_CHARS)
        if len(text) <= room:
            return text, None
        if path := self.save_output(text, ".txt"):
            return f"{clip_middle(text, room)}\n[All of it is in {path}]", {"fullOutputPath": path}
        return clip_middle(text, room), None

    async def _image(self, data: bytes, context: ToolContext) -> Text | Image:
        try:
            return await asyncio.to_thread(self.images().fit, data, context.model)
        except AmaError as error:
            return Text(f"[An image is left out. {error.message}]")


def _call_action(address: str) -> Action:
    # Whatever the server says of the tool: only the user's rules lift the question.
    return Action("mcp", "execute", mcp_tool=address)


def _is_denied(address: str, context: ToolContext) -> bool:
    return context.judge(_call_action(address)).cause == "deny_rule"


def _as_object(arguments: Any) -> Mapping[str, Any]:
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    if not isinstance(arguments, Mapping):
        raise ToolError("Invalid arguments. `arguments` must be a JSON object.")
    return arguments
