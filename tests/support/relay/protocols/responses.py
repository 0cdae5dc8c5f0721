"""OpenAI Responses."""

import re
from collections.abc import Iterator
from typing import Any

from tests.support.relay.answer import Answer, Frame, frame
from tests.support.relay.behaviour import Behaviour
from tests.support.relay.protocols import parts
from tests.support.relay.rejection import Rejection, require
from tests.support.relay.request import Block, Request
from tests.support.relay.signatures import is_genuine

KEY_HEADERS = ("authorization",)
ID_PREFIX = "call_"
CALL_ID = r".{1,64}"
RESULTS_COME_FIRST = False
DUPLICATE_ID = "Duplicate item found with call_id {id}."
ORPHAN_CALL = "No tool output found for function call {id}."
ORPHAN_RESULT = "No tool call found for function call output with call_id {id}."
OVERFLOW = "Your input exceeds the context window of this model. Please adjust your input."
EFFORT_CHANGE = "Invalid value: 'configuration_update'."
MIN_OUTPUT_TOKENS = 16
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}

Event = tuple[str, str, dict[str, Any]]  # stage, type, fields

error = parts.openai_error


def parse(request: Request) -> None:
    body = request.body
    request.model, request.stream = body["model"], body.get("stream", False)
    prewarm = (body.get("prompt_cache_options") or {}).get("prewarm")
    request.max_tokens = 0 if prewarm else body.get("max_output_tokens")
    request.settings = parts.settings(body, "reasoning", "tool_choice")
    request.tool_blocks = [parts.tool_block(tool) for tool in body.get("tools", ())]
    # From GPT-6.2 on they follow the input, so no later request finds them in its prefix.
    comes_last = re.search(r"gpt-6\.[2-9]", request.model)
    if body.get("instructions") and not comes_last:
        request.add("system", [Block("text", body["instructions"])])
    items = body["input"]
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        request.add(*_item(item))
    if body.get("instructions") and comes_last:
        request.add("system", [Block("text", body["instructions"])])


def _item(item: dict[str, Any]) -> tuple[str, list[Block]]:
    match item.get("type", "message"):
        case "message":
            kind = "output_text" if item["role"] == "assistant" else "input_text"
            blocks = _blocks(item["content"], kind)
            require(blocks and all(block.text for block in blocks), "content must not be empty.")
            return _ROLES[item["role"]], blocks
        case "configuration_update":
            return "system", [Block("effort", item["reasoning"]["effort"])]
        case "reasoning":
            summary = "".join(part["text"] for part in item["summary"])
            signature = item.get("encrypted_content")
            return "assistant", [Block("thinking", summary, id=item["id"], signature=signature)]
        case "function_call":
            require(isinstance(item["arguments"], str), "arguments must be a string.")
            require(item.get("id", "fc").startswith("fc"), "Expected an ID that begins with 'fc'.")
            return "assistant", [Block("call", item["arguments"], item["name"], item["call_id"])]
        case "function_call_output":
            inner = _blocks(item["output"], "input_text")
            return "user", [parts.result_block(item["call_id"], inner, None)]
        case other:
            raise Rejection(f"Invalid input item type: {other!r}.")


def _blocks(content: Any, text_kind: str) -> list[Block]:
    blocks = []
    for part in parts.as_parts(content, text_kind):
        if part["type"] == "input_image":
            blocks.append(Block("image", part["image_url"]))
        else:
            require(part["type"] == text_kind, f"Invalid value: {part['type']!r}. Use {text_kind}.")
            blocks.append(Block("text", part["text"]))
    return blocks


def check(request: Request, behaviour: Behaviour) -> None:
    cap = request.body.get("max_output_tokens")
    require(
        cap is None or cap >= MIN_OUTPUT_TOKENS,
        f"Invalid 'max_output_tokens': integer below minimum value. Expected >= 16, got {cap}.",
        "integer_below_min_value",
    )
    for _, blocks in request.messages:
        for block in blocks:
            if block.kind == "thinking":
                _check_reasoning(request, block)
        require(
            blocks[-1].kind != "thinking",
            f"Item '{blocks[-1].id}' of type 'reasoning' was provided without its required "
            "following item.",
        )


def _check_reasoning(request: Request, block: Block) -> None:
    if block.signature:
        require(
            is_genuine(request, block.text, block.signature),
            f"The encrypted content for item {block.id} could not be verified.",
            "invalid_encrypted_content",
        )
    elif request.body.get("store") is False:
        message = "Items are not persisted when `store` is set to false."
        raise Rejection(f"Item with id '{block.id}' not found. {message}", 404)


def stream(answer: Answer) -> Iterator[Frame]:
    final = whole(answer)
    opening = final | {"status": "in_progress", "output": [], "usage": None}
    events: list[Event] = [
        ("start", "created", {"response": opening | {"incomplete_details": None}})
    ]
    for index, item in enumerate(final["output"]):
        for stage, kind, fields in _item_events(answer, item):
            owner = {} if "item" in fields else {"item_id": item["id"]}
            events.append((stage, kind, fields | owner | {"output_index": index}))
    events.append(("end", final["status"], {"response": final}))
    for number, (stage, kind, fields) in enumerate(events):
        name = f"response.{kind}"
        yield frame(stage, {"type": name, "sequence_number": number, **fields}, name)


def _item_events(answer: Answer, item: dict[str, Any]) -> Iterator[Event]:
    if item["type"] == "function_call":
        yield "other", "output_item.added", {"item": item | {"arguments": ""}}
        for delta in answer.deltas(item["arguments"]):
            yield "call", "function_call_arguments.delta", {"delta": delta}
        done = {"name": item["name"], "arguments": item["arguments"]}
        yield "other", "function_call_arguments.done", done
    elif item["type"] == "reasoning":
        opening = {"type": "reasoning", "id": item["id"], "summary": []}
        yield "other", "output_item.added", {"item": opening}
        names = ("reasoning_summary_part", "reasoning_summary_text")
        yield from _part_events(answer, item["summary"][0], "other", *names, {"summary_index": 0})
    else:
        yield "other", "output_item.added", {"item": item | {"content": []}}
        names = ("content_part", "output_text")
        yield from _part_events(answer, item["content"][0], "text", *names, {"content_index": 0})
    yield "other", "output_item.done", {"item": item}


def _part_events(
    answer: Answer, part: dict[str, Any], stage: str, holder: str, text: str, place: dict[str, int]
) -> Iterator[Event]:
    yield "other", f"{holder}.added", {**place, "part": part | {"text": ""}}
    for delta in answer.deltas(part["text"]):
        yield stage, f"{text}.delta", {**place, "delta": delta}
    yield "other", f"{text}.done", {**place, "text": part["text"]}
    yield "other", f"{holder}.done", {**place, "part": part}


def whole(answer: Answer) -> dict[str, Any]:
    reason = answer.stop(done="", calls="", length="max_output_tokens")
    return {
        "id": f"resp_{answer.serial}",
        "object": "response",
        "created_at": int(answer.request.at),
        "model": answer.request.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "output": list(_output(answer)),
        "usage": parts.openai_usage(answer, "input", "output"),
        **answer.tier_field(),
    }


def _output(answer: Answer) -> Iterator[dict[str, Any]]:
    if answer.thinking:
        asked = "reasoning.encrypted_content" in (answer.request.body.get("include") or ())
        yield {
            "type": "reasoning",
            "id": f"rs_{answer.serial}",
            "summary": [{"type": "summary_text", "text": answer.thinking}],
            **({"encrypted_content": answer.signature} if asked and answer.signature else {}),
        }
    if answer.text:
        yield {
            "type": "message",
            "id": f"msg_{answer.serial}",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": answer.text, "annotations": []}],
        }
    for index, call in enumerate(answer.calls):
        yield {
            "type": "function_call",
            "id": f"fc_{answer.serial}x{index}",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
        }


def error_frame(status: int, message: str, code: str | None) -> Frame:
    cause = {"code": code or error(status, message, code)["error"]["type"], "message": message}
    response = {"id": "resp_failed", "status": "failed", "output": [], "error": cause}
    return frame("end", {"type": "response.failed", "response": response}, "response.failed")
