"""Bodies against the request types of the vendors' own SDKs."""

import collections.abc
import json
import re
import types
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import pytest
from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035

from ama.domain.conversation.messages import SystemMessage, Text, Thinking
from ama.domain.models.model import LEVELS, supported_levels
from tests.support.relay import CHAT, GEMINI, MESSAGES, PROTOCOLS, RESPONSES
from tests.support.vendors import listed_models, vendor_ids
from tests.support.wire import PNG, a_model, a_request, assistant, body_of, call, result, user

hints_of = cache(lambda shape: get_type_hints(shape, include_extras=True))


def conforms(value, shape):
    """pydantic checks an Iterable only when it is read, and lets unknown keys by; this does not."""
    origin, args = get_origin(shape), get_args(shape)
    if origin in (Required, NotRequired, Annotated):
        return conforms(value, args[0])
    if origin in (Union, types.UnionType):
        return any(conforms(value, option) for option in args)
    if origin is Literal:
        return any(value == option and type(value) is type(option) for option in args)
    if is_typeddict(shape):
        hints = hints_of(shape)
        required = {name for name, hint in hints.items() if get_origin(hint) is Required}
        has_keys = isinstance(value, dict) and required <= value.keys() <= hints.keys()
        return has_keys and all(conforms(value[name], hints[name]) for name in value)
    if origin in (dict, collections.abc.Mapping):
        return isinstance(value, dict) and all(conforms(v, args[1]) for v in value.values())
    if origin:
        return isinstance(value, list) and all(conforms(item, args[0]) for item in value)
    return shape in (Any, object) or type(value) is shape or (shape, type(value)) == (float, int)


def is_valid(api, body):
    if api == GEMINI:
        return is_valid_for_gemini(body)
    if api == CHAT:
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

        return conforms(body, CompletionCreateParamsStreaming)
    if api == RESPONSES:
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

        return conforms(body, ResponseCreateParamsStreaming)
    from anthropic.types.message_create_params import MessageCreateParams

    return conforms(body, MessageCreateParams)


def is_valid_for_gemini(body):
    from google.genai import types as genai
    from pydantic import TypeAdapter

    shapes = {
        "contents": list[genai.Content],
        "systemInstruction": genai.Content,
        "tools": list[genai.Tool],
        "serviceTier": genai.ServiceTier,
        "toolConfig": genai.ToolConfig,
        "generationConfig": genai.GenerationConfig,
    }
    try:
        for name, value in body.items():
            TypeAdapter(shapes[name]).validate_json(json.dumps(value))
    except (KeyError, ValueError):
        return False
    return True


EVERYTHING_ON = {
    "max_tokens_field": "max_completion_tokens",
    **dict.fromkeys(
        """supports_developer_role supports_reasoning_effort supports_strict_tools supports_store
        supports_mid_convo_system_messages adaptive_thinking supports_reasoning_summary
        supports_function_response_parts send_prompt_cache_key supports_long_cache_retention
        supports_explicit_prompt_cache_mode supports_prewarm tools_in_namespace send_image_detail
        accepts_unsigned_thinking system_prompt_in_input""".split(),  # noqa: SIM905
        True,
    ),
}
REASONING = '{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"x"}'
SIGNED = {
    CHAT: (Text("Look"), call("a")),
    MESSAGES: (Thinking("Hm", "sig"), Thinking("", "data", True), Text("Look"), call("a")),
    GEMINI: (Thinking("Hm", "c2ln"), Text("Look"), call("a", thought_signature="c2ln")),
    RESPONSES: (
        Thinking("Hm", REASONING),
        Text("Look", '{"v":1,"id":"msg_1","phase":"commentary"}'),
        call("a", thought_signature="fc_1"),
    ),
}


def full_history(api):
    return [
        user("See", PNG),
        assistant(api, *SIGNED[api], call("b")),
        result("a", "text", PNG),
        result("b", is_error=True),
        SystemMessage({"rules": "New."}),
        assistant("fake", Text("Foreign"), call("c")),
        result("c"),
    ]


def full_request(api, compat=None, **asked):
    model = a_model(api, id="gemini-3-pro" if compat and api == GEMINI else "m", compat=compat)
    return a_request(model, *full_history(api), cache_key="session", **asked)


@pytest.mark.filterwarnings("error::UserWarning")  # how genai reports an unknown enum value
@pytest.mark.parametrize("api", PROTOCOLS)
def test_bodies_have_the_shape_that_the_vendors_sdk_declares(api):
    variants = [{"thinking": level} for level in LEVELS]
    variants += [{"retention": "long"}, {"retention": "none"}, {"purpose": "warm"}]
    for compat, asked in product(({}, EVERYTHING_ON), variants):
        body = body_of(full_request(api, compat, **asked))
        assert is_valid(api, body), json.dumps(body)


@pytest.mark.parametrize("api", PROTOCOLS)
@pytest.mark.parametrize(("right", "wrong"), [('"text":', '"txet":'), ('"See"', "7")])
def test_the_check_notices_a_fault_deep_in_the_history(api, right, wrong):
    text = json.dumps(body_of(full_request(api, system="")))
    assert not is_valid(api, json.loads(text.replace(right, wrong, 1)))


@pytest.mark.parametrize("api", [RESPONSES, MESSAGES])
def test_a_change_of_effort_has_the_shape_that_the_vendors_sdk_declares(api):
    from anthropic.types.beta.message_create_params import MessageCreateParams

    model = a_model(api, compat={"supports_mid_convo_effort": True, "adaptive_thinking": True})
    earlier = replace(assistant(api, Text("Hi")), model=model.id, thinking_level="low")
    body = body_of(a_request(model, user("Hi"), earlier, user("On"), thinking="high"))
    assert conforms(body, MessageCreateParams) if api == MESSAGES else is_valid(api, body)
    assert re.findall(r'"effort": "(\w+)"', json.dumps(body)) == ["low", "high"]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("api", [CHAT, RESPONSES, GEMINI])
def test_the_flex_tier_has_the_shape_that_the_vendors_sdk_declares(api):
    body = body_of(a_request(a_model(api, compat={"supports_flex_tier": True}), wants_flex=True))
    assert is_valid(api, body)
    assert "flex" in body.values()


# What vendors document on top of the protocol that they borrow.
EXTENSIONS = {
    "deepseek": {"thinking", "reasoning_content"},
    "moonshot": {"thinking", "reasoning_content"},
    "zhipu": {"thinking", "tool_stream"},
    "dashscope": {"enable_thinking", "thinking_budget"},
    "openrouter": {"reasoning", "reasoning_content", "cache_control"},
    "mistral": {"name"},
    "together": {"reasoning"},
    "fireworks": {"reasoning_content"},
}


def without(value, names):
    if isinstance(value, list):
        return [without(item, names) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {name: item for name, item in value.items() if name not in names}
    return kept | {
        k: without(kept[k], names) for k in kept.keys() & {"messages", "content", "tools"}
    }


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("vendor", vendor_ids())
def test_listed_models_get_valid_bodies_at_every_level(vendor):
    for model in listed_models(vendor):
        own = EXTENSIONS.get(vendor, ()) if model.api == CHAT else ()
        history = full_history(model.api)
        for level in supported_levels(model):
            body = body_of(a_request(model, *history, thinking=level, cache_key="session"))
            if (vendor, body.get("reasoning_effort")) == ("groq", "default"):  # Groq's own word
                del body["reasoning_effort"]
            assert is_valid(model.api, without(body, own)), (model.ref, json.dumps(body))
            history = history[:1]  # The level changes nothing in it.
