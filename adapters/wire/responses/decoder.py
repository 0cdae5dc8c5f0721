"""Reads a Responses reply."""

from typing import Any

from ama.adapters.wire.decoder import Decoder, ErrorInReply
from ama.adapters.wire.payload import Json, as_object, as_text, dump
from ama.domain.conversation.draft import OWN_ID_PREFIX, Part, PartKind, ReplyDraft
from ama.domain.models.model import Model
from ama.domain.usage import Usage

_DELTAS: dict[str, PartKind] = {
    "response.output_text.delta": "text",
    "response.reasoning_summary_text.delta": "thinking",
    "response.reasoning_text.delta": "thinking",
    "response.function_call_arguments.delta": "toolcall",
}
_ITEMS: dict[object, PartKind] = {
    "message": "text",
    "reasoning": "thinking",
    "function_call": "toolcall",
}
_REASONING_KEYS = ("type", "id", "summary", "content", "encrypted_content")


class ResponsesDecoder(Decoder):
    def __init__(self, reply: ReplyDraft, model: Model) -> None:
        super().__init__(reply, model)
        # Item ids may change from one event to the next; the output index does not.
        self._items: dict[object, Part] = {}
        self._refused = False

    def event(self, payload: Any) -> None:
        name, index = payload.get("type"), payload.get("output_index")
        if kind := _DELTAS.get(name):
            part = self._items.get(index)
            if part is None or part.kind != kind:
                part = self._part(index, kind)
            self.reply.append(part, payload.get("delta") or "")
            return
        match name:
            case "response.output_item.added":
                self._added(index, payload.get("item") or {})
            case "response.output_item.done":
                self._item(index, payload.get("item") or {})
            case "response.function_call_arguments.done":
                call = self._part(index, "toolcall")
                self.reply.identify(call, "", as_text(payload.get("name")))
                self.take_whole_arguments(call, payload.get("arguments"))
            case "response.output_text.done":
                self._complete(self._part(index, "text"), as_text(payload.get("text")))
            case "response.refusal.delta":
                self._refused = True
                self.reply.append(self._part(index, "text"), payload.get("delta") or "")
            case "response.reasoning_summary_part.added":
                if (part := self._part(index, "thinking")).pieces:
                    self.reply.append(part, "\n\n")
            case "response.created":
                self.reply.response_id = as_text(as_object(payload.get("response")).get("id"))
            case "response.completed" | "response.incomplete" | "response.failed" | "response.done":
                self._end(payload.get("response") or {}, name.removeprefix("response."))
            case "error":
                raise ErrorInReply(payload)

    def whole(self, payload: Any) -> None:
        if "output" in payload:
            self._end(payload, "completed")

    def usage(self) -> Usage:
        return self.openai_usage("input_tokens", "output_tokens")

    def _part(self, index: object, kind: PartKind) -> Part:
        """The item at `index`. Some servers give several items one index, or none."""
        part = self._items.get(index)
        if part is None or part.kind != kind:
            part = self._items[index] = self.reply.open(kind)
        return part

    def _added(self, index: object, item: Json) -> None:
        kind = _ITEMS.get(item.get("type"))
        if kind == "toolcall":
            self._call(index, item, is_new=True)
        elif kind:
            if (known := self._items.get(index)) and known.closed:
                del self._items[index]
            self._part(index, kind)

    def _item(self, index: object, item: Json) -> None:
        kind = _ITEMS.get(item.get("type"))
        if kind is None:
            return
        part = self._call(index, item) if kind == "toolcall" else self._part(index, kind)
        if kind == "text":
            content = item.get("content") or ()
            self._refused |= any(inner.get("type") == "refusal" for inner in content)
            self._complete(part, _joined(content, ""))
            phase = {"phase": item["phase"]} if item.get("phase") else {}
            part.signature = dump({"v": 1, "id": item.get("id")} | phase).decode()
        elif kind == "thinking":
            summary = _joined(item.get("summary"), "\n\n")
            self._complete(part, summary or _joined(item.get("content"), ""))
            kept = {key: item[key] for key in _REASONING_KEYS if item.get(key)}
            if "encrypted_content" in kept or not part.signature:
                part.signature = dump({"summary": []} | kept).decode()
        self.reply.close(part)

    def _call(self, index: object, item: Json, *, is_new: bool = False) -> Part:
        call_id, name = as_text(item.get("call_id")).strip(), as_text(item.get("name"))
        call = self._items.get(index)
        if call and call.kind == "toolcall" and call_id not in ("", call.id):
            if is_new:
                call = None
            elif not call.id.startswith(OWN_ID_PREFIX):
                call = self._call_with_id(call_id) or (None if call.closed else call)
        if call is None or call.kind != "toolcall" or (is_new and call.closed):
            call = self._items[index] = self.reply.open("toolcall", call_id, name)
        self.reply.identify(call, call_id, name)
        self.take_whole_arguments(call, item.get("arguments"))
        call.signature = as_text(item.get("id")) or call.signature
        call.namespace = as_text(item.get("namespace")) or call.namespace
        call.cut_short = item.get("status") == "incomplete"
        return call

    def _call_with_id(self, call_id: str) -> Part | None:
        return next((part for part in self.reply.parts if part.id == call_id), None)

    def _complete(self, part: Part, whole: str) -> None:
        """Append what `whole` has beyond the text that streamed."""
        if whole.startswith(streamed := part.text) and not part.half_pair:
            self.reply.append(part, whole[len(streamed) :])

    def _end(self, response: Json, ending: str) -> None:
        self.ended = True
        self.reply.response_id = as_text(response.get("id")) or self.reply.response_id
        self.take_counts(response.get("usage"))
        self.take_counts({"service_tier": response.get("service_tier")})
        status = as_text(response.get("status")) if ending in ("completed", "done") else ending
        if response.get("error") or status in ("failed", "cancelled"):
            raise ErrorInReply(response.get("error") or f"the response has the status {status}")
        self._final_output(response.get("output") or [])
        self.reply.raw_stop_reason = status or "completed"
        self.stop = "refusal" if self._refused else "stop"
        if status == "incomplete":
            reason = as_text(as_object(response.get("incomplete_details")).get("reason"))
            self.reply.raw_stop_reason = reason or status
            self.stop = "refusal" if reason == "content_filter" else "length"

    def _final_output(self, output: list[Json]) -> None:
        """Complete the parts from the final output. It may skip items, so they pair up by kind."""
        streamed = {
            kind: iter([part for part in self.reply.parts if part.kind == kind])
            for kind in _ITEMS.values()
        }
        for position, item in enumerate(output):
            if kind := _ITEMS.get(item.get("type")):
                key = ("final", position)
                if part := next(streamed[kind], None):
                    self._items[key] = part
                    if part.closed and _is_whole(part):
                        continue
                self._item(key, item)


def _is_whole(part: Part) -> bool:
    if part.kind == "thinking":
        return '"encrypted_content":' in (part.signature or "")
    return bool(part.arguments() if part.kind == "toolcall" else part.pieces)


def _joined(parts: Any, separator: str) -> str:
    return separator.join(as_text(part.get("text") or part.get("refusal")) for part in parts or ())
