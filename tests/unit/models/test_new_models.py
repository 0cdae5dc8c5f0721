"""A model that is newer than ama's data takes after the nearest older one of its family."""

import json

import pytest

from ama.adapters.wire.failures import classify
from ama.application.models.advice import AdvisingGateway
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.errors import ModelError
from ama.domain.models.failure import CallFailed
from ama.domain.models.families import Families
from ama.domain.models.model import supported_levels
from ama.domain.models.request import Credential, ModelRequest
from tests.support.catalog import MESSAGES, RESPONSES, Models, relay

KNOWN = Families(
    [
        *("claude-opus-4-8", "claude-opus-5", "claude-opus-5-6", "claude-haiku-4-5"),
        *("gpt-6.2-sol", "gpt-6.2-astra", "gpt-6.1-terra", "gpt-oss-20b"),
        *("qwen3-8b", "MiniMax-M4", "models/glm-5p3"),
    ]
)


@pytest.mark.parametrize(
    ("new", "sibling"),
    [
        ("claude-opus-5-7", "claude-opus-5-6"),
        ("claude-opus-5-10", "claude-opus-5-6"),
        ("claude-opus-5-3", "claude-opus-5"),
        ("claude-opus-6-20280101", "claude-opus-5-6"),
        ("claude-opus-5-20280101", "claude-opus-5"),
        ("claude-haiku-6", "claude-haiku-4-5"),
        ("gpt-6.2-terra", "gpt-6.1-terra"),
        ("gpt-7-nova", "gpt-6.2-sol"),
        ("qwen4-8b", "qwen3-8b"),
        ("MiniMax-M4.5", "MiniMax-M4"),
        ("models/glm-5p4", "models/glm-5p3"),
        ("claude-opus-5.6", None),
        ("claude-opus-3", None),
        ("claude-opsu-6", None),
        ("gpt-6.2-slo", None),
        ("gpt-oss-200b", None),
        ("house-model", None),
    ],
)
def test_the_sibling_is_the_nearest_older_model_and_a_slip_has_none(new, sibling):
    assert KNOWN.sibling_of(new) == sibling


def shape(model):
    limits = (model.context_window, model.max_tokens, model.prompt_cache, model.accepts_images)
    return model.api, model.channel, model.compat, supported_levels(model), limits


@pytest.mark.parametrize(
    ("rows", "new", "older"),
    [
        ({}, "anthropic/claude-opus-5-9", "anthropic/claude-opus-5-6"),
        ({}, "claude-opus-5-9", "anthropic/claude-opus-5-6"),
        ({}, "openai/gpt-6.9-sol@chat", "openai/gpt-6.2-sol@chat"),
        ({}, "google/gemini-3.9-flash", "google/gemini-3.8-flash"),
        ({}, "zhipu/glm-5.9", "zhipu/glm-5.4"),
        ({}, "minimax/MiniMax-M5", "minimax/MiniMax-M4"),
        ({}, "openrouter/anthropic/claude-opus-6", "openrouter/anthropic/claude-opus-5.6"),
        ({"hub": relay(api=MESSAGES)}, "hub/eu/claude-opus-5.9", "hub/eu/claude-opus-5.6"),
        ({"hub": relay()}, "hub/glm-5.9", "hub/glm-5.4"),
        (
            {"hub": relay({"id": "gpt-6.2-sol", "api": RESPONSES})},
            "hub/gpt-6.9-sol",
            "hub/gpt-6.2-sol",
        ),
        ({"openai": relay()}, "openai/gpt-6.9-sol", "openai/gpt-6.2-sol"),
        (
            {"zhipu": {"models": [{"id": "glm-5.9"}, {"id": "glm-5.4"}]}},
            "zhipu/glm-5.9",
            "zhipu/glm-5.4",
        ),
    ],
)
def test_a_new_model_is_called_as_its_sibling_but_has_no_price(rows, new, older):
    resolve = Models(rows).resolve
    model, sibling = resolve(new), resolve(older)

    assert shape(model) == shape(sibling)
    assert model.reasoning
    assert (model.name, model.prices, model.cache_prices) == (model.id, None, sibling.prices)
    assert model.has_only_sibling_data
    assert not sibling.has_only_sibling_data


def test_a_plans_new_model_keeps_its_thinking_levels():
    model = Models().resolve("chatgpt/gpt-6.9-sol")
    assert (supported_levels(model)[-1], model.has_only_sibling_data) == ("max", False)


def test_a_written_price_is_shown():
    cost = {"id": "claude-opus-6", "cost": {"input": 3, "output": 9}}
    model = Models({"anthropic": {"modelOverrides": [cost]}}).resolve("anthropic/claude-opus-6")
    assert (model.prices.base.input, model.has_only_sibling_data) == (3, False)


@pytest.mark.parametrize("provider", ["ollama", "lmstudio", "box"])
def test_a_local_servers_model_inherits_no_window(provider):
    rows = {"box": {"baseUrl": "http://127.0.0.1:8080/v1", "requiresApiKey": False}}
    assert Models(rows).resolve(f"{provider}/glm-5.9").context_window is None


@pytest.mark.parametrize("reference", ["anthropic/gpt-7", "anthropic/house-2", "house-2"])
def test_an_id_of_no_known_family_is_not_found(reference):
    with pytest.raises(ModelError, match=r"model_not_found.*ama models refresh"):
        Models().resolve(reference)


class Refusing:
    def __init__(self, status, message):
        self.failure = classify("url", status, {}, json.dumps({"message": message}).encode(), now=0)

    async def send(self, request, credential, reply):
        raise self.failure


async def refusal(reference, status, message="No."):
    resolve = Models().resolve
    gateway = AdvisingGateway(Refusing(status, message), resolve)
    with pytest.raises(CallFailed) as raised:
        await gateway.send(ModelRequest(resolve(reference), ()), Credential(), ReplyDraft())
    return raised.value.message


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (404, "model: claude-opus-5-9"),
        (400, "Model Not Exist"),
        (400, "模型不存在，请检查模型代码。"),
    ],
)
async def test_a_model_that_the_server_lacks_too_gets_the_nearest_names(status, message):
    said = await refusal("anthropic/claude-opus-5-9", status, message)
    assert "Did you mean anthropic/claude-opus-5-6 or " in said


@pytest.mark.parametrize(
    ("reference", "other"),
    [
        ("moonshot/kimi-k3", "moonshot/kimi-k3@chat-intl"),
        ("moonshot/kimi-k3@responses", "moonshot/kimi-k3@chat-intl"),
        ("minimax/MiniMax-M4@messages-intl", "minimax/MiniMax-M4@messages,"),
    ],
)
async def test_a_refused_key_names_the_other_region(reference, other):
    assert other in await refusal(reference, 401)


@pytest.mark.parametrize(
    ("reference", "status"),
    [("deepseek/deepseek-v4-pro", 401), ("anthropic/claude-opus-5-9", 400), ("zhipu/glm-5.4", 429)],
)
async def test_other_refusals_get_no_advice(reference, status):
    assert await refusal(reference, status) == Refusing(status, "No.").failure.message
