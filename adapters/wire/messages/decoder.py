"""Reads a Messages reply."""

from typing import Any

from ama.adapters.wire.decoder import Decoder, ErrorInReply
from ama.adapters.wire.failures import quoted
from ama.adapters.wire.payload import Json, as_object, as_text, count_at
from ama.domain.conversation.draft import Part, PartKind, ReplyDraft
from ama.domain.conversation.messages import StopReason
from ama.domain.models.model import Model
from ama.domain.usage import Usage

_REASONS: dict[str, StopReason] = {"max_tokens": "length", "refusal": "refusal"}
_FAULTS = {"schema_enforcement_failed"}
_DELTAS: dict[str, tuple[PartKind, str]] = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "input_json_delta": ("toolcall", "partial_json"),
}


class MessagesDecoder(Decoder):
    def __init__(self, reply: ReplyDraft, model: Model) -> None:
        super().__init__(reply, model)
        self._blocks: dict[object, Part] = {}

    def event(self, payload: Any) -> None:
        match payload.get("type"):
            case "content_block_delta":
                self._delta(payload.get("index"), payload.get("delta") or {})
            case "content_block_start":
                self._start(payload.get("index"), payload.get("content_block") or {})
            case "content_block_stop":
                if part := self._blocks.get(payload.get("index")):
                    self.reply.close(part)
            case "message_start":
                self._head(payload.get("message") or {})
            case "message_delta":
                self.take_counts(payload.get("usage"))
                if (delta := payload.get("delta") or {}).get("stop_reason"):
                    self._stopped(delta)
            case "message_stop":
                self.stop, self.ended = self.stop or "stop", True
            case "error":
                raise ErrorInReply(payload)

    def whole(self, payload: Any) -> None:
        if "content" not in payload:
            return
        self._head(payload)
        for index, block in enumerate(payload["content"] or ()):
            self._start(index, block)
        self._stopped(payload)

    def usage(self) -> Usage:
        read = count_at(self.counts, "cache_read_input_tokens")
        written = count_at(self.counts, "cache_creation_input_tokens")
        long = self.long_writes()
        return Usage(
            input=count_at(self.counts, "input_tokens") or 0,
            output=count_at(self.counts, "output_tokens") or 0,
            cache_read=read or 0,
            cache_write=written or 0,
            cache_write_1h=long and min(long, written or 0),
            reasoning=count_at(self.counts, "output_tokens_details.thinking_tokens"),
            cost=self.reported_cost(),
            cache_reported=(read, written) != (None, None),
        )

    def _stopped(self, fields: Json) -> None:
        self.take_stop(fields.get("stop_reason"), _REASONS, _FAULTS)
        if self.stop == "refusal":
            details = as_object(fields.get("stop_details"))
            said = (as_text(details.get(name)) for name in ("category", "explanation"))
            self.reply.refusal = quoted(": ".join(filter(None, said)), str) or None

    def _head(self, message: Json) -> None:
        self.reply.response_id = as_text(message.get("id")) or None
        self.take_counts(message.get("usage"))

    def _start(self, index: object, block: Json) -> None:
        match block.get("type"):
            case "text" | "thinking" as kind:
                part = self.reply.open("text" if kind == "text" else "thinking")
                part.signature = as_text(block.get("signature")) or None
                self.reply.append(part, block.get(kind) or "")
            case "redacted_thinking":
                part = self.reply.open("thinking")
                part.signature, part.redacted = as_text(block.get("data")), True
            case "tool_use":
                call_id, name = as_text(block.get("id")).strip(), as_text(block.get("name"))
                part = self.reply.open("toolcall", call_id, name)
                self.take_whole_arguments(part, block.get("input"))
            case _:
                self._blocks.pop(index, None)
                return
        self._blocks[index] = part

    def _delta(self, index: object, delta: Json) -> None:
        part = self._blocks.get(index)
        if known := _DELTAS.get(delta.get("type", "")):
            kind, field = known
            if part is None or part.kind != kind:
                if kind == "toolcall":
                    return  # of a tool that the server runs itself
                part = self._blocks[index] = self.reply.open(kind)
            self.reply.append(part, delta.get(field) or "")
        elif part and part.kind == "thinking" and (signature := as_text(delta.get("signature"))):
            part.signature = (part.signature or "") + signature
