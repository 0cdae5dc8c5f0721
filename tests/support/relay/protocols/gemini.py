"""Google's generateContent."""

import re
from collections.abc import Iterator
from typing import Any

from tests.support.relay.answer import Answer, Frame, frame
from tests.support.relay.behaviour import Behaviour
from tests.support.relay.protocols import parts
from tests.support.relay.rejection import require
from tests.support.relay.request import Block, Request, compact
from tests.support.relay.signatures import is_genuine

KEY_HEADERS = ("x-goog-api-key",)
ID_PREFIX = ""
CALL_ID = r".*"
RESULTS_COME_FIRST = True
DUPLICATE_ID = "Duplicate function call id {id}."
ORPHAN_CALL = (
    "Please ensure that the number of function response parts is equal to the number of "
    "function call parts of the function call turn: {id}"
)
ORPHAN_RESULT = (
    "Please ensure that function response turn comes immediately after a function call turn: {id}"
)
OVERFLOW = (
    "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({limit})."
)
SKIP_SIGNATURE = "skip_thought_signature_validator"
_ROLES = {"user": "user", "model": "assistant"}
_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
}


def parse(request: Request) -> None:
    body, config = request.body, request.body.get("generationConfig", {})
    request.model, _, method = request.path.partition("/models/")[2].rpartition(":")
    request.stream = method == "streamGenerateContent"
    request.max_tokens = config.get("maxOutputTokens")
    request.settings = parts.settings(body | config, "thinkingConfig", "toolConfig")
    request.tool_blocks = [
        parts.tool_block(declaration)
        for tool in body.get("tools", ())
        for declaration in tool["functionDeclarations"]
    ]
    request.system_blocks = [_block(p) for p in body.get("systemInstruction", {}).get("parts", ())]
    for content in body["contents"]:
        require(content["parts"], "contents.parts must not be empty.")
        request.add(_ROLES[content.get("role", "user")], [_block(p) for p in content["parts"]])


def _block(part: dict[str, Any]) -> Block:
    signature = part.get("thoughtSignature")
    if call := part.get("functionCall"):
        arguments = call.get("args", {})
        require(isinstance(arguments, dict), "function_call.args must be an object.")
        return Block("call", compact(arguments), call["name"], call.get("id", ""), signature)
    if result := part.get("functionResponse"):
        response = result["response"]
        require(isinstance(response, dict), "function_response.response must be an object.")
        said = response.get("output", response.get("error", response))
        return Block(
            "result",
            said if isinstance(said, str) else compact(said),
            result["name"],
            result.get("id", ""),
            is_error="error" in response,
            images=tuple(inner["inlineData"]["data"] for inner in result.get("parts", ())),
        )
    if image := part.get("inlineData"):
        require(image["mimeType"] != "image/gif", "Unsupported MIME type: image/gif")
        return Block("image", image["data"])
    require(part["text"] or signature, "Unable to submit request: empty text parameter.")
    return Block("thinking" if part.get("thought") else "text", part["text"], signature=signature)


def check(request: Request, behaviour: Behaviour) -> None:
    require(not request.stream or request.query.get("alt") == "sse", "Streams need alt=sse.")
    thinking = request.body.get("generationConfig", {}).get("thinkingConfig", {})
    require(
        not {"thinkingBudget", "thinkingLevel"} <= thinking.keys(),
        "You can only set only one of thinking budget and thinking level.",
    )
    generation = re.search(r"gemini-(\d+)", request.model)
    is_strict = generation is not None and int(generation[1]) >= 3
    check_signatures(request, required=is_strict and behaviour.signs_thinking)


def check_signatures(request: Request, *, required: bool) -> None:
    """All must be genuine. If `required`, each step of the current turn signs its first call."""
    for block in request.blocks:
        if block.signature and block.signature != SKIP_SIGNATURE:
            require(is_genuine(request, "", block.signature), "Corrupted thought signature.")
    if not required:
        return
    for role, blocks in reversed(request.messages):
        if role == "user" and all(block.kind != "result" for block in blocks):
            return
        first = next((block for block in blocks if block.kind == "call"), None)
        require(
            first is None or first.signature,
            "Function call is missing a thought_signature in functionCall parts.",
        )


def stream(answer: Answer) -> Iterator[Frame]:
    for part in _parts(answer):
        stage = "call" if "functionCall" in part else "other" if "thought" in part else "text"
        yield frame(stage, _response(answer, {"content": {"role": "model", "parts": [part]}}))
    yield frame("end", _final(answer, [{"text": ""}]))


def whole(answer: Answer) -> dict[str, Any]:
    return _final(answer, _parts(answer))


def _parts(answer: Answer) -> list[dict[str, Any]]:
    thoughts = [{"text": delta, "thought": True} for delta in answer.deltas(answer.thinking)]
    texts: list[dict[str, Any]] = [{"text": delta} for delta in answer.deltas(answer.text)]
    calls: list[dict[str, Any]] = [
        {"functionCall": {"name": call.name, "args": args} | ({"id": call.id} if call.id else {})}
        for call in answer.calls
        if (args := parts.parsed_arguments(call.arguments)) is not None
    ]
    signed = calls[:1] or (texts[-1:] if thoughts else [])
    if signed and answer.signature:
        signed[0]["thoughtSignature"] = answer.signature
    return thoughts + texts + calls


def _response(answer: Answer, candidate: dict[str, Any]) -> dict[str, Any]:
    return {
        "candidates": [candidate | {"index": 0}],
        "modelVersion": answer.request.model,
        "responseId": f"gen-{answer.serial}",
    }


def _final(answer: Answer, content: list[dict[str, Any]]) -> dict[str, Any]:
    is_malformed = any(parts.parsed_arguments(call.arguments) is None for call in answer.calls)
    after_calls = "MALFORMED_FUNCTION_CALL" if is_malformed else "STOP"
    finish = answer.stop(done="STOP", calls=after_calls, length="MAX_TOKENS")
    usage = answer.bill.usage
    counts = {
        "promptTokenCount": usage.prompt,
        "candidatesTokenCount": usage.output - usage.reasoning,
        "thoughtsTokenCount": usage.reasoning,
        "totalTokenCount": usage.prompt + usage.output,
        **answer.tier_field("serviceTier", "standard"),
    }
    # Google leaves the count out on a miss.
    if usage.cache_read or answer.behaviour.cache_reporting == "zero":
        counts["cachedContentTokenCount"] = usage.cache_read
    candidate = {"content": {"role": "model", "parts": content}, "finishReason": finish}
    return _response(answer, candidate) | {"usageMetadata": counts | answer.cost_field}


def error(status: int, message: str, code: str | None) -> dict[str, Any]:
    cause = {"code": status, "message": message, "status": _STATUSES.get(status, "UNAVAILABLE")}
    info = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": code}
    return {"error": cause | ({"details": [info]} if code and code.isupper() else {})}


def error_frame(status: int, message: str, code: str | None) -> Frame:
    return frame("end", error(status, message, code))
