import re
from collections.abc import Sequence

from ama.adapters.wire.history import (
    IMAGES_LEAD,
    SKIP_SIGNATURE,
    Dialect,
    Piece,
    items,
    split_images,
    valid_name,
)
from ama.adapters.wire.payload import Json, dump
from ama.domain.conversation.draft import OWN_ID_PREFIX
from ama.domain.conversation.messages import (
    Content,
    Image,
    ReplyBlock,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
)


def generation(model_id: str) -> int | None:
    found = re.search(r"gemini-(\d{1,2})\b", model_id)
    return int(found[1]) if found else None


class GeminiDialect(Dialect):
    results_frame = (b'{"role":"user","parts":[', b"]}")
    images_frame = (b'{"role":"user","parts":[%s,' % dump({"text": IMAGES_LEAD}), b"]}")

    def user(self, content: Content) -> Piece:
        return Piece("user", dump({"role": "user", "parts": [_part(b) for b in content]}))

    def result(self, message: ToolResultMessage, content: Content) -> Piece:
        text, images = split_images(content)
        response = _named(message.tool_call_id, message.tool_name)
        response["response"] = {"error" if message.is_error else "output": text}
        parts = [_part(image) for image in images]
        fits_inside = all("inlineData" in part for part in parts)
        if parts and fits_inside and self.compat.supports_function_response_parts:
            response["parts"], parts = parts, []
        return Piece("result", dump({"functionResponse": response}), items(parts))

    def assistant(self, blocks: Sequence[ReplyBlock]) -> Piece:
        parts = [part for block in blocks if (part := self._reply_part(block))]
        # From Gemini 3 on, a step's first call must be signed. An alias may hide the generation.
        if self.compat.supports_thought_signature and (generation(self.model.id) or 3) >= 3:
            first_call = next((part for part in parts if "functionCall" in part), {})
            first_call.setdefault("thoughtSignature", SKIP_SIGNATURE)
        return Piece("assistant", dump({"role": "model", "parts": parts}) if parts else b"")

    def _reply_part(self, block: ReplyBlock) -> Json | None:
        part: Json
        match block:
            case ToolCall(thought_signature=signature):
                part = {"functionCall": _named(block.id, block.name) | {"args": block.arguments}}
            case Thinking(text, signature):
                part = {"text": text, "thought": True}
            case Text(text, signature):
                part = {"text": text}
        if signature and self.compat.supports_thought_signature:
            return part | {"thoughtSignature": signature}
        # A thought's text is only a summary, of no use to the model without its signature.
        is_said = isinstance(block, Text) and block.text.strip()
        return part if is_said or isinstance(block, ToolCall) else None


def _named(call_id: str, name: str) -> Json:
    own = call_id.startswith(OWN_ID_PREFIX)
    return ({} if own else {"id": call_id}) | {"name": valid_name(name)}


def _part(block: Text | Image) -> Json:
    if isinstance(block, Text):
        return {"text": block.text}
    if block.mime_type == "image/gif":  # Gemini takes none.
        from ama.adapters.images.first_frame import first_frame

        return _part(first_frame(block) or Text("[image omitted: the GIF cannot be read]"))
    return {"inlineData": {"mimeType": block.mime_type, "data": block.data}}
