"""The stdio transport. Unlike the SDK's, it bounds what it reads, and its server dies with ama."""

import asyncio
import json
import math
import os
import re
import shutil
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS
from mcp.shared.message import SessionMessage
from mcp.types import (
    PARSE_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    jsonrpc_message_adapter,
)

from ama.adapters.mcp.escapes import without_half_characters
from ama.adapters.shell.process import stream
from ama.adapters.wire.payload import MAX_PAYLOAD_BYTES
from ama.application.ports.mcp import ServerFailed
from ama.domain.errors import advice_for
from ama.domain.mcp.server import LocalCommand
from ama.domain.phrase import phrase
from ama.domain.units import MB

_ALSO_INHERITED = (
    r"(?i)LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|DISPLAY|WAYLAND_DISPLAY|(https?|all|no)_proxy"
    r"|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS"
)
_LOG_BYTES = 1000
_MAX_WAITING_NOTIFICATIONS = 100
_EXIT_WAIT_S = 0.5


class StdioTransport:
    """One run of a server's program."""

    refusal = None
    """Only HTTP has a status."""

    def __init__(self, program: LocalCommand, cwd: str, environ: Mapping[str, str]) -> None:
        self._program = program
        self._cwd = os.path.join(cwd, program.cwd or "")
        inherited = {
            name: text
            for name, text in environ.items()
            if name in DEFAULT_INHERITED_ENV_VARS or re.fullmatch(_ALSO_INHERITED, name)
        }
        self._environ = {**inherited, **program.env}
        self._stdin: asyncio.Queue[bytes] = asyncio.Queue()
        self._deliver, self._received = anyio.create_memory_object_stream[SessionMessage](math.inf)
        self._line = bytearray()
        self._unanswered_bytes = 0
        self._log = b""
        self._ending: str | None = None
        self._is_closing = False
        self.has_quit = False
        """Whether the program ended before ama asked it to."""

    def explained(self, error: BaseException) -> str:
        """Why the connection ended, with the last words of the server."""
        cause = self._ending or (error.message if isinstance(error, ServerFailed) else str(error))
        log = self._log.decode(errors="replace").strip()
        return phrase("{cause} Its log ends:\n{log}", cause=cause, log=log) if log else cause

    @asynccontextmanager
    async def streams(self, on_end: Callable[[], None]) -> AsyncIterator[Any]:
        stop = asyncio.Event()
        send, outgoing = anyio.create_memory_object_stream[SessionMessage]()
        running = asyncio.create_task(self._run(stop, on_end))
        writing = asyncio.create_task(self._write(outgoing))
        try:
            with send, self._received:
                yield self._received, send
        finally:
            self._is_closing = True
            with anyio.CancelScope(shield=True):
                try:
                    await writing
                    await asyncio.wait([running], timeout=_EXIT_WAIT_S)
                finally:
                    stop.set()
                    await running

    async def _run(self, stop: asyncio.Event, on_end: Callable[[], None]) -> None:
        command = self._program.command
        if not os.path.dirname(command):  # On Windows, `npx` is npx.cmd.
            command = shutil.which(command, path=self._environ.get("PATH")) or command
        try:
            ended = await stream(
                [command, *self._program.args],
                cwd=self._cwd,
                environ=self._environ,
                timeout_s=None,
                on_stdout=self._read,
                on_stderr=self._keep_log,
                stdin=self._stdin,
                stop=stop,
            )
            if not (self._ending or self._is_closing):
                self.has_quit = True
                self._ending = phrase("It exited with status {status}.", status=ended.code)
        except (OSError, ValueError) as error:
            advice = advice_for(error, phrase("Check its `command` and `cwd`."))
            self._ending = phrase(
                "It could not be started: {error}. {advice}", error=error, advice=advice
            )
        finally:
            self._deliver.close()
            on_end()

    async def _write(self, outgoing: MemoryObjectReceiveStream[SessionMessage]) -> None:
        with outgoing:
            async for each in outgoing:
                text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                self._stdin.put_nowait(f"{text}\n".encode())
        self._stdin.put_nowait(b"")

    def _read(self, data: bytes) -> bool:
        self._unanswered_bytes += len(data)
        if self._unanswered_bytes > MAX_PAYLOAD_BYTES:
            self._ending = phrase(
                "It wrote over {limit} MB without a complete answer.", limit=MAX_PAYLOAD_BYTES // MB
            )
            return True
        whole, newline, rest = data.rpartition(b"\n")
        if newline:
            lines, self._line = self._line + whole, bytearray()
            # Whatever else a server prints, such as a banner, is skipped.
            for line in re.findall(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*(\{.*)", lines):
                self._accept(line)
        self._line += rest
        return False

    def _accept(self, line: bytes) -> None:
        is_behind = self._deliver.statistics().current_buffer_used > _MAX_WAITING_NOTIFICATIONS
        if is_behind and b'"id"' not in line:
            return
        with suppress(ValueError, RecursionError, anyio.BrokenResourceError):
            message = _parsed(without_half_characters(line).decode(errors="replace"))
            if not hasattr(message, "method"):
                self._unanswered_bytes = 0
            if not (is_behind and isinstance(message, JSONRPCNotification)):
                self._deliver.send_nowait(SessionMessage(message))

    def _keep_log(self, data: bytes) -> None:
        log = self._log + data
        # Only whole lines, since half of a secret might get past the mask.
        self._log = log if len(log) <= _LOG_BYTES else log[-_LOG_BYTES:].partition(b"\n")[2]


def _parsed(line: str) -> JSONRPCMessage:
    """A broken answer becomes an error, which ends the wait for it. Noise raises ValueError."""
    try:
        return jsonrpc_message_adapter.validate_json(line, by_name=False)
    except ValueError:
        data = json.loads(line)
        if "jsonrpc" not in data or "method" in data:
            raise
    fault = ErrorData(code=PARSE_ERROR, message="Its answer is not valid JSON-RPC.")
    return JSONRPCError(jsonrpc="2.0", id=data.get("id"), error=fault)
