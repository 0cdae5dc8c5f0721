"""Building requests, and running the wire code with or without a socket."""

import base64
import json
from pathlib import Path

from ama.adapters.wire.history import PieceCache
from ama.adapters.wire.protocols import protocol_for
from ama.adapters.wire.reader import ReplyReader
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.conversation.messages import (
    AssistantMessage,
    Image,
    Text,
    ToolCall,
    ToolResultMessage,
    ToolSpec,
    UserMessage,
)
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Compat, Model
from ama.domain.models.request import ModelRequest
from ama.domain.usage import Usage

URL = "http://127.0.0.1:9/v1"
PNG = Image(base64.b64encode(b"\x89PNG\r\n\x1a\n").decode(), "image/png")
READ = ToolSpec(
    "read",
    "Read a file.",
    {
        "type": "object",
        "properties": {"path": {"type": "string"}},
        "required": ["path"],
        "additionalProperties": False,
    },
)
CASES = {
    path.stem: json.loads(path.read_text(encoding="utf-8"))
    for path in sorted((Path(__file__).parents[1] / "streams").glob("*.json"))
}


def a_model(api, base_url=URL, *, id="m", compat=None, **fields):
    fields = {"reasoning": True, "accepts_images": True, "max_tokens": 32000} | fields
    return Model("relay", id, api, base_url, compat=Compat(**compat or {}), **fields)


def user(*content):
    return UserMessage(tuple(Text(c) if isinstance(c, str) else c for c in content))


def assistant(api, *blocks, timestamp=1):
    return AssistantMessage(blocks, api, "relay", "m", Usage(), "stop", timestamp=timestamp)


def call(call_id="call_1", **fields):
    return ToolCall(call_id, "read", {"path": "a.txt"}, **fields)


def result(call_id="call_1", *content, **fields):
    return ToolResultMessage(call_id, "read", user(*content).content, **fields)


def a_request(model, *messages, **fields):
    fields = {"system": "Be brief.", "tools": (READ,)} | fields
    return ModelRequest(model, messages or (user("Hi"),), **fields)


def encoded(request, memo=None):
    return protocol_for(request.model.api)[0](request, PieceCache() if memo is None else memo)


def body_of(request):
    return json.loads(encoded(request).body)


def sse(*payloads):
    lines = (p if isinstance(p, str) else json.dumps(p) for p in payloads)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def decode(api, *chunks, dropped=False, listener=None, compat=None):
    """The finished message. Raises CallFailed as the gateway would."""
    model, reply = a_model(api, compat=compat), ReplyDraft(listener)
    reader = ReplyReader(protocol_for(api)[1](reply, model), URL, {}, lambda: 0.0)
    with reader.reading():
        for chunk in chunks:
            reader.feed(chunk)
    reader.finish(CallFailed("network", "The connection broke.") if dropped else None)
    return reply.message(a_request(model), 0)


def bytes_of(case):
    chunks = [chunk.encode() for chunk in case.get("chunks", ())]
    return b"".join(chunks + [base64.b64decode(chunk) for chunk in case.get("chunksBase64", ())])


def assert_as_expected(outcome, expect):
    """`outcome` is a message or a CallFailed."""
    if "error" in expect:
        assert isinstance(outcome, CallFailed)
        assert expect["error"] in outcome.message
        return
    assert isinstance(outcome, AssistantMessage), outcome
    calls, usage = outcome.tool_calls, outcome.usage
    assert outcome.stop_reason == ("toolUse" if "toolCalls" in expect else "stop")
    assert outcome.text == expect.get("text", "")
    thoughts = "".join(block.thinking for block in outcome.content if block.type == "thinking")
    assert thoughts == expect.get("thinking", "")
    assert [{"name": c.name, "arguments": c.arguments} for c in calls] == expect.get(
        "toolCalls", []
    )
    assert len({c.id for c in calls if c.id}) == len(calls)
    if "usage" in expect:
        counts = (usage.input, usage.output, usage.cache_read, usage.cache_write)
        names = ("input", "output", "cacheRead", "cacheWrite")
        assert dict(zip(names, counts, strict=True)) == expect["usage"]
