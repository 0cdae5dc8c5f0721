import json
import os
import random

import pytest

from ama.adapters.wire.payload import MAX_PAYLOAD_BYTES, dump
from ama.adapters.wire.sse import SseReader
from ama.domain.conversation.messages import Text, Thinking
from ama.domain.models.failure import CallFailed
from tests.support.relay import CHAT, GEMINI, MESSAGES, PROTOCOLS, RESPONSES
from tests.support.wire import (
    CASES,
    a_model,
    a_request,
    assert_as_expected,
    body_of,
    bytes_of,
    decode,
    encoded,
    sse,
    user,
)


def outcome(api, *chunks, **options):
    try:
        return decode(api, *chunks, **options)
    except CallFailed as failure:
        return failure


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def fragment(arguments, name=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def item(stage, index, **fields):
    return {"type": f"response.output_item.{stage}", "output_index": index, "item": fields}


def completed(**response):
    return {"type": "response.completed", "response": response}


@pytest.mark.parametrize("name", CASES)
def test_a_recorded_stream_reads_the_same_wherever_it_is_cut(name):
    case = CASES[name]
    body = bytes_of(case)
    cuts = [(body[:at], body[at:]) for at in range(len(body))]
    for chunks in [*cuts, [body[at : at + 1] for at in range(len(body))]]:
        assert_as_expected(outcome(case["api"], *chunks, dropped=case["drop"]), case["expect"])


@pytest.mark.parametrize("name", [name for name in CASES if "error" not in CASES[name]["expect"]])
def test_a_stream_that_ends_early_never_passes_for_a_shorter_reply(name):
    case = CASES[name]
    body = bytes_of(case)
    whole = decode(case["api"], body)
    for end in range(0, len(body), 3):
        early = outcome(case["api"], body[:end])
        assert isinstance(early, CallFailed) or early.content == whole.content


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_events_are_framed_by_any_line_end(newline):
    body = b"\xef\xbb\xbfdata: a\n\n: hi\nid: 1\nevent: x\ndata:b\ndata: c\n\ndata:\n\ndata: d"
    reader = SseReader()
    events = [e for byte in body.replace(b"\n", newline) for e in reader.feed(bytes([byte]))]
    assert [*events, *reader.finish()] == [b"a", b"b\nc", b"d"]
    assert not reader.stray


@pytest.mark.parametrize("line", [b"x" * 2**20, b"data: " + b"x" * 2**20 + b"\n"], ids="ab")
def test_an_event_past_the_size_limit_is_refused(line):
    failure = outcome(CHAT, b"data: ", *[line] * (MAX_PAYLOAD_BYTES // 2**20 + 1))
    assert (failure.kind, "32 MB" in failure.message) == ("bad_reply", True)


@pytest.mark.parametrize("depth", [300, 100_000])
def test_an_event_past_the_nesting_limit_is_refused(depth):
    failure = outcome(CHAT, sse('{"a":' + "[" * depth + "]" * depth + "}"))
    assert "200 levels" in failure.message


def test_half_an_emoji_waits_for_its_other_half_and_a_lone_half_is_replaced():
    events = []
    halves = [delta(content=text) for text in ("a\ud83d", "\ude42b\udc00", "\ud83d")]
    message = decode(CHAT, sse(*halves, delta("stop")), listener=events.append)
    assert message.text == "a🙂b\ufffd\ufffd"
    assert [e.delta for e in events if e.type == "text_delta"] == ["a", "🙂b\ufffd", "\ufffd"]


@pytest.mark.parametrize(
    ("fragments", "arguments"),
    [
        ([fragment('{"a":', "f", id="x", index=0), fragment("1}", "f", id="x", index=0)], [1]),
        (
            [fragment('{"a":1}', "f", id="x", index=0), fragment('{"a":2}', "f", id="y", index=0)],
            [1, 2],
        ),
        (
            [fragment('{"a":1}', "f", id="x", index=0), fragment('{"a":2}', "f", id="x", index=1)],
            [1, 2],
        ),
        ([fragment('{"a":1}', "f", index=0), fragment('{"a":2}', "f", index=0)], [1, 2]),
        ([fragment('{"a":', "f", id="x", index=0), fragment("1}", id="y", index=0)], [1]),
        ([fragment("{}", "f", id="x", index=0), fragment('{"a":1}', index=0)], [1]),
        ([fragment('{"a":1}', "f", id="x", index=0), fragment("{}", "f", index=0)], [1]),
        ([fragment("", index=0), fragment('{"a":1}', "f", id="x", index=0)], [1]),
        ([fragment("", "f", id="x")], [None]),
    ],
)
def test_fragments_add_up_to_the_calls_that_were_meant(fragments, arguments):
    calls = decode(CHAT, sse(*fragments, delta("stop"))).tool_calls
    assert [(c.name, c.arguments.get("a"), c.raw_arguments) for c in calls] == [
        ("f", value, None) for value in arguments
    ]
    assert len({c.id for c in calls}) == len(calls)


@pytest.mark.parametrize(
    ("text", "finish"),
    [
        ('{"a":"x', "length"),
        ("", "length"),
        ("[1]", "stop"),
        ('{"a":NaN}', "stop"),
        ('{"a":' + "[" * 150 + "]" * 150 + "}", "stop"),
    ],
)
def test_a_call_that_is_cut_or_broken_keeps_only_its_raw_text(text, finish):
    [call] = decode(CHAT, sse(fragment(text, "f", id="x"), delta(finish))).tool_calls
    assert (call.arguments, call.raw_arguments) == ({}, text)


def test_content_decides_whether_tools_run():
    assert decode(CHAT, sse(delta("tool_calls", content="Hi"))).stop_reason == "stop"


def test_a_server_without_finish_reasons_is_believed_only_on_a_clean_end():
    body, compat = sse(delta(content="Hi")), {"supports_finish_reason": False}
    assert decode(CHAT, body, compat=compat).stop_reason == "stop"
    assert outcome(CHAT, body, compat=compat, dropped=True).retryable
    assert outcome(CHAT, sse(fragment('{"a":', "f"), "[DONE]")).retryable


def test_a_reply_that_was_complete_survives_a_reset():
    assert decode(CHAT, sse(delta("stop", content="Hi")), dropped=True).text == "Hi"


def test_typed_parts_keep_thinking_out_of_the_text():
    parts = [{"type": "thinking", "thinking": [{"text": "Hm"}]}, {"type": "text", "text": "Hi"}]
    content = decode(CHAT, sse(delta("stop", content=parts))).content
    assert content == (Thinking("Hm", "content_parts"), Text("Hi"))


def test_a_routers_signed_reasoning_goes_back_whole():
    pieces = [{"text": "H"}, {"text": "m"}, {"signature": "sig"}]
    chunks = [delta(reasoning_details=[{"type": "reasoning.text", **p}]) for p in pieces]
    message = decode(CHAT, sse(*chunks, delta("stop", content="Hi")))
    sent = body_of(a_request(a_model(CHAT), user("Q"), message))["messages"][-1]
    assert sent["reasoning_details"] == [
        {"type": "reasoning.text", "text": "Hm", "signature": "sig"}
    ]


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({}, (100, 10, 0, 0, False)),
        ({"prompt_tokens_details": {"cached_tokens": 0}}, (100, 10, 0, 0, True)),
        ({"prompt_cache_hit_tokens": 64}, (36, 10, 64, 0, True)),
        ({"cached_tokens": 500}, (0, 10, 500, 0, True)),
        (
            {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30},
            (10, 10, 60, 30, True),
        ),
        ({"cache_read_input_tokens": 900}, (100, 10, 900, 0, True)),
        (
            {"total_tokens": 115, "completion_tokens_details": {"reasoning_tokens": 5}},
            (100, 15, 0, 0, False),
        ),
    ],
)
def test_chat_usage_becomes_four_disjoint_counts(usage, counts):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.25} | usage
    got = decode(CHAT, sse({"choices": [{"finish_reason": "stop", "usage": usage}]})).usage
    assert (got.input, got.output, got.cache_read, got.cache_write, got.cache_reported) == counts
    assert got.cost.total == 0.25


@pytest.mark.parametrize(
    ("raw", "reason"), [("pause_turn", "stop"), ("max_tokens", "length"), ("refusal", "refusal")]
)
def test_messages_stop_reasons(raw, reason):
    message = decode(MESSAGES, sse({"type": "message_delta", "delta": {"stop_reason": raw}}))
    assert (message.stop_reason, message.raw_stop_reason) == (reason, raw)


@pytest.mark.parametrize(
    ("api", "body", "kind", "said"),
    [
        (CHAT, sse({"error": "no luck"}), "server", "no luck"),
        (CHAT, b"event: error\ndata: no luck\n\n", "server", "no luck"),
        (CHAT, sse(delta("model_context_window_exceeded")), "overflow", "window"),
        (CHAT, sse('{"choices":[{"delta'), "bad_reply", "protocol"),
        (CHAT, b'{"error":{"code":"invalid_api_key","message":"Bad"}}', "auth", "Bad"),
        (CHAT, b'{"base_resp":{"status_code":1008,"status_msg":"Poor"}}', "out_of_credit", "Poor"),
        (CHAT, b'{"message":"No such route"}', "bad_reply", "No such route"),
        (CHAT, b"<title>Console</title>", "bad_reply", "/v1"),
        (CHAT, b"", "network", "empty"),
        (
            MESSAGES,
            b'event: error\ndata: {"type":"error",'
            b'"error":{"type":"overloaded_error","message":"Busy"}}\n\n',
            "overload",
            ": Busy",
        ),
        (MESSAGES, sse("[DONE]"), "network", "before it was complete"),
        (
            RESPONSES,
            sse({"type": "error", "code": "rate_limit_exceeded", "message": "Slow"}),
            "rate_limit",
            "Slow",
        ),
        (GEMINI, sse({"promptFeedback": {"blockReason": "SAFETY"}}), "bad_reply", "SAFETY"),
        (
            GEMINI,
            sse({}) + b'{\n "error": {\n  "code": 503,\n  "message": "Busy"\n }\n}\n',
            "overload",
            "Busy",
        ),
    ],
)
def test_an_error_inside_a_200_fails_with_the_servers_words(api, body, kind, said):
    failure = outcome(api, body)
    assert (failure.kind, said in failure.message) == (kind, True), failure.message


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        (MESSAGES, {"content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"}),
        (RESPONSES, {"output": [{"type": "message", "content": [{"text": "Hi"}]}]}),
        (
            GEMINI,
            [{"candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}]}],
        ),
    ],
)
def test_a_whole_json_reply_is_used(api, reply):
    assert decode(api, json.dumps(reply, indent=2).encode()).text == "Hi"


def test_the_final_output_adds_only_what_did_not_stream():
    said = {"type": "message", "content": [{"text": "Hi"}]}
    made = {"type": "function_call", "call_id": "c", "name": "f", "arguments": '{"a":1}'}
    events = [item("done", 3, **said, id="one"), completed(output=[said | {"id": "two"}, made])]
    message = decode(RESPONSES, sse(*events))
    assert (message.text, [c.arguments for c in message.tool_calls]) == ("Hi", [{"a": 1}])


@pytest.mark.parametrize(
    ("indexes", "ids"), [((0, 1), ("c", "c")), ((0, 0), ("c", "d")), ((0, 1), ("", ""))]
)
def test_responses_calls_that_share_an_id_or_an_index_stay_apart(indexes, ids):
    made = [
        (index, {"type": "function_call", "name": "f", "call_id": call_id}, f'{{"a":{n}}}')
        for n, (index, call_id) in enumerate(zip(indexes, ids, strict=True))
    ]
    events = [item("added", index, **call) for index, call, _ in made]
    events += [item("done", index, **call, arguments=text) for index, call, text in made]
    calls = decode(RESPONSES, sse(*events, completed())).tool_calls
    assert [c.arguments for c in calls] == [{"a": 0}, {"a": 1}]
    assert calls[0].id != calls[1].id


FUZZ_RUNS = 60_000 if os.environ.get("AMA_TEST_LONG") else 1500
ODD_VALUES = [None, "", "x", "\ud800", -1, 10**400, 1e308, True, [], [None], [[]], {}, {"a": {}}]


def mutated(value, rng):
    if rng.random() < 0.04:
        return rng.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: mutated(inner, rng) for key, inner in value.items() if rng.random() > 0.02}
    return [mutated(inner, rng) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("api", PROTOCOLS)
def test_any_stream_gives_a_reply_that_can_be_sent_back_or_a_typed_failure(api):
    rng, replies = random.Random(api), 0
    bodies = [bytes_of(case) for case in CASES.values() if case["api"] == api]
    for _ in range(FUZZ_RUNS):
        body = bytearray(rng.choice(bodies))
        if rng.random() < 0.3:
            for _ in range(3):
                at = rng.randrange(len(body))
                body[at : at + rng.randrange(9)] = rng.choice([rng.randbytes(2), b"\n", b"\r", b""])
        else:
            events = [json.loads(e) for e in SseReader().feed(bytes(body)) if e != b"[DONE]"]
            events += rng.sample(events, k=min(len(events), rng.randrange(3)))
            body = sse(*[json.dumps(mutated(event, rng)) for event in events])
        got = outcome(api, bytes(body), listener=lambda event: str(event).encode())
        if isinstance(got, CallFailed):
            got.message.encode()
            continue
        replies += 1
        json.loads(dump([got.content, got.usage]), parse_constant=pytest.fail)
        json.loads(encoded(a_request(a_model(api), user("Q"), got)).body)
    assert FUZZ_RUNS / 15 < replies < FUZZ_RUNS
