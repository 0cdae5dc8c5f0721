"""CPU that the wire code itself takes, with no socket: `python -m tests.benchmarks.wire`."""

import json
import time

from ama.adapters.wire.history import PieceCache
from ama.domain.conversation.messages import Text
from tests.support.relay import CHAT, GEMINI, MESSAGES, PROTOCOLS, RESPONSES
from tests.support.wire import (
    a_model,
    a_request,
    assistant,
    call,
    decode,
    encoded,
    result,
    sse,
    user,
)

EVENTS = 20_000
ARGUMENTS = json.dumps({"content": "x" * 200_000})


def chat(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return sse(head | {"choices": [choice]})


def named(kind, **fields):
    return f"event: {kind}\n".encode() + sse({"type": kind, **fields})


def block_delta(**delta):
    return named("content_block_delta", index=0, delta=delta)


TEXT = {
    CHAT: chat({"content": "word "}),
    MESSAGES: block_delta(type="text_delta", text="word "),
    RESPONSES: named("response.output_text.delta", item_id="msg_1", output_index=0, delta="word "),
    GEMINI: sse({"candidates": [{"content": {"role": "model", "parts": [{"text": "word "}]}}]}),
}
END = {
    CHAT: chat({}, "stop"),
    MESSAGES: named("message_stop"),
    RESPONSES: named("response.completed", response={}),
    GEMINI: sse({"candidates": [{"finishReason": "STOP"}]}),
}


def call_events(api):
    pieces = [ARGUMENTS[at : at + 20] for at in range(0, len(ARGUMENTS), 20)]
    if api == CHAT:
        return [chat({"tool_calls": [{"index": 0, "function": {"arguments": p}}]}) for p in pieces]
    if api == RESPONSES:
        kind = "response.function_call_arguments.delta"
        return [named(kind, output_index=0, delta=piece) for piece in pieces]
    if api == MESSAGES:
        start = named("content_block_start", index=0, content_block={"type": "tool_use"})
        return [start, *(block_delta(type="input_json_delta", partial_json=p) for p in pieces)]
    part = {"functionCall": {"name": "write", "args": json.loads(ARGUMENTS)}}
    return [sse({"candidates": [{"content": {"parts": [part]}}]})]


def best_cpu_s(work):
    def once():
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(7))


def measure(api):
    def reading(chunks, listener=None):
        return best_cpu_s(lambda: decode(api, *chunks, END[api], listener=listener))

    batched = [TEXT[api] * 100] * (EVENTS // 100)
    history = [user("Go")]
    for n in range(500):
        history += [assistant(api, Text("y" * 200), call(f"c{n}")), result(f"c{n}", "x" * 1150)]
    request, memo = a_request(a_model(api), *history), PieceCache()
    return (
        reading(batched) / EVENTS * 1e6,
        reading(batched, id) / EVENTS * 1e6,
        reading([TEXT[api]] * EVENTS, id) / EVENTS * 1e6,
        reading(call_events(api), id) * 1e3,
        best_cpu_s(lambda: encoded(request)) * 1e3,
        best_cpu_s(lambda: encoded(request, memo)) * 1e3,
    )


COLUMNS = (
    "text event, 100 a chunk, no listener (µs)",
    "text event, 100 a chunk (µs)",
    "text event, a chunk each (µs)",
    "200 KB call in 20-byte pieces (ms)",
    "1,000 messages, first encoding (ms)",
    "1,000 messages, next turn (ms)",
)

if __name__ == "__main__":
    print(f"{'':44}" + "".join(f"{api:>22}" for api in PROTOCOLS))
    for label, *figures in zip(COLUMNS, *map(measure, PROTOCOLS), strict=True):
        print(f"{label:44}" + "".join(f"{figure:22.2f}" for figure in figures))
