"""Writes a Chat Completions request."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ama.adapters.wire import breakpoints, openai
from ama.adapters.wire.chat import think_tags
from ama.adapters.wire.encoder import Encoded, effort, endpoint, output_limit, write_body
from ama.adapters.wire.history import (
    SKIP_SIGNATURE,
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
)
from ama.adapters.wire.payload import Json, dump
from ama.domain.conversation.messages import (
    Content,
    Image,
    ReplyBlock,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    ToolSpec,
)
from ama.domain.models.model import Compat, budget_tokens
from ama.domain.models.request import ModelRequest

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
IN_PARTS = "content_parts"
"""The signature of thinking that came as a typed part of `content`."""


def encode(request: ModelRequest, memo: PieceCache) -> Encoded:
    model, compat = request.model, request.model.compat
    writer = ChatWriter(request)
    markable = compat.cache_control_format == "anthropic"
    on_system, on_tools, pieces = breakpoints.place(
        request, memo.pieces(request.messages, writer), wanted=markable
    )
    if request.system.strip():
        text = request.system
        content = [{"type": "text", "text": text} | on_system] if markable else text
        system = dump({"role": openai.system_role(request), "content": content})
        pieces = [Piece("system", system), *pieces]
    tools = [_tool(tool, compat) for tool in request.tools]
    if tools:
        tools[-1] |= on_tools

    has_least_limit = model.reasoning or compat.max_tokens_field == "max_completion_tokens"
    fields: Json = {
        "model": model.id,
        "stream": True,
        "stream_options": {"include_usage": True} if compat.supports_usage_in_streaming else None,
        "store": False if compat.supports_store else None,
        compat.max_tokens_field: output_limit(
            request, openai.MIN_OUTPUT_TOKENS if has_least_limit else 1
        ),
        **_thinking(request),
        "service_tier": "flex" if request.uses_flex else None,
        **openai.cache_fields(request, has_ttl_option=False),
        "tool_stream": True if tools and compat.stream_tool_arguments else None,
        "tools": tools or None,
    }
    body = write_body(request, fields, "messages", join_pieces(pieces, writer))
    level = fields.get("reasoning_effort") or fields.get("reasoning", {}).get("effort")
    return Encoded(endpoint(model, "/chat/completions"), openai.headers(request), body, level)


def _tool(tool: ToolSpec, compat: Compat) -> Json:
    function: Json = {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
    }
    if compat.supports_strict_tools and openai.is_strict(tool.parameters):
        function["strict"] = True
    return {"type": "function", "function": function}


def _thinking(request: ModelRequest) -> Json:
    model, compat = request.model, request.model.compat
    style, is_on = compat.thinking_format, request.thinking != "off"
    if not model.reasoning or style == "none":
        return {}
    if style == "openrouter":
        if isinstance(model.thinking_map.get(request.thinking), int) and is_on:
            return {"reasoning": {"max_tokens": budget_tokens(model, request.thinking)}}
        return {"reasoning": {"effort": effort(request) or "none"}}
    fields: Json = {}
    if style == "qwen":
        fields["enable_thinking"] = is_on
    elif style == "together":
        fields["reasoning"] = {"enabled": is_on}
    elif style in ("deepseek", "zai"):
        fields["thinking"] = {"type": "enabled" if is_on else "disabled"}
    if style == "zai" and is_on:
        # Otherwise each prompt clears the earlier reasoning, and the cache with it.
        fields["thinking"]["clear_thinking"] = False
    if compat.supports_reasoning_effort:
        fields["reasoning_effort"] = effort(request)
    # Qwen takes an effort or a budget, not both.
    has_effort = style == "qwen" and compat.supports_reasoning_effort
    if is_on and compat.thinking_token_budget_field and not has_effort:
        fields[compat.thinking_token_budget_field] = budget_tokens(model, request.thinking)
    return fields


class ChatWriter(MessageWriter):
    def __init__(self, request: ModelRequest) -> None:
        super().__init__(request)
        self._role_of_system = openai.system_role(request)
        if self.compat.requires_assistant_after_tool_result:
            self.after_results = dump({"role": "assistant", "content": "I have the tool results."})

    def user(self, content: Content) -> Piece:
        return self._message("user", {"role": "user"}, content)

    def parts_of(self, user: Piece) -> bytes:
        content = user.json.removeprefix(b'{"role":"user","content":')[:-1]
        return content[1:-1] if content[:1] == b"[" else b'{"type":"text","text":%s}' % content

    def system(self, text: str) -> Piece:
        return self._message("system", {"role": self._role_of_system}, (Text(text),))

    def result(self, message: ToolResultMessage, content: Content) -> Piece:
        head = {"role": "tool", "tool_call_id": self._id(message.tool_call_id)}
        if self.compat.requires_tool_result_name:
            head["name"] = valid_name(message.tool_name)
        text, images = split_images(content)
        piece = self._message("result", head, (Text(text),))
        return replace(piece, images=items([self._part(image) for image in images]))

    def assistant(self, blocks: Sequence[ReplyBlock]) -> Piece:
        text = "".join(block.text for block in blocks if isinstance(block, Text))
        calls = [block for block in blocks if isinstance(block, ToolCall)]
        if not calls and not text.strip():
            return Piece("assistant", b"")
        thoughts = [block for block in blocks if isinstance(block, Thinking)]
        content = _reply_content(text if text.strip() else "", thoughts)
        message: Json = {"role": "assistant", "content": content, **self._reasoning(thoughts)}
        if calls:
            message["tool_calls"] = [self._call(call, call is calls[0]) for call in calls]
        return Piece("assistant", dump(message))

    def _message(self, role: str, head: Json, content: Content) -> Piece:
        # A message that may get a marker always has parts, so that it keeps its shape without one.
        markable = self.compat.cache_control_format == "anthropic"
        if not markable and all(isinstance(block, Text) for block in content):
            return Piece(role, dump(head | {"content": split_images(content)[0]}))
        json = dump(head | {"content": [self._part(block) for block in content]})
        return Piece(role, json, marker_at=-len("}]}"))

    def _reasoning(self, thoughts: list[Thinking]) -> Json:
        """The fields that return thinking. Each thought's signature names the field it came in."""
        fields: Json = {}
        for thought in thoughts:
            signature = thought.thinking_signature
            if signature in REASONING_FIELDS:
                fields[signature] = fields.get(signature, "") + thought.thinking
            elif isinstance(details := stored_json(signature), list):
                fields["reasoning_details"] = details
        if self.model.reasoning and self.compat.requires_reasoning_content_on_assistant_messages:
            fields = {name: value for name, value in fields.items() if name not in REASONING_FIELDS}
            fields["reasoning_content"] = "".join(thought.thinking for thought in thoughts)
        return fields

    def _call(self, call: ToolCall, is_first: bool) -> Json:
        function = {"name": valid_name(call.name), "arguments": arguments_text(call)}
        encoded: Json = {"id": self._id(call.id), "type": "function", "function": function}
        must_sign = is_first and re.match(r"(models/)?gemini-[3-9]", self.model.id)
        if signature := call.thought_signature or (must_sign and SKIP_SIGNATURE):
            encoded["extra_content"] = {"google": {"thought_signature": signature}}
        return encoded

    def _id(self, call_id: str) -> str:
        if self.compat.tool_call_id_format == "mistral":
            return valid_id(call_id, r"[a-zA-Z0-9]{9}", prefix="", digits=9)
        return valid_id(call_id, r"[!-~]{1,40}")

    def _part(self, block: Text | Image) -> Json:
        if isinstance(block, Text):
            return {"type": "text", "text": block.text}
        detail = {"detail": openai.IMAGE_DETAIL} if self.compat.send_image_detail else {}
        return {"type": "image_url", "image_url": {"url": data_url(block)} | detail}


def _reply_content(text: str, thoughts: list[Thinking]) -> str | list[Json] | None:
    """A reply's content. Thinking that came inside it goes back in the same form."""

    def thought(signature: str) -> str:
        return "".join(each.thinking for each in thoughts if each.thinking_signature == signature)

    if typed := thought(IN_PARTS):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": typed}]}
        return [thinking, {"type": "text", "text": text}] if text else [thinking]
    if tagged := thought(think_tags.SIGNATURE):
        return f"{think_tags.OPEN}{tagged}{think_tags.CLOSE}\n\n{text}"
    return text or None
