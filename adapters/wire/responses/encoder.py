"""Writes a Responses request."""

import re
from collections.abc import Sequence

from ama.adapters.wire import openai
from ama.adapters.wire.encoder import Encoded, effort, endpoint, output_limit, write_body
from ama.adapters.wire.history import (
    MessageWriter,
    Piece,
    PieceCache,
    arguments_text,
    data_url,
    items,
    join_pieces,
    split_images,
    stored_json,
    valid_id,
    valid_name,
    with_level_changes,
)
from ama.adapters.wire.payload import Json, as_object, as_text, dump
from ama.domain.conversation.messages import (
    Content,
    Image,
    ReplyBlock,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
)
from ama.domain.models.request import ModelRequest

TOOL_NAMESPACE = "ama"
_CALL_ID = r"[!-~]{1,64}"


def encode(request: ModelRequest, memo: PieceCache, sampling: Json | None = None) -> Encoded:
    opening, changes = with_level_changes(request, _level_change)
    writer, fields = ResponsesWriter(request), _fields(opening)
    pieces = memo.pieces(request.messages, writer, changes)
    if request.system.strip():
        if request.model.compat.system_prompt_in_input:
            pieces.insert(0, writer.system(request.system))
        else:
            fields["instructions"] = request.system
    body = write_body(request, fields, "input", join_pieces(pieces, writer), sampling)
    url = endpoint(request.model, "/responses")
    return Encoded(url, openai.headers(request), body, effort(request))


def _fields(request: ModelRequest) -> Json:
    model, compat = request.model, request.model.compat
    stateless = compat.supports_store
    return {
        "model": model.id,
        "stream": True,
        "store": False if stateless else None,
        "include": ["reasoning.encrypted_content"] if stateless and model.reasoning else None,
        "max_output_tokens": output_limit(request, openai.MIN_OUTPUT_TOKENS),
        "reasoning": _reasoning(request),
        "service_tier": "flex" if request.uses_flex else None,
        **_cache_fields(request),
        "tools": _tools(request) or None,
    }


def _reasoning(request: ModelRequest) -> Json | None:
    word = effort(request)
    if word is None:
        return None
    summarize = request.thinking != "off" and request.model.compat.supports_reasoning_summary
    return {"effort": word} | ({"summary": "auto"} if summarize else {})


def _level_change(request: ModelRequest) -> Json:
    return {"type": "configuration_update", "reasoning": {"effort": effort(request)}}


def _cache_fields(request: ModelRequest) -> Json:
    fields = openai.cache_fields(request, has_ttl_option=True)
    if request.purpose == "warm" and request.model.compat.supports_prewarm:
        fields.setdefault("prompt_cache_options", {})["prewarm"] = True
    return fields


def _tools(request: ModelRequest) -> list[Json]:
    compat = request.model.compat
    tools: list[Json] = [
        {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            # Left out, it would mean strict.
            "strict": compat.supports_strict_tools and openai.is_strict(tool.parameters),
        }
        for tool in request.tools
    ]
    if not tools or not compat.tools_in_namespace:
        return tools
    about = "The agent's tools."
    return [{"type": "namespace", "name": TOOL_NAMESPACE, "description": about, "tools": tools}]


class ResponsesWriter(MessageWriter):
    def user(self, content: Content) -> Piece:
        return Piece("user", dump({"role": "user", "content": [_part(b) for b in content]}))

    def system(self, text: str) -> Piece:
        return Piece("system", dump({"role": "developer", "content": [_part(Text(text))]}))

    def result(self, message: ToolResultMessage, content: Content) -> Piece:
        text, images = split_images(content)
        item = {
            "type": "function_call_output",
            "call_id": valid_id(message.tool_call_id, _CALL_ID),
            "output": [_part(block) for block in content] if images else text,
        }
        return Piece("result", dump(item))

    def assistant(self, blocks: Sequence[ReplyBlock]) -> Piece:
        kept = [block for block in blocks if not isinstance(block, Text) or block.text.strip()]
        # Reasoning is refused without the item that followed it, and that item's id without it.
        while kept and isinstance(kept[-1], Thinking):
            kept.pop()
        with_ids = all(self._reasoning(block) for block in kept if isinstance(block, Thinking))
        encoded = [item for block in kept if (item := self._item(block, with_ids))]
        return Piece("assistant", items(encoded))

    def _item(self, block: ReplyBlock, with_id: bool) -> Json:
        if isinstance(block, Thinking):
            return self._reasoning(block) if with_id else {}
        return _message(block, with_id) if isinstance(block, Text) else self._call(block, with_id)

    def _reasoning(self, block: Thinking) -> Json:
        item = as_object(stored_json(block.thinking_signature))
        # With `store: false` the server has kept nothing that a bare id could refer to.
        is_whole = item.get("encrypted_content") or not self.compat.supports_store
        return item if item.get("type") == "reasoning" and is_whole else {}

    def _call(self, call: ToolCall, with_id: bool) -> Json:
        item: Json = {
            "type": "function_call",
            "call_id": valid_id(call.id, _CALL_ID),
            "name": valid_name(call.name),
            "arguments": arguments_text(call),
        }
        if with_id and re.fullmatch(r"fc[\w-]{1,62}", call.thought_signature or ""):
            item["id"] = call.thought_signature
        if self.compat.tools_in_namespace:
            item["namespace"] = call.namespace or TOOL_NAMESPACE
        return item


def _message(block: Text, with_id: bool) -> Json:
    signature = as_object(stored_json(block.text_signature))
    item: Json = {"type": "message", "role": "assistant", "content": block.text}
    if with_id and re.fullmatch(r"msg[\w-]{1,61}", as_text(signature.get("id"))):
        content = [{"type": "output_text", "text": block.text, "annotations": []}]
        item |= {"content": content, "id": signature["id"], "status": "completed"}
    if phase := signature.get("phase"):
        item["phase"] = phase
    return item


def _part(block: Text | Image) -> Json:
    if isinstance(block, Text):
        return {"type": "input_text", "text": block.text}
    return {"type": "input_image", "image_url": data_url(block), "detail": openai.IMAGE_DETAIL}
