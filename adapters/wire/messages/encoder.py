"""Writes a Messages request."""

from collections.abc import Sequence

from ama.adapters.wire import breakpoints, remedies
from ama.adapters.wire.encoder import (
    Encoded,
    effort,
    endpoint,
    output_limit,
    with_model_headers,
    write_body,
)
from ama.adapters.wire.history import (
    MessageWriter,
    Piece,
    PieceCache,
    items,
    join_pieces,
    split_images,
    valid_id,
    valid_name,
    with_level_changes,
)
from ama.adapters.wire.payload import Json, dump
from ama.domain.conversation.messages import (
    Content,
    Image,
    ReplyBlock,
    Text,
    ToolCall,
    ToolResultMessage,
)
from ama.domain.models.model import budget_tokens, changes_level_in_history
from ama.domain.models.request import ModelRequest

API_VERSION = "2023-06-01"
MIN_BUDGET_TOKENS = 1024
_INTERLEAVED_BETA = "interleaved-thinking-2025-05-14"
_EFFORT_BETA = "mid-conversation-output-config-2026-07-01"
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_ID = r"[a-zA-Z0-9_-]+"


def encode(request: ModelRequest, memo: PieceCache) -> Encoded:
    model, writer = request.model, MessagesWriter(request)
    opening, changes = with_level_changes(request, _level_change)
    on_system, on_tools, pieces = breakpoints.place(
        request,
        memo.pieces(request.messages, writer, changes),
        wanted=model.compat.send_cache_control,
    )
    tools = _tools(request)
    if tools:
        tools[-1] |= on_tools
    system = [{"type": "text", "text": request.system} | on_system]
    thinking = _thinking(request)
    level = effort(request) if thinking.get("type") == "adaptive" else None
    max_tokens = _max_tokens(request, thinking.get("budget_tokens", 0))
    fields = {
        "model": model.id,
        "max_tokens": max_tokens,
        "stream": True if max_tokens else None,
        "thinking": thinking or None,
        "output_config": {"effort": effort(opening)} if level else None,
        "tools": tools or None,
        "system": system if request.system.strip() else None,
    }
    body = write_body(request, fields, "messages", join_pieces(pieces, writer))
    has_version = model.base_url.partition("?")[0].rstrip("/").endswith("/v1")
    url = endpoint(model, "/messages" if has_version else "/v1/messages")
    return Encoded(url, _headers(request, thinking), body, level)


def _tools(request: ModelRequest) -> list[Json]:
    # Otherwise each argument is held back until it is whole, and a long file looks like a stall.
    eager = {"eager_input_streaming": True} if request.model.compat.stream_tool_arguments else {}
    return [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        | eager
        for tool in request.tools
    ]


def _thinking(request: ModelRequest) -> Json:
    model = request.model
    if not model.reasoning:
        return {}
    if request.thinking == "off":
        # Newer models think unless they are told not to.
        return {"type": "between_tools" if effort(request) == "between_tools" else "disabled"}
    thinking: Json = {"type": "adaptive", "display": "summarized"}
    if not model.compat.adaptive_thinking:
        budget = max(MIN_BUDGET_TOKENS, budget_tokens(model, request.thinking))
        thinking |= {"type": "enabled", "budget_tokens": budget}
    if remedies.subjects(request, remedies.DROP_UNBOUND_THINKING):
        thinking["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
    return thinking


def _level_change(request: ModelRequest) -> Json:
    return {"role": "system", "content": [], "output_config": {"effort": effort(request)}}


def _max_tokens(request: ModelRequest, budget: int) -> int:
    if request.purpose == "warm" and request.model.compat.supports_prewarm and not budget:
        return 0
    limit = output_limit(request)
    if limit > budget:
        return limit
    # The budget counts against the limit and must stay as it is, so the answer's room goes on top.
    return max(budget + 1, min(budget + limit, request.model.max_tokens))


def _headers(request: ModelRequest, thinking: Json) -> dict[str, str]:
    headers = with_model_headers(request.model, {"anthropic-version": API_VERSION})
    interleaves = request.model.compat.send_interleaved_thinking_beta and request.tools
    betas = [
        headers.get("anthropic-beta"),
        _INTERLEAVED_BETA if interleaves and "budget_tokens" in thinking else None,
        _EFFORT_BETA if changes_level_in_history(request.model, request.thinking) else None,
        _BINDING_BETA if "block_binding" in thinking else None,
    ]
    if any(betas):
        headers["anthropic-beta"] = ",".join(dict.fromkeys(filter(None, betas)))
    return headers


class MessagesWriter(MessageWriter):
    results_frame = (MessageWriter.user_head, b"]}")
    system_precedes_reply = True

    def user(self, content: Content) -> Piece:
        return _message("user", content)

    def system(self, text: str) -> Piece:
        return _message("system", (Text(text),))

    def result(self, message: ToolResultMessage, content: Content) -> Piece:
        text, images = split_images(content)
        # An error may hold only text.
        content, outside = ((Text(text),), images) if message.is_error and images else (content, [])
        block: Json = {
            "type": "tool_result",
            "tool_use_id": valid_id(message.tool_call_id, _ID),
            "content": [_part(part) for part in content],
        }
        if message.is_error:
            block["is_error"] = True
        return Piece("result", dump(block), items([*map(_part, outside)]), marker_at=-len("}"))

    def assistant(self, blocks: Sequence[ReplyBlock]) -> Piece:
        unsigned = self.compat.accepts_unsigned_thinking
        content = [encoded for block in blocks if (encoded := _reply_block(block, unsigned))]
        # A message may not consist of thinking alone.
        if all(block["type"] not in ("text", "tool_use") for block in content):
            return Piece("assistant", b"")
        return Piece("assistant", dump({"role": "assistant", "content": content}))


def _message(role: str, content: Content) -> Piece:
    json = dump({"role": role, "content": [_part(block) for block in content]})
    return Piece(role, json, marker_at=-len("}]}"))


def _part(block: Text | Image) -> Json:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    source = {"type": "base64", "media_type": block.mime_type, "data": block.data}
    return {"type": "image", "source": source}


def _reply_block(block: ReplyBlock, accepts_unsigned: bool) -> Json | None:
    if isinstance(block, ToolCall):
        call_id, name = valid_id(block.id, _ID), valid_name(block.name)
        return {"type": "tool_use", "id": call_id, "name": name, "input": block.arguments}
    if isinstance(block, Text):
        return _part(block) if block.text.strip() else None
    signature = block.thinking_signature or ""
    if not signature and not (accepts_unsigned and block.thinking.strip()):
        return _reply_block(Text(block.thinking), accepts_unsigned)
    if block.redacted:
        return {"type": "redacted_thinking", "data": signature}
    return {"type": "thinking", "thinking": block.thinking, "signature": signature}
