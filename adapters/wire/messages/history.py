from collections.abc import Sequence

from ama.adapters.wire.history import Dialect, Piece, valid_id, valid_name
from ama.adapters.wire.payload import Json, dump
from ama.domain.conversation.messages import (
    Content,
    Image,
    ReplyBlock,
    Text,
    ToolCall,
    ToolResultMessage,
)

_ID = r"[a-zA-Z0-9_-]+"


class MessagesDialect(Dialect):
    results_frame = (b'{"role":"user","content":[', b"]}")

    def user(self, content: Content) -> Piece:
        return _message("user", content)

    def system(self, text: str) -> Piece:
        return _message("system", (Text(text),))

    def result(self, message: ToolResultMessage, content: Content) -> Piece:
        block: Json = {
            "type": "tool_result",
            "tool_use_id": valid_id(message.tool_call_id, _ID),
            "content": [_part(part) for part in content],
        }
        if message.is_error:
            block["is_error"] = True
        return Piece("result", dump(block), marker_at=-len("}"))

    def assistant(self, blocks: Sequence[ReplyBlock]) -> Piece:
        content = [encoded for block in blocks if (encoded := _reply_block(block))]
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


def _reply_block(block: ReplyBlock) -> Json | None:
    if isinstance(block, ToolCall):
        call_id, name = valid_id(block.id, _ID), valid_name(block.name)
        return {"type": "tool_use", "id": call_id, "name": name, "input": block.arguments}
    if isinstance(block, Text):
        return _part(block) if block.text.strip() else None
    signature = block.thinking_signature
    if not signature:
        return _reply_block(Text(block.thinking))
    if block.redacted:
        return {"type": "redacted_thinking", "data": signature}
    return {"type": "thinking", "thinking": block.thinking, "signature": signature}
