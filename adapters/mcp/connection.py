"""The `McpConnection` port, on the SDK's client."""

import asyncio
import base64
import json
import logging
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, Self, TypeVar

from mcp import Client, types
from mcp.client import MCPMessage, SendNext
from mcp.client.oauth import AuthorizationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from ama.adapters.clock import time_limit
from ama.adapters.config.jsonc import describe
from ama.adapters.mcp.http import HttpTransport
from ama.adapters.mcp.stdio import StdioTransport
from ama.application.ports.mcp import LoginNeeded, McpResult, ServerFailed, SessionExpired
from ama.domain.errors import ToolError
from ama.domain.mcp.server import McpServer, McpTool
from ama.domain.phrase import joined, phrase
from ama.domain.text import map_strings, printable
from ama.domain.version import VERSION

T = TypeVar("T")
Transport = StdioTransport | HttpTransport
Mode = Literal["auto", "legacy"]
"""Whether to ask the server for its protocol era, or to begin with the older handshake."""

_MAX_PAGES = 100
_CLOSE_S = 3
_SILENCE = logging.NullHandler()


class SdkConnection:
    """The SDK's client must be entered and left by one task, so a task of its own holds it."""

    def __init__(self, server: McpServer, transport: Transport, mode: Mode) -> None:
        # Without a handler, Python would print the SDK's tracebacks into the terminal.
        for logger in ("mcp", "client"):
            logging.getLogger(logger).addHandler(_SILENCE)
        self.failure: ServerFailed | None = None
        self.instructions = ""
        self.left_out: dict[str, str] = {}
        self._server = server
        self._transport = transport
        self._ready = asyncio.Event()
        self._ended = asyncio.Event()
        self._client = Client(
            transport.streams(self._ended.set),
            client_info=types.Implementation(name="ama", version=VERSION),
            validate_tool_results=False,
            cache=None,
            middleware=[self._without_malformed_tools],
            mode=mode,
        )
        self._holder = asyncio.create_task(self._hold())

    @classmethod
    async def open(cls, server: McpServer, transport: Transport, mode: Mode = "auto") -> Self:
        connection = cls(server, transport, mode)
        try:
            ready = connection._ready.wait()
            await connection._answer(ready, server.start_timeout_ms, "startTimeoutMs")
        except BaseException:
            await connection.close()
            raise
        return connection

    async def list_tools(self) -> Sequence[McpTool]:
        return await self._answer(self._all_pages(), self._server.timeout_ms, "timeoutMs")

    async def call(
        self, tool: str, arguments: Mapping[str, Any], report_progress: Callable[[str], None]
    ) -> McpResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            done = f"{progress:g}/{total:g}" if total else f"{progress:g}"
            report_progress(printable(message or done))

        request = self._client.call_tool(tool, dict(arguments), progress_callback=report)
        return _result(await self._answer(request, self._server.timeout_ms, "timeoutMs"))

    async def close(self) -> None:
        self.failure = self.failure or ServerFailed(phrase("It was stopped."))
        if not self._ready.is_set() and not self._ended.is_set():
            self._holder.cancel()
        self._ended.set()
        await asyncio.wait([self._holder], timeout=_CLOSE_S)
        self._holder.cancel()  # An HTTP server may leave even the goodbye unanswered.
        await asyncio.wait([self._holder])

    async def _hold(self) -> None:
        try:
            async with self._client:
                self.instructions = self._client.instructions or ""
                self._ready.set()
                await self._ended.wait()
                self._fail(ServerFailed(phrase("It closed the connection.")))
        except Exception as error:
            self._fail(error)

    async def _all_pages(self) -> list[McpTool]:
        tools: dict[str, McpTool] = {}
        cursor = None
        for _ in range(_MAX_PAGES if self._client.server_capabilities.tools else 0):
            page = await self._client.list_tools(cursor=cursor)
            for each in page.tools:
                about = printable(each.description or each.title or "")
                schema = map_strings(each.input_schema, printable)
                tools[each.name] = McpTool(self._server.name, each.name, about, schema)
            if not (cursor := page.next_cursor):
                break
        if cursor:
            raise ServerFailed(
                phrase("Its list of tools does not end after {limit} pages.", limit=_MAX_PAGES)
            )
        return [tools[name] for name in sorted(tools)]

    async def _without_malformed_tools(
        self, request: MCPMessage[Any], send: SendNext
    ) -> dict[str, Any]:
        """The SDK would refuse the whole list for the sake of one tool."""
        result = await send(request)
        if request.method == "tools/list" and isinstance(tools := result.get("tools"), list):
            if not (request.params or {}).get("cursor"):
                self.left_out = {}
            return {**result, "tools": [tool for tool in tools if self._is_valid(tool, result)]}
        return result

    def _is_valid(self, tool: object, page: Mapping[str, Any]) -> bool:
        version = self._client.protocol_version
        try:
            types.methods.parse_server_result("tools/list", version, {**page, "tools": [tool]})
        except ValidationError as error:
            for fault in (each for each in error.errors() if each["loc"][:2] == ("tools", 0)):
                name = str(tool.get("name", "?") if isinstance(tool, dict) else "?")
                self.left_out[name] = phrase(
                    "The tool {name} is left out, as it is not valid MCP: {problem}.",
                    name=printable(f"{self._server.name}/{name}"),
                    problem=printable(describe({**fault, "loc": fault["loc"][2:] or ("tool",)})),
                )
                return False
        return True

    async def _answer(self, request: Coroutine[Any, Any, T], limit_ms: int, setting: str) -> T:
        """Wait for the request, unless the connection ends or the time runs out first."""
        asking = asyncio.create_task(request)
        try:
            async with time_limit(limit_ms / 1000):
                await asyncio.wait((asking, self._holder), return_when=asyncio.FIRST_COMPLETED)
            if asking.done():
                return asking.result()
        except TimeoutError:
            late = phrase(
                "It did not answer within {seconds:g} s, so it was disconnected.",
                seconds=limit_ms / 1000,
            )
            self._fail(
                ServerFailed(
                    phrase(
                        "{late} If it needs longer, raise its `{setting}`.",
                        late=late,
                        setting=setting,
                    )
                )
            )
        except (ConnectionClosedError, SessionNotFoundError) as error:
            self._fail(error.__cause__ or error)
        except MCPError as error:
            name, said = printable(self._server.name), printable(str(error))
            if status := self._transport.refusal:
                said = joined((phrase("HTTP status {status}", status=status), said), ": ")
            raise ToolError(
                phrase("The request to {name} failed: {said}", name=name, said=said)
            ) from None
        except ValidationError as error:
            raise ToolError(self._invalid(error)) from None
        except Exception as error:
            self._fail(error)
        finally:
            asking.cancel()
            await asyncio.gather(asking, return_exceptions=True)
        raise self.failure or ServerFailed(phrase("It was stopped."))

    def _fail(self, error: BaseException) -> None:
        """Keep the first failure: later ones follow from it."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self.failure:
            return
        if isinstance(error, ValidationError):
            error = ServerFailed(self._invalid(error))
        if isinstance(error, AuthorizationRequiredError):
            self.failure = LoginNeeded(
                phrase("It needs a login. Run `ama mcp login {server}`.", server=self._server.name)
            )
        else:
            kind = SessionExpired if isinstance(error, SessionNotFoundError) else ServerFailed
            self.failure = kind(self._transport.explained(error))

    def _invalid(self, error: ValidationError) -> str:
        return phrase(
            "The answer of {name} is not valid MCP: {problem}.",
            name=self._server.name,
            problem=printable(describe(error.errors()[0])),
        )


def _result(result: types.CallToolResult) -> McpResult:
    parts = list(map(_part, result.content))
    text = "\n".join(part for part in parts if isinstance(part, str))
    structured = result.structured_content
    if not text and structured is not None:
        text = json.dumps(structured, ensure_ascii=False, separators=(",", ":"))
    images = tuple(part for part in parts if isinstance(part, bytes))
    return McpResult(text, images, result.is_error)


def _part(block: types.ContentBlock) -> str | bytes:
    """Text, or the bytes of an image."""
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"[Link to {block.name}: {block.uri}]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[{resource.uri}]\n{resource.text}"
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            return _binary(blob.blob, blob.mime_type or "unknown")
        case types.ImageContent() | types.AudioContent():
            return _binary(block.data, block.mime_type)
    return "[Content of an unknown kind is left out.]"


def _binary(encoded: str, mime_type: str) -> str | bytes:
    if mime_type.startswith("image/"):
        with suppress(ValueError):
            return base64.b64decode(encoded)
    return f"[Binary content of the type {mime_type} is left out.]"
