"""A reply while it arrives."""

import json
import math
from typing import Any, Literal

from ama.domain.conversation.messages import (
    AssistantMessage,
    ReplyBlock,
    StopReason,
    Text,
    Thinking,
    ToolCall,
)
from ama.domain.conversation.stream import BlockEnd, BlockStart, Delta, StreamListener, StreamStart
from ama.domain.models.request import ModelRequest
from ama.domain.text import well_formed
from ama.domain.tool_spellings import respelled
from ama.domain.usage import Usage

# Well under the nesting limit for JSON, since requests and session lines wrap the arguments.
MAX_DEPTH = 100


def parse_arguments(text: str) -> dict[str, Any] | None:
    """The arguments as an object; None if they are not one. Empty text means no arguments."""
    text = text.strip()
    if text in ("", "null"):
        return {}
    # Some servers send a blank `{}` before or after the real arguments.
    for candidate in dict.fromkeys((text, text.removeprefix("{}"), text.removesuffix("{}"))):
        try:
            value = json.loads(candidate, strict=False)
            # Some models encode the object twice.
            value = storable(json.loads(value, strict=False) if isinstance(value, str) else value)
        except (ValueError, RecursionError):
            continue
        return value if isinstance(value, dict) else None
    return None


def storable(value: Any, depth_left: int = MAX_DEPTH) -> Any:
    """A copy whose text is well formed. Raises ValueError for what JSON cannot hold."""
    if isinstance(value, str):
        return well_formed(value)
    if depth_left < 0 or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError("not storable as JSON")
    if isinstance(value, dict):
        return {well_formed(key): storable(item, depth_left - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, depth_left - 1) for item in value]
    return value


PartKind = Literal["text", "thinking", "toolcall"]
OWN_ID_PREFIX = "ama_"
"""Starts the id of a call that the server left without a usable one."""


class Part:
    """One block while it arrives."""

    def __init__(self, kind: PartKind, index: int) -> None:
        self.kind = kind
        self.index = index
        self.pieces: list[str] = []
        self.signature: str | None = None
        self.redacted: bool | None = None
        self.id = ""
        self.name = ""
        self.namespace: str | None = None
        self.whole_arguments = ""
        """Arguments that came in one piece. They are used if the streamed ones are empty."""
        self.closed = False
        self.cut_short = False
        self.delta_type: Any = f"{kind}_delta"
        self.half_pair = ""
        self._parsed: dict[str, Any] | None = {}
        self._parsed_from = (0, "")

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def arguments(self) -> dict[str, Any] | None:
        """The call's arguments; None if they are not a JSON object."""
        source = (len(self.pieces), self.whole_arguments)
        if source != self._parsed_from:
            self._parsed, self._parsed_from = parse_arguments(self.text), source
            if not self._parsed and self.whole_arguments:
                self._parsed = parse_arguments(self.whole_arguments)
        return self._parsed

    def block(self) -> ReplyBlock:
        if self.kind == "text":
            return Text(self.text, self.signature)
        if self.kind == "thinking":
            return Thinking(self.text, self.signature, self.redacted)
        arguments = self.arguments() if self.closed and not self.cut_short else None
        raw = (self.text or self.whole_arguments) if arguments is None else None
        return ToolCall(self.id, self.name, arguments or {}, self.signature, raw, self.namespace)

    def whole_characters(self, text: str) -> str:
        """The text, holding back half a surrogate pair until the other half arrives."""
        text, self.half_pair = self.half_pair + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self.half_pair = text[:-1], text[-1]
        return well_formed(text)


class ReplyDraft:
    """The parts of a reply so far. Decoders write into it, and it tells the listener.

    The caller holds it, so what had arrived survives a failure or a cancel.
    """

    def __init__(self, listener: StreamListener | None = None) -> None:
        self.listener = listener
        self.usage = Usage()
        self.response_id: str | None = None
        self.stop_reason: StopReason | None = None
        self.raw_stop_reason: str | None = None
        self.refusal: str | None = None
        """Why the model refused, where the vendor says."""
        self.provider_thinking_level: str | None = None
        self.parts: list[Part] = []
        self.progress = 0
        """Grows with each piece of content, and with nothing else."""
        self._position = 0
        self._call_ids: set[str] = set()
        self._running: Part | None = None

    def start(self, position: int = 0) -> None:
        """Begin the reply. Its `position` in the conversation keeps made-up call ids unique."""
        self._position = position
        if self.listener:
            self.listener(StreamStart())

    def open(self, kind: PartKind, call_id: str = "", name: str = "") -> Part:
        if self._running:
            self.close(self._running)
        part = Part(kind, len(self.parts))
        self.parts.append(part)
        self.progress += 1
        if kind == "toolcall":
            self.identify(part, call_id, name)
        if self.listener:
            start: Any = f"{kind}_start"
            self.listener(BlockStart(start, part.index, part.id or None, part.name or None))
        return part

    def identify(self, call: Part, call_id: str, name: str) -> None:
        """Fill in what a call still lacks. An id that another call has is not taken."""
        call.name = call.name or name
        unnamed = not call.id or call.id.startswith(OWN_ID_PREFIX)
        if call_id and unnamed and call_id not in self._call_ids:
            call.id = call_id
        call.id = call.id or f"{OWN_ID_PREFIX}{self._position}_{call.index}"
        self._call_ids.add(call.id)

    def append(self, part: Part, text: str) -> None:
        if not text.isascii() or part.half_pair:
            text = part.whole_characters(text)
        if text:
            part.pieces.append(text)
            self.progress += 1
            if self.listener:
                self.listener(Delta(part.delta_type, part.index, text))

    def write(self, kind: Literal["text", "thinking"], text: str) -> Part:
        """Append to the open block of this kind, or open one. For protocols without blocks."""
        part = self._running
        if part is None or part.kind != kind:
            part = self._running = self.open(kind)
        self.append(part, text)
        return part

    def close(self, part: Part) -> None:
        if part.closed:
            return
        if part.half_pair:
            part.half_pair = ""
            self.append(part, "\ufffd")
        part.closed = True
        if part is self._running:
            self._running = None
        if self.listener:
            end: Any = f"{part.kind}_end"
            block = part.block()
            self.listener(BlockEnd(end, part.index, block if isinstance(block, ToolCall) else None))

    def finish(self, reason: StopReason, raw_reason: str | None = None) -> None:
        """End the reply. Its content decides between `stop` and `toolUse`."""
        calls = [part for part in self.parts if part.kind == "toolcall"]
        if reason == "length" and calls and calls[-1] is self.parts[-1]:
            # Here no arguments means that they never came, not that there are none.
            calls[-1].cut_short = not calls[-1].arguments()
        for part in self.parts:
            self.close(part)
        if reason in ("stop", "toolUse"):
            reason = "toolUse" if calls else "stop"
        self.stop_reason, self.raw_stop_reason = reason, raw_reason

    def blocks(self) -> tuple[ReplyBlock, ...]:
        """What has arrived. An unfinished call has only `raw_arguments`, so it cannot run."""
        return tuple(part.block() for part in self.parts)

    def message(self, request: ModelRequest, sent_at_ms: int) -> AssistantMessage:
        """The reply so far; one that was never finished has `error` as its stop reason."""
        return AssistantMessage(
            content=tuple(
                respelled(block, request.tools) if isinstance(block, ToolCall) else block
                for block in self.blocks()
            ),
            api=request.model.api,
            provider=request.model.provider,
            model=request.model.id,
            usage=self.usage,
            stop_reason=self.stop_reason or "error",
            response_id=self.response_id,
            thinking_level=request.thinking,
            provider_thinking_level=self.provider_thinking_level,
            raw_stop_reason=self.raw_stop_reason,
            error_message=self.refusal,
            channel=request.model.channel,
            timestamp=sent_at_ms,
        )
