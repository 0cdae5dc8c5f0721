# ruff: noqa: E501  (the table of switches reads best with one row a line)
import base64
import copy
import gc
import io
import json
import re
from dataclasses import replace

import PIL.Image
import pytest

from ama.adapters.wire.history import PieceCache
from ama.adapters.wire.protocols import protocol_for
from ama.domain.conversation.messages import Image, SystemMessage, Text, Thinking, ToolSpec
from tests.support.relay import CHAT, GEMINI, MESSAGES, PROTOCOLS, RESPONSES
from tests.support.wire import (
    PNG,
    a_model,
    a_request,
    assistant,
    body_of,
    call,
    encoded,
    result,
    user,
)

ON = {"thinking": "high"}
LONG = {"retention": "long"}
WARM = {"purpose": "warm"}
EFFORT = {"supports_reasoning_effort": True}
MARKER = {"type": "ephemeral"}


def steps(api, count=1):
    history = [user("Go")]
    for n in range(count):
        history += [assistant(api, Thinking("Hm"), call(f"call_{n}")), result(f"call_{n}", "text")]
    return history


def at(value, path):
    for key in path.split("."):
        value = value[int(key)] if isinstance(value, list) else (value or {}).get(key)
    return value


@pytest.mark.parametrize(
    ("api", "compat", "asked", "path", "without", "with_switch"),
    [
        (CHAT, {"max_tokens_field": "max_completion_tokens"}, {}, "max_completion_tokens", None, 32000),
        (CHAT, {"supports_developer_role": True}, {}, "messages.0.role", "system", "developer"),
        (CHAT, {"supports_usage_in_streaming": False}, {}, "stream_options.include_usage", True, None),
        (CHAT, EFFORT, ON, "reasoning_effort", None, "high"),
        (CHAT, {"thinking_format": "openrouter"}, ON, "reasoning.effort", None, "high"),
        (CHAT, {"thinking_format": "openrouter"}, {}, "reasoning.effort", None, "none"),
        (CHAT, {"thinking_format": "deepseek"}, ON, "thinking.type", None, "enabled"),
        (CHAT, {"thinking_format": "zai"}, {}, "thinking.type", None, "disabled"),
        (CHAT, {"thinking_format": "together"}, {}, "reasoning.enabled", None, False),
        (CHAT, {"thinking_format": "qwen"}, ON, "enable_thinking", None, True),
        (CHAT, {"thinking_token_budget_field": "thinking_budget"}, ON, "thinking_budget", None, 16384),
        (CHAT, {"requires_reasoning_content_on_assistant_messages": True}, {}, "messages.2.reasoning_content", None, "Hm"),
        (CHAT, {"requires_tool_result_name": True}, {}, "messages.3.name", None, "read"),
        (CHAT, {"requires_assistant_after_tool_result": True}, {}, "messages.4.role", "user", "assistant"),
        (CHAT, {"supports_mid_convo_system_messages": True}, {}, "messages.4.role", "user", "system"),
        (CHAT, {"cache_control_format": "anthropic"}, {}, "tools.0.cache_control", None, MARKER),
        (CHAT, {"supports_strict_tools": True}, {}, "tools.0.function.strict", None, True),
        (CHAT, {"stream_tool_arguments": True}, {}, "tool_stream", None, True),
        (CHAT, {"thinking_format": "zai"}, ON, "thinking.clear_thinking", None, False),
        (CHAT, {"supports_store": True}, {}, "store", None, False),
        (CHAT, {"send_prompt_cache_key": True}, {"cache_key": "k" * 70}, "prompt_cache_key", None, "k" * 64),
        (CHAT, {"supports_long_cache_retention": True}, LONG, "prompt_cache_retention", None, "24h"),
        (MESSAGES, {"stream_tool_arguments": True}, {}, "tools.0.eager_input_streaming", None, True),
        (MESSAGES, {"accepts_unsigned_thinking": True}, {}, "messages.1.content.0.type", "text", "thinking"),
        (MESSAGES, {"adaptive_thinking": True}, {"thinking": "max"}, "output_config.effort", None, "max"),
        (MESSAGES, {"send_cache_control": False}, {}, "system.0.cache_control", MARKER, None),
        (MESSAGES, {"supports_cache_control_on_tools": False}, {}, "tools.0.cache_control", MARKER, None),
        (MESSAGES, {"max_cache_breakpoints": 2}, {}, "tools.0.cache_control", MARKER, None),
        (MESSAGES, {"supports_long_cache_retention": True}, LONG, "system.0.cache_control.ttl", None, "1h"),
        (MESSAGES, {"adaptive_thinking": True}, ON, "thinking.type", "enabled", "adaptive"),
        (MESSAGES, {"adaptive_thinking": True}, {"thinking": "minimal"}, "output_config.effort", None, "low"),
        (MESSAGES, {"supports_mid_convo_system_messages": True}, {}, "messages.-1.role", "user", "system"),
        (MESSAGES, {"supports_prewarm": True}, WARM, "max_tokens", 1, 0),
        (MESSAGES, {"supports_prewarm": True}, WARM, "stream", True, None),
        (RESPONSES, {"supports_reasoning_summary": True}, ON, "reasoning.summary", None, "auto"),
        (RESPONSES, {"system_prompt_in_input": True}, {}, "input.0.role", "user", "developer"),
        (RESPONSES, {"system_prompt_in_input": True}, {}, "instructions", "Be brief.", None),
        (RESPONSES, {"supports_store": True}, {}, "include", None, ["reasoning.encrypted_content"]),
        (RESPONSES, {"supports_strict_tools": True}, {}, "tools.0.strict", False, True),
        (RESPONSES, {"supports_mid_convo_system_messages": True}, {}, "input.3.role", "user", "developer"),
        (RESPONSES, {"tools_in_namespace": True}, {}, "tools.0.type", "function", "namespace"),
        (RESPONSES, {"omit_fields": ("max_output_tokens",)}, WARM, "max_output_tokens", 16, None),
        (RESPONSES, {"supports_prewarm": True}, WARM, "prompt_cache_options.prewarm", None, True),
        (RESPONSES, {"supports_explicit_prompt_cache_mode": True, "supports_long_cache_retention": True}, LONG, "prompt_cache_options.ttl", None, "12h"),
        (RESPONSES, {"supports_explicit_prompt_cache_mode": True}, {"retention": "none"}, "prompt_cache_options.mode", None, "explicit"),
        (GEMINI, {"supports_thought_signature": False}, {}, "contents.1.parts.0.thoughtSignature", "skip_thought_signature_validator", None),
    ],
)  # fmt: skip
def test_a_switch_changes_its_field(api, compat, asked, path, without, with_switch):
    history = [*steps(api), SystemMessage({"rules": "New."}), user("On")]
    found = [
        at(body_of(a_request(a_model(api, compat=switches), *history, **asked)), path)
        for switches in ({}, compat)
    ]
    assert found == [without, with_switch]


def test_header_switches():
    def headers(api, compat, **asked):
        return encoded(a_request(a_model(api, compat=compat), cache_key="é 1", **asked)).headers

    affinity, beta = (
        {"send_session_affinity_headers": True},
        {"send_interleaved_thinking_beta": True},
    )
    assert "x-session-affinity" not in headers(CHAT, {})
    assert headers(RESPONSES, affinity)["x-session-affinity"] == "%C3%A9%201"
    assert len({headers(CHAT, affinity)["x-client-request-id"] for _ in range(2)}) == 2
    assert "x-session-id" in headers(CHAT, affinity | {"thinking_format": "openrouter"})
    assert headers(MESSAGES, beta, **ON)["anthropic-beta"] == "interleaved-thinking-2025-05-14"
    assert "anthropic-beta" not in headers(MESSAGES, beta) | headers(MESSAGES, {}, **ON)


@pytest.mark.parametrize(
    ("model_id", "mapping", "level", "config"),
    [
        ("gemini-2.5-flash", {}, "off", {"thinkingBudget": 0}),
        ("gemini-2.5-pro", {}, "off", {"thinkingBudget": 128}),
        ("gemini-2.5-flash", {"high": -1}, "high", {"includeThoughts": True, "thinkingBudget": -1}),
        ("gemini-3-flash", {}, "off", {"thinkingLevel": "MINIMAL"}),
        ("gemini-3.8-flash", {}, "off", {"thinkingLevel": "LOW"}),
        ("alias", {"low": "low"}, "low", {"includeThoughts": True, "thinkingLevel": "LOW"}),
    ],
)
def test_gemini_gets_a_level_or_a_budget_that_the_model_has(model_id, mapping, level, config):
    request = a_request(a_model(GEMINI, id=model_id, thinking_map=mapping), thinking=level)
    assert body_of(request)["generationConfig"]["thinkingConfig"] == config


def test_a_smaller_output_limit_leaves_the_thinking_budget_alone():
    body = body_of(a_request(a_model(MESSAGES), max_tokens=4096, **ON))
    assert (body["thinking"]["budget_tokens"], body["max_tokens"]) == (16384, 16384 + 4096)


@pytest.mark.parametrize(("api", "first"), [(MESSAGES, 0), (CHAT, 1)])
def test_the_fourth_marker_is_where_the_previous_request_ended(api, first):
    model = a_model(api, compat={"cache_control_format": "anthropic"})
    request = a_request(model, *steps(api, 3))
    messages = body_of(request)["messages"][first:]
    assert [i for i, m in enumerate(messages) if "cache_control" in json.dumps(m)] == [4, 6]
    assert encoded(request).body.count(b"cache_control") == 4
    assert b"cache_control" not in encoded(replace(request, retention="none")).body


@pytest.mark.parametrize("api", PROTOCOLS)
def test_each_request_extends_the_last_and_a_resumed_one_has_the_same_bytes(api):
    model, memo = a_model(api, compat={"cache_control_format": "anthropic"}), PieceCache()
    history = [*steps(api, 2), user("More", PNG), assistant(api, Text("Ok")), user("\ud83d")]
    previous = b""
    for end in (1, 3, 5, 6, 8):
        request = a_request(model, *history[:end])
        body = encoded(request, memo).body
        assert body == encoded(copy.deepcopy(request)).body
        plain = re.sub(rb',"cache_control":\{.*?\}', b"", body)
        assert plain.startswith(previous)
        previous = plain.removesuffix(b"]}")


def test_the_memo_lets_go_with_the_messages_and_keeps_settings_apart():
    memo, message = PieceCache(), user("See", PNG)
    bodies = [
        encoded(a_request(a_model(CHAT, accepts_images=on), message), memo).body
        for on in (True, False)
    ]
    assert [b"image_url" in body for body in bodies] == [True, False]
    assert len(memo) == 2
    del message
    gc.collect()
    assert len(memo) == 0


@pytest.mark.parametrize(
    ("api", "compat", "call_id", "pattern"),
    [
        (MESSAGES, {}, "functions.read:0", r"[\w-]+"),
        (CHAT, {}, "x" * 41, r".{1,40}"),
        (CHAT, {"tool_call_id_format": "mistral"}, "call_1", r"[a-zA-Z0-9]{9}"),
        (RESPONSES, {}, "x" * 65, r".{1,64}"),
    ],
)
def test_an_invalid_id_is_rewritten_alike_in_call_and_result(api, compat, call_id, pattern):
    history = [user("Go")]
    for each in (call_id, "valid1234"):
        history += [assistant(api, call(each)), result(each)]
    body = encoded(a_request(a_model(api, compat=compat), *history)).body.decode()
    first, answer, *kept = re.findall(r'"(?:\w+_)?id":"(.*?)"', body)
    assert first == answer
    assert re.fullmatch(pattern, first)
    assert kept == ["valid1234"] * 2


def test_images_of_results_follow_the_last_result_unless_they_fit_inside():
    def sent(api, **compat):
        history = [user("Go"), assistant(api, call("a"), call("b")), result("a", PNG), result("b")]
        return body_of(a_request(a_model(api, compat=compat), *history))

    assert [m["role"] for m in sent(CHAT)["messages"][3:]] == ["tool", "tool", "user"]
    assert at(sent(GEMINI), "contents.3.parts.1.inlineData.data") == PNG.data
    inside = sent(GEMINI, supports_function_response_parts=True)
    assert at(inside, "contents.-1.parts.0.functionResponse.parts.0.inlineData.data") == PNG.data


@pytest.mark.parametrize("api", [CHAT, MESSAGES])
def test_an_image_that_follows_the_results_is_inside_the_last_marker(api):
    model = a_model(api, compat={"cache_control_format": "anthropic"})
    history = [user("Go"), assistant(api, call("a")), result("a", "Failed", PNG, is_error=True)]
    *_, failure, images = body_of(a_request(model, *history))["messages"]
    assert PNG.data not in json.dumps(failure)
    assert PNG.data in json.dumps(images["content"][-1])
    assert images["content"][-1]["cache_control"] == MARKER


def test_a_system_message_waits_for_the_next_reply_on_messages():
    model = a_model(MESSAGES, compat={"supports_mid_convo_system_messages": True})
    update, empty = SystemMessage({"rules": "New."}), assistant(MESSAGES, Thinking("Hm", "sig"))
    history = [user("A"), update, empty, user("B"), assistant(MESSAGES, Text("Ok")), user("C")]
    roles = [
        [message["role"] for message in body_of(a_request(model, *history[:end]))["messages"]]
        for end in (2, 4, 6)
    ]
    assert roles == [
        ["user", "system"],
        ["user", "system"],
        ["user", "system", "assistant", "user"],
    ]


@pytest.mark.parametrize("api", PROTOCOLS)
def test_user_messages_in_a_row_become_one_and_stay_so(api):
    def sent(*history, **compat):
        body = body_of(
            a_request(a_model(api, compat=compat), *history, system="", retention="none")
        )
        return body.get("messages") or body.get("input") or body["contents"]

    history = [user('"A"'), user("B", PNG), SystemMessage({"rules": "New."})]
    (only,) = sent(*history)
    texts = [part.get("text", "image")[:8] for part in only.get("content") or only["parts"]]
    assert texts == ['"A"', "B", "image", "<instruc"]
    assert sent(*history, assistant(api, Text("Ok")), user("C"))[0] == only
    assert len(sent(*history, accepts_consecutive_user_messages=True)) == 3


def test_gemini_gets_a_gif_as_png():
    gif = io.BytesIO()
    PIL.Image.new("P", (2, 2)).save(gif, "GIF")
    image = Image(base64.b64encode(gif.getvalue()).decode(), "image/gif")
    sent = at(body_of(a_request(a_model(GEMINI), user(image))), "contents.0.parts.0.inlineData")
    assert PIL.Image.open(io.BytesIO(base64.b64decode(sent["data"]))).format == "PNG"


def test_unsigned_thinking_goes_to_messages_as_text_and_signed_thinking_unchanged():
    reply = assistant(
        MESSAGES, Thinking("", "sig"), Thinking("", "x", True), Thinking("Hm"), Text(" ")
    )
    assert at(body_of(a_request(a_model(MESSAGES), user("Q"), reply)), "messages.1.content") == [
        {"type": "thinking", "thinking": "", "signature": "sig"},
        {"type": "redacted_thinking", "data": "x"},
        {"type": "text", "text": "Hm"},
    ]


def test_a_loose_schema_is_never_sent_as_strict():
    loose = ToolSpec("t", "", {"type": "object", "properties": {"a": {"type": "string"}}})
    model = a_model(RESPONSES, compat={"supports_strict_tools": True})
    assert body_of(a_request(model, tools=(loose,)))["tools"][0]["strict"] is False


def test_sampling_parameters_join_the_body_but_never_lift_a_warmings_cap():
    model = a_model(MESSAGES, sampling_params={"temperature": 0.2, "max_tokens": 500})
    assert [body_of(a_request(model, **asked))["max_tokens"] for asked in ({}, WARM)] == [500, 1]
    model = a_model(GEMINI, reasoning=False, sampling_params={"topK": 3, "maxOutputTokens": 9})
    assert body_of(a_request(model, **WARM))["generationConfig"] == {
        "maxOutputTokens": 1,
        "topK": 3,
    }


def test_an_edited_body_is_sent_with_its_lifetimes_in_a_legal_order():
    def edit(payload):
        payload["messages"][0]["content"][0]["cache_control"]["ttl"] = "1h"
        return payload | {"metadata": {"user_id": "u"}}

    body = body_of(a_request(a_model(MESSAGES), edit_payload=edit))
    assert body["metadata"] == {"user_id": "u"}
    assert "ttl" not in json.dumps(body)


@pytest.mark.parametrize(
    ("api", "base", "url"),
    [
        (MESSAGES, "http://h/v1/", "http://h/v1/messages"),
        (MESSAGES, "http://h/anthropic", "http://h/anthropic/v1/messages"),
        (CHAT, "http://h/x?api-version=1", "http://h/x/chat/completions?api-version=1"),
        (GEMINI, "http://h/v1beta", "http://h/v1beta/models/m%3F:streamGenerateContent?alt=sse"),
    ],
)
def test_addresses(api, base, url):
    assert encoded(a_request(a_model(api, base, id="m?"))).url == url


@pytest.mark.parametrize(
    ("api", "path"),
    [("openai-completions", "/v1/chat/completions"), ("anthropic-messages", "/v1/messages")],
)
def test_a_base_url_may_be_the_whole_address(api, path):
    url = f"https://relay.example{path}"
    encode, _ = protocol_for(api)
    assert encode(a_request(replace(a_model(api), base_url=url)), PieceCache()).url == url
