"""Requests for the bundled models, against what the test relay knows that vendors refuse."""

# ruff: noqa: E501

import base64
import json
import struct
from dataclasses import replace

import pytest

from ama.adapters.wire.corrections.find import attach_remedy
from ama.adapters.wire.failures import classify
from ama.domain.conversation.messages import Image, SystemMessage, Text, Thinking
from ama.domain.models.model import supported_levels
from tests.support.catalog import Models
from tests.support.relay import CHAT, GEMINI, MESSAGES, RESPONSES, rules
from tests.support.relay.behaviour import Behaviour
from tests.support.relay.protocols import chat, gemini, messages, responses
from tests.support.relay.rejection import Rejection
from tests.support.relay.request import Request
from tests.support.vendors import listed_models, vendor_ids
from tests.support.wire import URL, a_model, a_request, assistant, call, encoded, result, user

SPEAKERS = {CHAT: chat, RESPONSES: responses, MESSAGES: messages, GEMINI: gemini}
HEADER = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 6048, 6048)
HUGE = Image(base64.b64encode(HEADER).decode(), "image/png")
# A prompt that failed, changed instructions, an interrupted step and an error with an image.
AWKWARD = (
    user("See", HUGE),
    SystemMessage({"rules": "New."}),
    user("Again"),
    assistant("fake", call("a")),
    result("a", "Failed", HUGE, is_error=True),
    assistant("fake", call("b")),
    result("b"),
    user("Stop"),
    assistant("fake", Text("Ok")),
    user("Go on"),
)


def received(model, *history, **asked):
    """The request as the relay reads it. Raises Rejection."""
    sent, speaker = encoded(a_request(model, *history, **asked)), SPEAKERS[model.api]
    path = sent.url.partition("?")[0]
    request = Request("POST", path, {"alt": "sse"}, sent.headers, sent.body, protocol=model.api)
    request.body = json.loads(sent.body)
    speaker.parse(request)
    rules.check(request, Behaviour(), speaker)
    return request


@pytest.mark.parametrize("vendor", vendor_ids())
def test_listed_models_accept_an_awkward_history_at_every_level(vendor):
    for model in listed_models(vendor):
        for level in supported_levels(model):
            assert received(model, *AWKWARD, thinking=level).system == "Be brief."


@pytest.mark.parametrize(
    ("reference", "wrong", "refusal"),
    [
        ("anthropic/claude-opus-5-6", {"adaptive_thinking": False}, "type.enabled"),
        ("moonshot/kimi-k3", {"thinking_format": "deepseek"}, "cannot specify both"),
        ("groq/qwen/qwen3.8-27b", {"supports_developer_role": True}, "Unexpected message role"),
        ("openai/gpt-6.2-sol@chat", {"send_image_detail": False}, "35721 patches"),
        ("mistral/mistral-5-flash", {"requires_assistant_after_tool_result": False}, "alternate"),
    ],
)
def test_the_relay_refuses_the_request_that_a_wrong_switch_makes(reference, wrong, refusal):
    model = Models().resolve(reference)
    received(model, *AWKWARD, thinking="high")
    with pytest.raises(Rejection) as caught:
        received(replace(model, compat=replace(model.compat, **wrong)), *AWKWARD, thinking="high")
    assert refusal in caught.value.message


@pytest.mark.parametrize("in_input", [True, False])
def test_gpt_caches_the_system_prompt_only_when_it_leads_the_input(in_input):
    model = Models().resolve("openai/gpt-6.2-sol")
    model = replace(model, compat=replace(model.compat, system_prompt_in_input=in_input))
    first, second = (received(model, *AWKWARD[:end]).blocks for end in (1, 5))
    assert (second[: len(first)] == first) is in_input


def test_claude_on_openrouter_gets_a_session_and_the_long_lifetime():
    model = Models().resolve("openrouter/anthropic/claude-opus-5.6")
    request = received(model, user("Hi"), retention="long", cache_key="s")
    assert request.headers["x-session-id"] == "s"
    assert {block.ttl for block in request.blocks} == {"1h"}


@pytest.mark.parametrize(
    ("api", "compat", "status", "said", "gone", "new"),
    [
        (CHAT, {}, 500, "Conversation roles must alternate user/assistant", b"", b"tool results"),
        (CHAT, {}, 400, "Unexpected role 'user' after role 'tool'", b"", b"tool results"),
        (RESPONSES, {"system_prompt_in_input": True}, 400, "Instructions are required", b"developer", b"instructions"),
        (MESSAGES, {"accepts_unsigned_thinking": True}, 400, "Invalid `signature` in `thinking` block", b"signature", b""),
        (MESSAGES, {"stream_tool_arguments": True}, 400, "tools.0.custom.eager_input_streaming: Extra inputs are not permitted", b"eager", b""),
    ],
)  # fmt: skip
def test_a_server_that_ama_judged_wrongly_gets_a_corrected_request(
    api, compat, status, said, gone, new
):
    history = [user("Go"), assistant(api, Thinking("Hm"), call()), result(), user("Stop")]
    request = a_request(a_model(api, compat=compat), *history)
    refusal = classify(URL, status, {}, json.dumps({"error": {"message": said}}).encode(), now=0)
    attach_remedy(refusal, request, encoded(request))
    before, after = encoded(request).body, encoded(request.corrected({refusal.remedy})).body
    assert not gone or (gone in before, gone in after) == (True, False)
    assert not new or (new in before, new in after) == (False, True)
