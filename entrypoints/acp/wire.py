"""JSON-RPC on the standard streams: the SDK's transport, and ama's errors in its codes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

from acp import RequestError, schema
from acp.connection import Connection, MethodHandler
from acp.utils import serialize_params
from pydantic import BaseModel, ValidationError

from ama.common.language import translate
from ama.common.pipes import Line, parse_json
from ama.domain.errors import AmaError, ModelError, UsageError, reporting_os_errors

_NOT_JSON, _NOT_A_REQUEST, _BAD_PARAMETERS, _FAILED = -32700, -32600, -32602, -32603
_NEEDS_KEY, _NOT_FOUND = -32000, -32002
_CODES = {"no_model": _NEEDS_KEY, "key_missing": _NEEDS_KEY, "session_not_found": _NOT_FOUND}


class Wire:
    """Sends messages in the order in which they are made, and answers lines that are no message."""

    def __init__(
        self,
        lines: AsyncIterator[Line],
        write: Callable[[object], None],
        mask: Callable[[str], str],
    ) -> None:
        self._lines = lines
        self._write = write
        self._mask = mask
        self._held: dict[str, list[object]] = {}
        self._owed: dict[object, asyncio.Event] = {}

    async def serve(self, route: MethodHandler) -> None:
        """Answer requests until the input ends."""

        async def handle(method: str, params: Any, is_notification: bool) -> Any:
            try:
                with reporting_os_errors():
                    return await route(method, params, is_notification)
            except (RequestError, ValidationError):
                raise
            except Exception as error:
                raise self._translated(error) from None

        async with Connection(handle, self, listening=False) as self._connection:
            await self._connection.main_loop()

    def update(self, session_id: str, update: BaseModel) -> None:
        params = {"sessionId": session_id, "update": serialize_params(update)}
        message = {"jsonrpc": "2.0", "method": "session/update", "params": params}
        if session_id in self._held:
            self._held[session_id].append(message)
        else:
            self._write(message)

    def hold(self, session_id: str) -> None:
        """Keep a session's updates until a response has named it. Zed drops earlier ones."""
        self._held[session_id] = []

    async def ask(self, request: schema.RequestPermissionRequest) -> str | None:
        """The id of the chosen option. None if the editor chose none that was offered."""
        params = serialize_params(request)
        try:
            reply = await self._connection.send_request("session/request_permission", params)
            outcome = schema.RequestPermissionResponse.model_validate(reply).outcome
        except (RequestError, ValidationError, ConnectionError):
            return None
        chosen = outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else None
        return chosen if any(each.option_id == chosen for each in request.options) else None

    # The SDK's `Transport`

    async def send(self, message: dict[str, Any]) -> None:
        self._write(message)
        if "method" not in message and message["id"] in self._owed:
            self._owed.pop(message["id"]).set()
        for update in self._held.pop((message.get("result") or {}).get("sessionId", ""), ()):
            self._write(update)

    async def receive(self) -> dict[str, Any] | None:
        async for line in self._lines:
            try:
                message = parse_json(line)
            except UsageError as error:
                self._refuse(_NOT_JSON, error.message)
                continue
            if not _is_message(message):
                self._refuse(_NOT_A_REQUEST, "That is no JSON-RPC message. Send one object a line.")
                continue
            if "id" in message and message.get("method") not in (None, "session/prompt"):
                self._owed[message["id"]] = asyncio.Event()
            return dict(message)
        # The end of the input stops the prompts, but piped requests still get their answers.
        for answered in list(self._owed.values()):
            await answered.wait()
        return None

    async def close(self) -> None:
        """The streams belong to the caller."""

    def _refuse(self, code: int, message: str) -> None:
        self._write({"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}})

    def _translated(self, error: Exception) -> RequestError:
        known = error if isinstance(error, AmaError) else AmaError(repr(error))
        usual = _BAD_PARAMETERS if isinstance(known, UsageError | ModelError) else _FAILED
        code = _CODES.get(known.code, usual)
        return RequestError(code, self._mask(translate(known.message)), {"code": known.code})


def _is_message(message: object) -> bool:
    if not isinstance(message, dict) or type(message.get("id")) not in (int, str, type(None)):
        return False
    is_response = (
        "method" not in message and "id" in message and ("result" in message or "error" in message)
    )
    if is_response:
        return isinstance(message.get("error", {}), dict)
    return isinstance(message.get("method"), str)
