"""Anthropic Messages."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from tests.support.relay.answer import Answer, Frame, frame
from tests.support.relay.behaviour import Behaviour
from tests.support.relay.protocols import parts
from tests.support.relay.rejection import Rejection, require
from tests.support.relay.request import Block, Request, compact
from tests.support.relay.signatures import is_genuine

KEY_HEADERS = ("x-api-key", "authorization")
ID_PREFIX = "toolu_"
CALL_ID = r"[a-zA-Z0-9_-]+"
RESULTS_COME_FIRST = True
DUPLICATE_ID = "`tool_use` ids must be unique: {id}"
ORPHAN_CALL = "`tool_use` ids were found without `tool_result` blocks immediately after: {id}"
ORPHAN_RESULT = "unexpected `tool_use_id` found in `tool_result` blocks: {id}"
OVERFLOW = "prompt is too long: {tokens} tokens > {limit} maximum"
EFFORT_CHANGE = "messages.1.output_config: Extra inputs are not permitted"
EFFORT_BETA = "mid-conversation-output-config-2026-07-01"
MIN_THINKING_BUDGET = 1024
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def parse(request: Request) -> None:
    body = request.body
    request.model, request.stream = body["model"], body.get("stream", False)
    request.max_tokens = body["max_tokens"]
    request.settings = parts.settings(body, "thinking", "output_config", "tool_choice")
    request.tool_blocks = [parts.tool_block(t, parts.marker(t)) for t in body.get("tools", ())]
    request.system_blocks = [_block(part) for part in parts.as_parts(body.get("system") or None)]
    for message in body["messages"]:
        require(message["role"] in ("user", "assistant", "system"), "messages: Unexpected role")
        if "output_config" in message:
            is_allowed = EFFORT_BETA in request.headers.get("anthropic-beta", "")
            require(is_allowed and message["role"] == "system", EFFORT_CHANGE)
            request.add("system", [Block("effort", message["output_config"]["effort"])])
            if not message["content"]:
                continue
        require(message["content"], "all messages must have non-empty content")
        request.add(message["role"], [_block(part) for part in parts.as_parts(message["content"])])


def _block(part: dict[str, Any]) -> Block:
    ttl = parts.marker(part)
    match part["type"]:
        case "text":
            require(part["text"].strip(), "text content blocks must be non-empty")
            return Block("text", part["text"], ttl=ttl)
        case "image":
            return Block("image", part["source"].get("data") or part["source"]["url"], ttl=ttl)
        case "thinking":
            return Block("thinking", part["thinking"], signature=part["signature"], ttl=ttl)
        case "redacted_thinking":
            return Block("thinking", signature=part["data"], ttl=ttl)
        case "tool_use":
            require(isinstance(part["input"], dict), "tool_use.input: Input should be an object")
            return Block("call", compact(part["input"]), part["name"], part["id"], ttl=ttl)
        case "tool_result":
            inner = [_block(item) for item in parts.as_parts(part.get("content") or None)]
            is_error = part.get("is_error", False)
            require(inner or not is_error, "content cannot be empty if `is_error` is true")
            require(
                not is_error or all(block.kind == "text" for block in inner),
                "all content must be type `text` if `is_error` is true",
            )
            return parts.result_block(part["tool_use_id"], inner, ttl, is_error)
        case other:
            raise Rejection(f"Input tag {other!r} does not match any of the expected tags")


def check(request: Request, behaviour: Behaviour) -> None:
    require("anthropic-version" in request.headers, "anthropic-version: header is required")
    require(request.max_tokens or not request.stream, "max_tokens: 0 cannot be used with stream")
    roles = [message.role for message in request.messages]
    require(
        ("system", "user") not in pairwise(roles),
        "role 'system' must precede an 'assistant' message or end the array",
    )
    thinking = request.body.get("thinking") or {}
    if thinking.get("type") == "enabled":
        budget = thinking["budget_tokens"]
        require(budget >= MIN_THINKING_BUDGET, "thinking.budget_tokens: must be at least 1024")
        require(
            budget < request.max_tokens,
            "`max_tokens` must be greater than `thinking.budget_tokens`.",
        )
    for block in request.blocks:
        if block.kind == "thinking" and behaviour.signs_thinking:
            genuine = is_genuine(request, block.text, block.signature or "")
            require(genuine, "Invalid `signature` in `thinking` block")


def stream(answer: Answer) -> Iterator[Frame]:
    final = whole(answer)
    usage = final["usage"] | {"output_tokens": 1}
    usage.pop("cost", None)
    opening = final | {"content": [], "stop_reason": None, "usage": usage}
    yield _event("start", "message_start", message=opening)
    yield _event("start", "ping")
    arguments = (call.arguments for call in answer.calls)
    for index, block in enumerate(final["content"]):
        match block["type"]:
            case "thinking":
                stage, empty = "other", {"thinking": "", "signature": ""}
                deltas = _deltas(answer, "thinking_delta", "thinking", answer.thinking)
                if answer.signature:
                    deltas.append({"type": "signature_delta", "signature": answer.signature})
            case "text":
                stage, empty = "text", {"text": ""}
                deltas = _deltas(answer, "text_delta", "text", answer.text)
            case _:
                stage, empty = "call", {"input": {}}
                deltas = _deltas(answer, "input_json_delta", "partial_json", next(arguments))
        yield _event("other", "content_block_start", index=index, content_block=block | empty)
        yield from (_event(stage, "content_block_delta", index=index, delta=d) for d in deltas)
        yield _event("other", "content_block_stop", index=index)
    stop = {"stop_reason": final["stop_reason"], "stop_sequence": None}
    totals = {"output_tokens": answer.bill.usage.output} | answer.cost_field
    yield _event("end", "message_delta", delta=stop, usage=totals)
    yield _event("end", "message_stop")


def _event(stage: str, kind: str, **fields: Any) -> Frame:
    return frame(stage, {"type": kind, **fields}, kind)


def _deltas(answer: Answer, kind: str, name: str, text: str) -> list[dict[str, str]]:
    return [{"type": kind, name: delta} for delta in answer.deltas(text)]


def whole(answer: Answer) -> dict[str, Any]:
    stop = answer.stop(done="end_turn", calls="tool_use", length="max_tokens")
    return {
        "id": f"msg_{answer.serial}",
        "type": "message",
        "role": "assistant",
        "model": answer.request.model,
        "content": list(_content(answer)),
        "stop_reason": stop if answer.request.max_tokens else "max_tokens",
        "stop_sequence": None,
        "usage": _usage(answer),
    }


def _content(answer: Answer) -> Iterator[dict[str, Any]]:
    if answer.thinking:
        yield {"type": "thinking", "thinking": answer.thinking, "signature": answer.signature}
    if answer.text:
        yield {"type": "text", "text": answer.text}
    for call in answer.calls:
        arguments = parts.parsed_arguments(call.arguments) or {}
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


def _usage(answer: Answer) -> dict[str, Any]:
    usage = answer.bill.usage
    fields: dict[str, Any] = {"input_tokens": usage.input, "output_tokens": usage.output}
    if answer.shows_cache:
        fields["cache_read_input_tokens"] = usage.cache_read
        fields["cache_creation_input_tokens"] = usage.cache_write
        fields["cache_creation"] = {
            "ephemeral_5m_input_tokens": usage.write_5m,
            "ephemeral_1h_input_tokens": usage.write_1h,
        }
    return fields | answer.cost_field


def error(status: int, message: str, code: str | None) -> dict[str, Any]:
    cause = {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}
    return {"type": "error", "error": cause, "request_id": "req_relay"}


def error_frame(status: int, message: str, code: str | None) -> Frame:
    return frame("end", error(status, message, code), "error")
