"""Replies as open models and the servers that host them really write them."""

import json
from dataclasses import replace

import pytest

from ama.adapters.tools.arguments import ValueArguments
from ama.adapters.tools.specs import Edit
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.models.failure import CallFailed
from ama.domain.tool_spellings import tool_meant
from tests.support.relay import CHAT
from tests.support.wire import READ, a_model, a_request, body_of, decode, sse, user

STOP = {"choices": [{"delta": {}, "finish_reason": "stop"}]}


def chunk(**delta):
    return {"choices": [{"delta": delta}]}


def a_call(name="read", arguments='{"path":"a"}'):
    return chunk(tool_calls=[{"id": "c", "function": {"name": name, "arguments": arguments}}])


def said(*payloads):
    """Each block's text, or a call's name, by its type."""
    reply = decode(CHAT, sse(*payloads, STOP))
    fields = {"text": "text", "thinking": "thinking", "toolCall": "name"}
    return [(block.type, getattr(block, fields[block.type])) for block in reply.content]


def sent_back(*payloads):
    reply = decode(CHAT, sse(*payloads, STOP))
    return body_of(a_request(a_model(CHAT), user("Q"), reply))["messages"][-1]


@pytest.mark.parametrize(
    ("content", "blocks"),
    [
        ("<think>a < b</think>\n\nYes", [("thinking", "a < b"), ("text", "Yes")]),
        ("\n<think>Hm</think>Use <think>", [("thinking", "Hm"), ("text", "Use <think>")]),
        ("<think></think>\n  code", [("text", "  code")]),
        ("<think>cut off </thi", [("thinking", "cut off </thi")]),
        ("Write <think>x</think>", [("text", "Write <think>x</think>")]),
        (" <thing>", [("text", " <thing>")]),
        ("<thi", [("text", "<thi")]),
    ],
)
def test_only_a_tag_that_opens_the_reply_starts_thinking_wherever_it_is_cut(content, blocks):
    cuts = [list(content), *([content[:at], content[at:]] for at in range(len(content)))]
    for pieces in cuts:
        assert said(*(chunk(content=piece) for piece in pieces)) == blocks, pieces


def test_a_tag_is_text_if_the_server_has_a_field_for_thinking():
    blocks = said(chunk(reasoning_content="Hm"), chunk(content="<think> is a tag"))
    assert blocks == [("thinking", "Hm"), ("text", "<think> is a tag")]


def test_held_text_comes_before_a_call():
    assert said(chunk(content="<"), a_call()) == [("text", "<"), ("toolCall", "read")]


def test_thinking_goes_back_in_the_form_that_it_came_in():
    tagged = "<think>\nHm\n</think>\n\nYes"
    assert sent_back(chunk(content=tagged)) == {"role": "assistant", "content": tagged}
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]},
        {"type": "text", "text": "Yes"},
    ]
    assert sent_back(*(chunk(content=[part]) for part in parts))["content"] == parts


@pytest.mark.parametrize(
    "name",
    [
        "Read",
        " read\n",
        "functions.read",
        "functions.read:0",
        "default_api:read",
        "to=functions.read<|channel|>commentary",
        "read<|end|>",
        "<tool_call>read",
        "<function=read>",
        "read</arg_value>",
    ],
)
def test_a_name_with_one_reading_is_corrected_in_the_saved_reply(name):
    draft = ReplyDraft()
    draft.open("toolcall", "c", name)
    draft.finish("stop")
    request = a_request(a_model(CHAT), tools=(READ, replace(READ, name="read_file")))
    assert draft.message(request, 0).tool_calls[0].name == "read"


@pytest.mark.parametrize("name", ["github.read", "read write", "functions", "", "reader", "GET"])
def test_a_name_with_no_reading_or_several_is_not_guessed(name):
    assert tool_meant(name, ["read", "write", "get", "Get"]) is None


def test_arguments_that_were_encoded_twice_are_read():
    twice = json.dumps(json.dumps({"path": "a"}))
    assert decode(CHAT, sse(a_call(arguments=twice), STOP)).tool_calls[0].arguments == {"path": "a"}


def test_edits_may_come_as_text_with_raw_newlines():
    edit = ValueArguments(Edit).parse(
        {"path": "a", "edits": '[{"oldText":"a\nb","newText":"\tc"}]'}
    )
    assert [(each.old_text, each.new_text) for each in edit.edits] == [("a\nb", "\tc")]


@pytest.mark.parametrize("ending", [b"", b"\n\n", b"\n\ndata: [DONE]\n\n"])
def test_an_error_line_keeps_its_message(ending):
    line = b'error: {"code":400,"message":"the request exceeds the available context size"}'
    with pytest.raises(CallFailed, match="available context size") as caught:
        decode(CHAT, line + ending)
    assert caught.value.kind == "overflow"


def test_a_blank_call_is_no_call():
    blank = {"name": "", "arguments": ""}
    chunks = chunk(content="A", function_call=blank), chunk(tool_calls=[{"function": blank}])
    assert said(*chunks) == [("text", "A")]


@pytest.mark.parametrize("delta", [{}, {"role": "assistant", "content": ""}])
@pytest.mark.parametrize("streamed", [[], [chunk(content="Yes")]])
def test_a_whole_reply_beside_a_blank_delta_is_read_once(delta, streamed):
    whole = {"choices": [{"delta": delta, "message": {"role": "assistant", "content": "Yes"}}]}
    assert said(*streamed, whole) == [("text", "Yes")]


def usage_of(**counts):
    counts = {"prompt_tokens": 100, "completion_tokens": 10} | counts
    return decode(CHAT, sse(chunk(content="A"), STOP | {"usage": counts})).usage


@pytest.mark.parametrize(
    ("counts", "read"),
    [
        ({"total_tokens": 150}, (100, 0, 50, 40)),
        ({"total_tokens": 110}, (100, 0, 10, None)),
        ({"total_tokens": 610, "cache_read_input_tokens": 500}, (100, 500, 10, None)),
        ({"total_tokens": 110, "num_cached_tokens": 64}, (36, 64, 10, None)),
    ],
)
def test_counts_under_other_names(counts, read):
    usage = usage_of(**counts)
    assert (usage.input, usage.cache_read, usage.output, usage.reasoning) == read


def test_a_cost_in_ticks_is_read_as_dollars():
    assert usage_of(cost_in_usd_ticks=37_756_000).cost.total == pytest.approx(0.0037756)
