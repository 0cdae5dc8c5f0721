"""OpenAI Chat Completions."""

from collections.abc import Iterator
from typing import Any

from tests.support.relay.answer import Answer, Frame, frame
from tests.support.relay.behaviour import Behaviour
from tests.support.relay.protocols import gemini, parts
from tests.support.relay.rejection import require
from tests.support.relay.request import Block, Request

KEY_HEADERS = ("authorization",)
ID_PREFIX = "call_"
CALL_ID = r".{1,40}"
RESULTS_COME_FIRST = True
DUPLICATE_ID = "Duplicate value for 'tool_call_id' of {id}."
ORPHAN_CALL = (
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
    "'tool_call_id'. The following tool_call_ids did not have response messages: {id}"
)
ORPHAN_RESULT = (
    "Messages with role 'tool' must be a response to a preceding message with 'tool_calls': {id}"
)
OVERFLOW = (
    "This model's maximum context length is {limit} tokens. "
    "However, your messages resulted in {tokens} tokens."
)
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}

error = parts.openai_error


def parse(request: Request) -> None:
    body = request.body
    request.model, request.stream = body["model"], body.get("stream", False)
    request.max_tokens = body.get("max_completion_tokens", body.get("max_tokens"))
    request.settings = parts.settings(
        body, "reasoning_effort", "reasoning", "thinking", "enable_thinking", "tool_choice"
    )
    request.tool_blocks = [
        parts.tool_block(tool["function"], parts.marker(tool)) for tool in body.get("tools", ())
    ]
    for message in body["messages"]:
        blocks = [_block(part) for part in parts.as_parts(message.get("content") or None)]
        if message["role"] == "tool":
            require(all(b.kind == "text" for b in blocks), "Tool messages may only contain text.")
            result = parts.result_block(message["tool_call_id"], blocks, parts.marker(message))
            request.add("user", [result])
            continue
        blocks += [_call(call) for call in message.get("tool_calls") or ()]
        require(blocks, f"A message with role '{message['role']}' must not be empty.")
        if thinking := message.get("reasoning_content"):
            blocks.insert(0, Block("thinking", thinking))
        request.add(_ROLES[message["role"]], blocks)


def _block(part: dict[str, Any]) -> Block:
    if part["type"] == "image_url":
        return Block("image", part["image_url"]["url"], ttl=parts.marker(part))
    require(part["type"] == "text", f"Invalid content type: {part['type']!r}.")
    require(part["text"], "text content blocks must be non-empty")
    return Block("text", part["text"], ttl=parts.marker(part))


def _call(call: dict[str, Any]) -> Block:
    function = call["function"]
    require(isinstance(function["arguments"], str), "function.arguments must be a string.")
    signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
    return Block(
        "call", function["arguments"], function["name"], call["id"], signature, parts.marker(call)
    )


def check(request: Request, behaviour: Behaviour) -> None:
    body = request.body
    require(request.max_tokens is None or request.max_tokens >= 1, "max_tokens must be at least 1.")
    require(request.tools or "tool_choice" not in body, "'tool_choice' needs 'tools'.")
    gemini.check_signatures(request, required=behaviour.signs_chat_calls)
    if behaviour.requires_reasoning:
        require(
            all("reasoning_content" in m for m in body["messages"] if m.get("tool_calls")),
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        )


def stream(answer: Answer) -> Iterator[Frame]:
    head = _head(answer, "chat.completion.chunk")

    def chunk(stage: str, delta: dict[str, Any], finish: str | None = None) -> Frame:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return frame(stage, head | {"choices": [choice]})

    yield chunk("start", {"role": "assistant", "content": ""})
    yield from (chunk("other", {"reasoning_content": d}) for d in answer.deltas(answer.thinking))
    yield from (chunk("text", {"content": delta}) for delta in answer.deltas(answer.text))
    for index, call in enumerate(_calls(answer)):
        opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
        yield chunk("other", {"tool_calls": [opening]})
        for delta in answer.deltas(call["function"]["arguments"]):
            yield chunk(
                "call", {"tool_calls": [{"index": index, "function": {"arguments": delta}}]}
            )
    yield chunk("end", {}, _finish(answer))
    if (answer.request.body.get("stream_options") or {}).get("include_usage"):
        yield frame("end", head | {"choices": [], "usage": _usage(answer)})
    yield Frame("end", b"data: [DONE]\n\n")


def whole(answer: Answer) -> dict[str, Any]:
    extras = {"reasoning_content": answer.thinking, "tool_calls": _calls(answer)}
    message = {"role": "assistant", "content": answer.text or None}
    message |= {name: value for name, value in extras.items() if value}
    choice = {"index": 0, "message": message, "finish_reason": _finish(answer)}
    return _head(answer, "chat.completion") | {"choices": [choice], "usage": _usage(answer)}


def error_frame(status: int, message: str, code: str | None) -> Frame:
    return frame("end", error(status, message, code))


def _head(answer: Answer, kind: str) -> dict[str, Any]:
    created, model = int(answer.request.at), answer.request.model
    head = {"id": f"chatcmpl-{answer.serial}", "object": kind, "created": created, "model": model}
    return head | answer.tier_field()


def _calls(answer: Answer) -> list[dict[str, Any]]:
    calls = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for call_id, name, arguments in answer.calls
    ]
    if calls and answer.behaviour.signs_chat_calls:
        calls[0]["extra_content"] = {"google": {"thought_signature": answer.signature}}
    return calls


def _finish(answer: Answer) -> str:
    return answer.stop(done="stop", calls="tool_calls", length="length")


def _usage(answer: Answer) -> dict[str, Any]:
    return parts.openai_usage(answer, "prompt", "completion")
