"""Replies as the four protocols stream them, with the fields that the vendors send."""

import json
from typing import NamedTuple

CHAT, MESSAGES, RESPONSES, GEMINI = "Chat", "Messages", "Responses", "Gemini"
PROTOCOLS = (CHAT, MESSAGES, RESPONSES, GEMINI)
MODEL = "claude-sonnet-5-5"
PIECE_BYTES = 20


class Call(NamedTuple):
    id: str
    name: str
    arguments: str

    @property
    def pieces(self):
        starts = range(0, len(self.arguments), PIECE_BYTES)
        return [self.arguments[at : at + PIECE_BYTES] for at in starts]


class Reply(NamedTuple):
    """`words` text events, then perhaps a tool call, and how all that is delivered."""

    words: int = 0
    call: Call | None = None
    events_per_chunk: int = 1
    lockstep: bool = False  # No chunk is sent until the client has read the one before.
    gap_s: float = 0
    input_tokens: int = 2000
    cached_tokens: int = 0

    @property
    def deltas(self):
        return [f"w{n % 1000:03}." for n in range(self.words)]

    @property
    def text(self):
        return "".join(self.deltas)


def http_chunks(protocol, reply):
    events, step = list(_EVENTS[protocol](reply)), reply.events_per_chunk
    bodies = (b"".join(events[at : at + step]) for at in range(0, len(events), step))
    chunks = [b"%x\r\n%s\r\n" % (len(body), body) for body in bodies]
    chunks[-1] += b"0\r\n\r\n"
    return chunks


def _data(payload):
    return b"data: %s\n\n" % json.dumps(payload, separators=(",", ":")).encode()


def _named(kind, **fields):
    return f"event: {kind}\n".encode() + _data({"type": kind, **fields})


def _chat(reply):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": MODEL}

    def event(finish=None, **delta):
        return _data(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield event(role="assistant", content="")
    yield from (event(content=delta) for delta in reply.deltas)
    if call := reply.call:
        function = {"name": call.name, "arguments": ""}
        yield event(
            tool_calls=[{"index": 0, "id": call.id, "type": "function", "function": function}]
        )
        for piece in call.pieces:
            yield event(tool_calls=[{"index": 0, "function": {"arguments": piece}}])
    yield event("tool_calls" if call else "stop")
    usage = {
        "prompt_tokens": reply.input_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        "completion_tokens": reply.words,
        "total_tokens": reply.input_tokens + reply.words,
    }
    yield _data(head | {"choices": [], "usage": usage})
    yield b"data: [DONE]\n\n"


def _messages(reply):
    def block(index, start, deltas):
        yield _named("content_block_start", index=index, content_block=start)
        yield from (_named("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield _named("content_block_stop", index=index)

    usage = {
        "input_tokens": reply.input_tokens - reply.cached_tokens,
        "cache_read_input_tokens": reply.cached_tokens,
        "cache_creation_input_tokens": 0,
        "output_tokens": 1,
    }
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "content": []}
    yield _named("message_start", message=message | {"stop_reason": None, "usage": usage})
    texts = ({"type": "text_delta", "text": delta} for delta in reply.deltas)
    yield from block(0, {"type": "text", "text": ""}, texts)
    if call := reply.call:
        pieces = ({"type": "input_json_delta", "partial_json": piece} for piece in call.pieces)
        start = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        yield from block(1, start, pieces)
    stop = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    yield _named("message_delta", delta=stop, usage={"output_tokens": reply.words})
    yield _named("message_stop")


def _responses(reply):
    def item(index, start, kind, deltas, end):
        yield _named("response.output_item.added", output_index=index, item=start)
        for delta in deltas:
            yield _named(kind, item_id=start["id"], output_index=index, delta=delta)
        output.append(start | end | {"status": "completed"})
        yield _named("response.output_item.done", output_index=index, item=output[-1])

    output, response = [], {"id": "resp_1", "object": "response", "model": MODEL}
    yield _named("response.created", response=response | {"status": "in_progress"})
    start = {"type": "message", "id": f"msg_{reply.input_tokens}", "role": "assistant"}
    end = {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
    yield from item(0, start | {"content": []}, "response.output_text.delta", reply.deltas, end)
    if call := reply.call:
        start = {
            "type": "function_call",
            "id": f"fc_{call.id}",
            "call_id": call.id,
            "name": call.name,
        }
        kind, end = "response.function_call_arguments.delta", {"arguments": call.arguments}
        yield from item(1, start | {"arguments": ""}, kind, call.pieces, end)
    usage = {
        "input_tokens": reply.input_tokens,
        "input_tokens_details": {"cached_tokens": reply.cached_tokens},
        "output_tokens": reply.words,
    }
    whole = response | {"status": "completed", "output": output, "usage": usage}
    yield _named("response.completed", response=whole)


def _gemini(reply):
    usage = {
        "promptTokenCount": reply.input_tokens,
        "cachedContentTokenCount": reply.cached_tokens,
        "candidatesTokenCount": reply.words,
    }

    def event(part, **fields):
        candidate = {"content": {"role": "model", "parts": [part]}, "index": 0, **fields}
        return _data({"candidates": [candidate], "usageMetadata": usage, "modelVersion": MODEL})

    yield from (event({"text": delta}) for delta in reply.deltas)
    if call := reply.call:  # Gemini sends a call whole.
        yield event({"functionCall": {"name": call.name, "args": json.loads(call.arguments)}})
    yield event({"text": ""}, finishReason="STOP")


_EVENTS = {CHAT: _chat, MESSAGES: _messages, RESPONSES: _responses, GEMINI: _gemini}
