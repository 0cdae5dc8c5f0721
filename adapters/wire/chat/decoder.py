"""Reads a Chat Completions reply."""

from typing import Any

from ama.adapters.wire.chat.encoder import IN_PARTS, REASONING_FIELDS
from ama.adapters.wire.chat.think_tags import ThinkTags
from ama.adapters.wire.decoder import Decoder, ErrorInReply
from ama.adapters.wire.payload import Json, as_object, as_text, dump
from ama.domain.conversation.draft import Part, ReplyDraft
from ama.domain.conversation.messages import StopReason
from ama.domain.models.model import Model
from ama.domain.usage import Usage

_REASONS: dict[str, StopReason] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refusal",
    "sensitive": "refusal",
}
_FAULTS = {"error", "network_error", "insufficient_system_resource", "abort"}
_THINKING_FIELDS = {*REASONING_FIELDS, "reasoning_details"}
_BLANK: Json = {}


class ChatDecoder(Decoder):
    def __init__(self, reply: ReplyDraft, model: Model) -> None:
        super().__init__(reply, model)
        self._by_index: dict[object, Part] = {}
        self._by_id: dict[str, Part] = {}
        self._given_ids: dict[Part, str] = {}
        self._latest_call: Part | None = None
        self._thought: Part | None = None
        self._details: list[tuple[Json, list[str]]] = []
        self._refused = False
        self._tags: ThinkTags | None = ThinkTags(reply)
        """None once no tag can come."""

    def event(self, payload: Any) -> None:
        if self.reply.response_id is None:
            self.reply.response_id = as_text(payload.get("id")) or None
        if "usage" in payload and (usage := payload["usage"]):
            self.take_counts(usage)
            self.take_counts({"service_tier": payload.get("service_tier")})
        choices = payload.get("choices")
        if not choices:
            self._read_vendor_fields(payload)
            return
        choice = choices[0]
        delta = choice.get("delta") or _BLANK
        if len(delta) == 1 and type(text := delta.get("content")) is str and text:
            if self._tags:
                self._write_text(text)
            else:
                self.reply.write("text", text)
        else:
            self._delta(self._delta_or_message(choice) if "message" in choice else delta)
        if "usage" in choice:
            self.take_counts(choice["usage"])
        if "error" in choice and (error := choice["error"]):
            raise ErrorInReply(error)
        if reason := choice.get("finish_reason"):
            self._read_vendor_fields(payload)
            if self.model.compat.supports_finish_reason:
                self.take_stop(reason, _REASONS, _FAULTS)
                self._complete()

    def whole(self, payload: Any) -> None:
        choice = (payload.get("choices") or [{}])[0]
        for index, call in enumerate(as_object(choice.get("message")).get("tool_calls") or ()):
            call["index"] = index
        self.event(payload)
        if choice:
            self._complete()

    def on_done(self) -> None:
        self.ended = True
        self._stop_looking_for_tags()
        # `[DONE]` replaces a missing finish reason only if the content looks whole.
        looks_whole = all(call.arguments() is not None for call in self._given_ids)
        if self.stop or (self.reply.parts and looks_whole):
            self._complete()

    def on_close(self) -> None:
        if self.stop or not self.model.compat.supports_finish_reason:
            self._complete()

    def usage(self) -> Usage:
        return self.openai_usage("prompt_tokens", "completion_tokens")

    def _write_text(self, text: str) -> None:
        if self._tags and self._thought:  # With a field for thinking, none is left in the text.
            self._stop_looking_for_tags()
        if not self._tags:
            self.reply.write("text", text)
        elif self._tags.feed(text):
            self._tags = None

    def _stop_looking_for_tags(self) -> None:
        if self._tags:
            self._tags.flush()
            self._tags = None

    def _delta_or_message(self, choice: Json) -> Json:
        """What is new in a chunk with a `message`, which may be the reply or only repeat it."""
        delta, message = choice.get("delta"), as_object(choice["message"])
        if delta is None:
            return message
        has_answer = any(part.kind != "thinking" for part in self.reply.parts)
        if has_answer or any(value for name, value in delta.items() if name != "role"):
            return as_object(delta)
        repeated = _THINKING_FIELDS if self._thought else ()
        return {name: value for name, value in message.items() if name not in repeated}

    def _complete(self) -> None:
        self._stop_looking_for_tags()
        self.stop = "refusal" if self._refused else self.stop or "stop"
        details = [
            fields | ({_text_field(fields): "".join(texts)} if texts else {})
            for fields, texts in self._details
        ]
        if any(detail.get("signature") or detail.get("data") for detail in details):
            self._thought = self._thought or self.reply.open("thinking")
            self._thought.signature = dump(details).decode()

    def _read_vendor_fields(self, payload: Json) -> None:
        self.take_counts(as_object(payload.get("x_groq")).get("usage"))
        if as_object(payload.get("base_resp")).get("status_code"):
            raise ErrorInReply(payload["base_resp"])

    def _delta(self, delta: Json) -> None:
        self._reasoning(delta)
        content = delta.get("content")
        if type(content) is list:
            self._typed_parts(content)
        elif content and self._tags:
            self._write_text(content)
        elif content:
            self.reply.write("text", content)
        if refusal := delta.get("refusal"):
            self._refused = True
            self.reply.write("text", refusal)
        for call in delta.get("tool_calls") or ():
            self._call(call)
        if function := delta.get("function_call"):
            self._call({"function": function})

    def _reasoning(self, delta: Json) -> None:
        """Take the delta's thinking once, though servers repeat it under several names."""
        details = delta.get("reasoning_details")
        detailed = "".join(map(self._add_detail, details)) if details else ""
        for name in REASONING_FIELDS:
            if (text := delta.get(name)) and isinstance(text, str):
                self._think(text, name)
                return
        if detailed:
            self._think(detailed, "reasoning")

    def _think(self, text: str, source: str | None) -> None:
        self._thought = self.reply.write("thinking", text)
        self._thought.signature = source

    def _add_detail(self, detail: Json) -> str:
        """Gather a router's signed reasoning, which must go back whole. Returns its new text."""
        text = detail.get(_text_field(detail)) or ""
        fields = {name: value for name, value in detail.items() if value not in (None, "")}
        last = self._details[-1][0] if self._details else {}
        continues = all(last.get(key) == fields.get(key) for key in ("type", "index"))
        if not last or not continues or "data" in fields:
            self._details.append(({}, []))
        self._details[-1][0].update(fields)
        if text:
            self._details[-1][1].append(text)
        return text

    def _typed_parts(self, parts: list[Json]) -> None:
        for part in parts:
            thinking = part.get("thinking")
            if isinstance(thinking, list):
                thinking = "".join(inner.get("text") or "" for inner in thinking)
            if thinking:
                self._think(thinking, IN_PARTS if isinstance(part["thinking"], list) else None)
            elif text := part.get("text"):
                self.reply.write("text", text)

    def _call(self, delta: Json) -> None:
        function = delta.get("function") or {}
        index, arguments = delta.get("index"), function.get("arguments")
        call = self._by_index.get(index)
        if call is None or delta.get("id") or function.get("name"):
            call_id, name = as_text(delta.get("id")).strip(), as_text(function.get("name")).strip()
            if not (call_id or name or arguments):
                return  # Some servers put a blank call in every chunk.
            call = self._identify(index, call_id, name, arguments)
        if isinstance(arguments, str):
            self.reply.append(call, arguments)
        elif arguments:
            self.take_whole_arguments(call, arguments)
        if extra := delta.get("extra_content"):
            signature = as_object(as_object(extra).get("google")).get("thought_signature")
            call.signature = as_text(signature) or call.signature

    def _identify(self, index: object, call_id: str, name: str, arguments: object) -> Part:
        """The call that this fragment belongs to. Servers reuse both indexes and ids."""
        call = self._latest_call if index is None else self._by_index.get(index)
        if call and call_id and self._given_ids[call] not in ("", call_id):
            call = self._by_id.get(call_id) or (None if name else call)
        if call is None or (name and _starts_another(call, name, arguments)):
            self._stop_looking_for_tags()
            call = self.reply.open("toolcall", call_id, name)
            self._given_ids[call] = ""
        self.reply.identify(call, call_id, name)
        if call_id and not self._given_ids[call]:
            self._given_ids[call], self._by_id[call_id] = call_id, call
        self._by_index[index] = self._latest_call = call
        return call


def _starts_another(call: Part, name: str, arguments: object) -> bool:
    """Whether a fragment begins a new call: it has another name, or follows whole arguments."""
    if call.name not in ("", name):
        return True
    if isinstance(arguments, str):
        arguments = arguments.startswith("{") and arguments != "{}"
    ends_whole = call.whole_arguments or (call.pieces and call.pieces[-1].endswith("}"))
    return bool(arguments and ends_whole and call.arguments())


def _text_field(detail: Json) -> str:
    return "summary" if detail.get("type") == "reasoning.summary" else "text"
