"""Writes a Gemini request."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from ama.adapters.wire.encoder import (
    Encoded,
    endpoint,
    is_capped,
    merged,
    output_limit,
    with_model_headers,
    write_body,
)
from ama.adapters.wire.history import (
    SKIP_SIGNATURE,
    MessageWriter,
    Piece,
    PieceCache,
    items,
    join_pieces,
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
from ama.domain.models.model import budget_tokens
from ama.domain.models.request import ModelRequest

_TOP_LEVEL = {"generationConfig", "safetySettings", "toolConfig", "cachedContent", "serviceTier"}
_LEAST_PRO_BUDGET_TOKENS = 128


def encode(request: ModelRequest, memo: PieceCache) -> Encoded:
    model, writer = request.model, GeminiWriter(request)
    declarations = [
        {"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters}
        for t in request.tools
    ]
    thinking = _thinking(request)
    limit = {"maxOutputTokens": output_limit(request)}
    system = {"parts": [{"text": request.system}]}
    fields = {
        "generationConfig": limit | ({"thinkingConfig": thinking} if thinking else {}),
        "tools": [{"functionDeclarations": declarations}] if declarations else None,
        "serviceTier": "flex" if request.uses_flex else None,
        "systemInstruction": system if request.system.strip() else None,
    }
    sampling = _sampling(request)
    if is_capped(request):
        sampling = merged(sampling, {"generationConfig": limit})
    history = join_pieces(memo.pieces(request.messages, writer), writer)
    body = write_body(request, fields, "contents", history, sampling)
    name = quote(model.id.removeprefix("models/"), errors="replace")
    url = endpoint(model, f"/models/{name}:streamGenerateContent", "alt=sse")
    return Encoded(url, with_model_headers(model, {}), body, thinking.get("thinkingLevel"))


def _sampling(request: ModelRequest) -> Json:
    """The sampling parameters, with those such as `temperature` inside `generationConfig`."""
    params = request.model.sampling_params
    loose = {name: value for name, value in params.items() if name not in _TOP_LEVEL}
    return merged({"generationConfig": loose}, {k: params[k] for k in params if k in _TOP_LEVEL})


def _thinking(request: ModelRequest) -> Json:
    model, level = request.model, request.thinking
    if not model.reasoning:
        return {}
    mapped = model.thinking_map.get(level)
    shown = {} if level == "off" else {"includeThoughts": True}
    if isinstance(mapped, str):
        return shown | {"thinkingLevel": mapped.upper()}
    if mapped is None and (generation(model.id) or 0) >= 3:
        return shown | {"thinkingLevel": _unmapped_level(model.id, level)}
    if mapped is None and level == "off" and generation(model.id) and "-pro" in model.id:
        return {"thinkingBudget": _LEAST_PRO_BUDGET_TOKENS}
    return shown | {"thinkingBudget": budget_tokens(model, level)}


def _unmapped_level(model_id: str, level: str) -> str:
    """The level for Gemini 3 and later, which always think. Only some Flash go below LOW."""
    if level in ("off", "minimal"):
        return "MINIMAL" if re.search(r"gemini-3(\.[1-6])?-flash", model_id) else "LOW"
    return "HIGH" if level in ("xhigh", "max") else level.upper()


def generation(model_id: str) -> int | None:
    found = re.search(r"gemini-(\d{1,2})\b", model_id)
    return int(found[1]) if found else None


class GeminiWriter(MessageWriter):
    user_head = b'{"role":"user","parts":['
    results_frame = (user_head, b"]}")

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
        from ama.adapters.images.decoding import first_frame

        return _part(first_frame(block) or Text("[image omitted: the GIF cannot be read]"))
    return {"inlineData": {"mimeType": block.mime_type, "data": block.data}}
