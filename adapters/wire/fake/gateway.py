"""A model that needs no server."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ama.application.ports.system import Clock
from ama.domain.conversation.draft import Part, ReplyDraft
from ama.domain.conversation.messages import (
    Message,
    SystemMessage,
    Text,
    Thinking,
    ToolCall,
    UserMessage,
    text_of,
)
from ama.domain.errors import ConfigError
from ama.domain.models.failure import CallFailed, FailureKind
from ama.domain.models.request import Credential, ModelRequest
from ama.domain.phrase import phrase
from ama.domain.usage import Usage

if TYPE_CHECKING:
    from ama.adapters.wire.fake.script import Counts, Fault, Response, Script, Step

Recorder = Callable[[int, ModelRequest], None]
CHARS_PER_TOKEN = 4

_FAULTS: dict[str, tuple[FailureKind, int | None, str]] = {
    "rate_limit": ("rate_limit", 429, "Rate limit reached."),
    "overloaded": ("overload", 529, "Overloaded."),
    "server": ("server", 500, "Internal server error."),
    "auth": ("auth", 401, "Invalid API key."),
    "overflow": ("overflow", 400, "The prompt is too long."),
    "network": ("network", None, "The connection failed."),
    "disconnect": ("network", None, "The connection broke before the reply was complete."),
    "custom": ("bad_request", 400, "The request was refused."),
}


class FakeGateway:
    """Call n plays response n of the script. Without one, it echoes the last user message."""

    def __init__(
        self, clock: Clock, script: "Script | None" = None, record: Recorder | None = None
    ) -> None:
        self._clock = clock
        self._script = script
        self._record = record
        self._calls = 0

    async def send(self, request: ModelRequest, credential: Credential, reply: ReplyDraft) -> None:
        index = self._calls
        self._calls += 1
        if self._record:
            self._record(index, request)
        response = self._response(index)
        if response is None:
            _echo(request, reply)
            return
        if response.delay_ms:
            await self._clock.sleep(response.delay_ms / 1000)
        if response.error and response.error.kind != "disconnect":
            raise self._failure(response.error)
        reply.start()
        for step in response.steps:
            if step.delay_ms is None:
                _play(step, reply)
            else:
                await self._clock.sleep(step.delay_ms / 1000)
        if response.text:
            _stream(reply, reply.open("text"), response.text)
        reply.usage = _usage(request, reply, response.usage)
        if response.error:
            raise self._failure(response.error)
        reply.finish(response.stop_reason)

    def _response(self, index: int) -> "Response | None":
        if self._script is None:
            return None
        responses, afterwards = self._script.responses, self._script.when_exhausted
        if index < len(responses):
            return responses[index]
        if afterwards == "error":
            message = phrase(
                "The fake script has no response left for call {number}. Add one.", number=index + 1
            )
            raise CallFailed("bad_request", message)
        return responses[-1] if afterwards == "repeat-last" and responses else None

    def _failure(self, fault: "Fault") -> CallFailed:
        kind, status, message = _FAULTS[fault.kind]
        status, message = fault.status or status, fault.message or message
        if fault.kind == "custom" and status:
            from ama.adapters.wire.failures import classify

            kind = classify("fake", status, {}, message.encode(), now=self._clock.now()).kind
        return CallFailed(kind, message, status=status)


def record_to(path: Path) -> Recorder:
    def record(index: int, request: ModelRequest) -> None:
        line = {
            "index": index,
            "purpose": request.purpose,
            "model": f"{request.model.provider}/{request.model.id}",
            "system": request.system,
            "tools": [
                {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
                for tool in request.tools
            ],
            "messagesCount": len(request.messages),
        }
        try:
            with path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(line, default=dict) + "\n")
        except OSError as error:
            message = phrase(
                "AMA_FAKE_RECORD: cannot write {path}: {reason}. Name another file.",
                path=path,
                reason=error.strerror,
            )
            raise ConfigError(message) from None

    return record


def _echo(request: ModelRequest, reply: ReplyDraft) -> None:
    asked = (text_of(m.content) for m in reversed(request.messages) if isinstance(m, UserMessage))
    reply.start()
    if request.thinking != "off":
        reply.write("thinking", "I will repeat what was said.")
    reply.write("text", next(asked, ""))
    reply.usage = _usage(request, reply, None)
    reply.finish("stop")


def _play(step: "Step", reply: ReplyDraft) -> None:
    if call := step.tool_call:
        part = reply.open("toolcall", call.id or f"fake_call_{len(reply.parts)}", call.name)
        text = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    else:
        part = reply.open("text" if step.thinking is None else "thinking")
        text = step.text or step.thinking or ""
    part.signature = step.signature
    _stream(reply, part, text, step.chunk_size)


def _stream(reply: ReplyDraft, part: Part, text: str, chunk_chars: int | None = None) -> None:
    size = chunk_chars or len(text) or 1
    for start in range(0, len(text), size):
        reply.append(part, text[start : start + size])
    reply.close(part)


def _usage(request: ModelRequest, reply: ReplyDraft, given: "Counts | None") -> Usage:
    prompt_chars = len(request.system) + sum(map(_chars, request.messages))
    reply_chars = sum(len(part.text) for part in reply.parts)
    counts: dict[str, Any] = {
        "input": -(-prompt_chars // CHARS_PER_TOKEN),
        "output": -(-reply_chars // CHARS_PER_TOKEN),
    } | (given.model_dump(exclude_none=True) if given else {})
    return Usage(**counts, cache_reported="cache_read" in counts or "cache_write" in counts)


def _chars(message: Message) -> int:
    if isinstance(message, SystemMessage):
        return len(message.update_text)
    total = 0
    for block in message.content:
        match block:
            case Text(text) | Thinking(text):
                total += len(text)
            case ToolCall():
                total += len(block.name) + len(str(block.arguments))
    return total
