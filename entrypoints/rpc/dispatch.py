"""Runs the command on each input line, and sends exactly one response to it."""

import asyncio
import inspect
import traceback
from collections.abc import Callable
from dataclasses import field
from difflib import get_close_matches
from functools import partial
from typing import Any

from ama.common.pipes import Line, parse_json
from ama.domain.errors import AmaError, UsageError, as_io_error
from ama.domain.value import component
from ama.rpc.commands import METHODS, NOT_IMPLEMENTED, Commands
from ama.rpc.later import Later
from ama.rpc.parameters import arguments_for
from ama.rpc.replies import Failure, Tree
from ama.rpc.views import tree_json

_MAX_NAME_CHARS = 64


@component
class Dispatcher:
    commands: Commands
    encode_line: Callable[[object], bytes]
    send: Callable[[bytes], None]
    _pending_responses: set[asyncio.Future[None]] = field(default_factory=set)

    async def __call__(self, line: Line) -> None:
        """Returns once the command has taken effect, so commands act in the order they came."""
        try:
            command = parse_line(line)
        except UsageError as error:
            self._respond(None, "parse", error)
            return
        request_id = command.get("id")
        respond = partial(
            self._respond, request_id if isinstance(request_id, str) else None, command["type"]
        )
        try:
            outcome = await self._run(command)
        except Exception as error:  # Whatever one command does, the server goes on.
            outcome = error
        if isinstance(outcome, Later):
            outcome.deliver(self._tracked(respond))
        else:
            respond(outcome)

    async def all_answered(self) -> None:
        if self._pending_responses:
            await asyncio.wait(self._pending_responses)

    async def _run(self, command: dict[str, Any]) -> object:
        name = command["type"]
        if name in NOT_IMPLEMENTED:
            raise AmaError(f"This ama does not have {name}.", code="not_implemented")
        if name not in METHODS:
            shown = name[:_MAX_NAME_CHARS]
            near = get_close_matches(shown, METHODS, 1)
            advice = f"Did you mean {near[0]}?" if near else "See `ama rpc-schema`."
            raise UsageError(f"There is no command '{shown}'. {advice}")
        result = METHODS[name](self.commands, **arguments_for(METHODS[name], command))
        return await result if inspect.isawaitable(result) else result

    def _tracked(self, respond: Callable[[object], None]) -> Callable[[object], None]:
        self._pending_responses.add(pending := asyncio.get_running_loop().create_future())

        def settle(outcome: object) -> None:
            self._pending_responses.discard(pending)
            pending.set_result(None)
            respond(outcome)

        return settle

    def _respond(self, request_id: str | None, name: str, outcome: object) -> None:
        if isinstance(outcome, BaseException):
            error = _as_ama_error(outcome)
            self.send(self.encode_line(Failure(request_id, name, error.message, error.code)))
            return
        encode = self.encode_line
        data = tree_json(outcome, encode) if isinstance(outcome, Tree) else encode(outcome)[:-1]
        named = {} if request_id is None else {"id": request_id}
        head = encode({**named, "type": "response", "command": name, "success": True})
        self.send(b'%s,"data":%s}\n' % (head.removesuffix(b"}\n"), data))


def _as_ama_error(error: BaseException) -> AmaError:
    if isinstance(error, AmaError):
        return error
    if isinstance(error, OSError):
        return as_io_error(error)
    traceback.print_exception(error)
    return AmaError(f"ama failed: {error!r}. Please report it.", code="internal_error")


def parse_line(line: Line) -> dict[str, Any]:
    """Returns a JSON object that has a `type`. Raises UsageError for anything else."""
    value = parse_json(line)
    if not isinstance(value, dict) or not isinstance(value.get("type"), str):
        raise UsageError('A command is an object with a "type", such as {"type":"get_state"}.')
    return value
