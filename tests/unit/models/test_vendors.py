"""What a vendor's key alone leads to: the model, the address, the header and the price."""

from datetime import datetime

import pytest

from ama.adapters.wire.protocols import auth_headers
from ama.container import Container
from ama.container.startup import StartupOptions
from ama.domain.errors import ModelError
from ama.domain.models.billing import priced
from ama.domain.models.model import supported_levels
from ama.domain.usage import Usage
from tests.support.catalog import MESSAGES, RESPONSES, Models, relay

RESOURCE = "https://team.openai.azure.com"
RELAY = "https://relay.example"


async def first_request(rows=None, **setup):
    """The default model, and the headers that carry its key."""
    models = Models(rows, **setup)
    model = (await models.default()).model
    credential = await models.credentials.for_model(model)
    return model, auth_headers(model.api, credential, model.auth_header)


@pytest.mark.parametrize(
    ("variable", "host", "model_id", "input_price"),
    [
        ("ANTHROPIC_API_KEY", "api.anthropic.com", "claude-sonnet-5-6", 2),
        ("OPENAI_API_KEY", "api.openai.com", "gpt-6.2-sol", 2),
        ("GEMINI_API_KEY", "generativelanguage.googleapis.com", "gemini-3.8-flash", 1.5),
        ("GROQ_API_KEY", "api.groq.com", "openai/gpt-oss-120b", 0.33),
        ("ZAI_API_KEY", "api.z.ai", "glm-5.3", 1.4),
        ("TOGETHER_API_KEY", "api.together.ai", "zai-org/GLM-5.3", 1.26),
        ("FIREWORKS_API_KEY", "api.fireworks.ai", "accounts/fireworks/models/glm-5p3", 1.4),
        ("CEREBRAS_API_KEY", "api.cerebras.ai", "gpt-oss-120b", 0.35),
    ],
)
async def test_a_key_alone_picks_a_model_at_its_vendor(variable, host, model_id, input_price):
    model, _ = await first_request(env={variable: "k"})
    assert (model.host, model.id, model.prices.base.input) == (host, model_id, input_price)


@pytest.mark.parametrize(
    "reference",
    [
        "anthropic/claude-opus-5-6",
        "openai/gpt-6.3-astra",
        "chatgpt/gpt-6.2-sol",
        "deepseek/deepseek-v4-pro",
        "moonshot/kimi-k3",
        "zhipu/glm-5.4",
        "minimax/MiniMax-M4",
        "openrouter/~anthropic/claude-opus-latest",
    ],
)
def test_current_flagships_think_up_to_max(reference):
    assert supported_levels(Models().resolve(reference))[-1] == "max"


@pytest.mark.parametrize(
    ("reference", "short", "min_tokens"),
    [
        ("openrouter/anthropic/claude-opus-5.5", 300, 512),
        ("openrouter/anthropic/claude-haiku-4.5", 300, 4096),
        ("anthropic/claude-haiku-5-5", 300, 512),
        ("dashscope/qwen3.8-max", 300, 1024),
        ("openai/gpt-5.5", 86400, 1024),
    ],
)
def test_cache_lifetimes_are_the_vendors(reference, short, min_tokens):
    cache = Models().resolve(reference).prompt_cache
    assert (cache.short, cache.min_tokens) == (short, min_tokens)


BOTH = {"ZHIPU_API_KEY": "mainland", "ZAI_API_KEY": "intl"}
ZAI = {"ZAI_API_KEY": "intl"}


@pytest.mark.parametrize(
    ("row", "setup", "channel", "key"),
    [
        ({}, {"env": ZAI}, "chat-intl", "intl"),
        ({"api": MESSAGES}, {"env": ZAI}, "messages-intl", "intl"),
        ({}, {"env": BOTH}, "chat", "mainland"),
        ({"defaultChannel": "chat-intl"}, {"env": BOTH}, "chat-intl", "intl"),
        ({}, {"env": ZAI, "given": {"zhipu": "flag"}}, "chat", "flag"),
        ({"apiKey": "written"}, {"env": ZAI}, "chat", "written"),
        ({}, {"env": ZAI, "stored": {"zhipu": {"apiKey": "stored"}}}, "chat", "stored"),
    ],
)
async def test_each_key_goes_to_its_own_region(row, setup, channel, key):
    models = Models({"zhipu": row}, **setup)
    assert models.resolve("zhipu/glm-5.3").channel == channel
    assert await models.key("zhipu/glm-5.3") == key


@pytest.mark.parametrize("reference", ["zhipu/glm-5.3", "glm-5.3"])
async def test_a_key_on_the_command_line_does_not_follow_a_variables_region(tmp_path, reference):
    environ = ZAI | {"HOME": str(tmp_path)}
    startup = StartupOptions(cwd=str(tmp_path), environ=environ, model=reference, api_key="flag")
    models = Container(startup).models
    model = models.resolve_model()(reference)
    key = await models.credentials().for_model(model)
    assert (model.host, key.secret) == ("open.bigmodel.cn", "flag")


OWN_PRICES = {"modelOverrides": [{"id": "deepseek-flash", "cost": {"input": 0.3, "output": 1.2}}]}


@pytest.mark.parametrize(
    ("row", "time", "dollars"),
    [
        ({}, "2027-01-04T01:00Z", 1.2),  # A Monday
        ({}, "2027-01-04T04:00Z", 0.6),
        ({}, "2027-01-04T09:59Z", 1.2),
        ({}, "2027-01-02T02:00Z", 0.6),
        (OWN_PRICES, "2027-01-02T02:00Z", 1.2),
        ({"baseUrl": "https://relay.example/v1"}, "2027-01-02T02:00Z", 1.2),
    ],
)
def test_deepseek_itself_bills_half_outside_its_peak_hours(row, time, dollars):
    model = Models({"deepseek": row}).resolve("deepseek/deepseek-flash")
    at_ms = int(datetime.fromisoformat(time).timestamp() * 1000)
    assert priced(Usage(output=1_000_000), model, None, at_ms).cost.total == pytest.approx(dollars)


def test_an_international_channel_has_its_own_prices():
    resolve = Models().resolve
    assert resolve("dashscope/qwen3.8-max@chat-intl").prices.base.input == 2
    assert resolve("dashscope/qwen3.8-max@chat").prices.base.input == 1.77744


@pytest.mark.parametrize(
    ("env", "headers"),
    [
        ({"ANTHROPIC_BASE_URL": RELAY}, {"authorization": "Bearer token"}),
        (
            {"ANTHROPIC_BASE_URL": RELAY, "ANTHROPIC_API_KEY": "key"},
            {"authorization": "Bearer token"},
        ),
        ({"ANTHROPIC_API_KEY": "key"}, {"x-api-key": "key"}),
    ],
)
async def test_anthropics_token_is_a_bearer_token_that_a_relay_gets_first(env, headers):
    assert (await first_request(env={**env, "ANTHROPIC_AUTH_TOKEN": "token"}))[1] == headers


@pytest.mark.parametrize("endpoint", [RESOURCE, f"{RESOURCE}/", f"{RESOURCE}/openai/v1/"])
async def test_azure_needs_only_its_two_variables(endpoint):
    env = {"AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_ENDPOINT": endpoint}
    model, headers = await first_request(env=env)
    assert (model.base_url, model.api) == (f"{RESOURCE}/openai/v1", RESPONSES)
    assert headers == {"api-key": "k"}
    assert model.compat.supports_store
    assert model.compat.send_prompt_cache_key


async def test_an_azure_deployment_is_the_model_that_it_points_to():
    row = {"baseUrl": RESOURCE, "models": [{"id": "prod", "modelsDev": "openai/gpt-6.3-astra"}]}
    model, _ = await first_request({"azure": row}, env={"AZURE_OPENAI_API_KEY": "k"})
    assert (model.id, model.prices.base.input, model.compat.supports_store) == ("prod", 8, True)


async def test_an_azure_key_without_an_address_names_the_variable_and_blocks_no_other_provider():
    env = {"AZURE_OPENAI_API_KEY": "k"}
    with pytest.raises(ModelError, match="Set AZURE_OPENAI_ENDPOINT"):
        await first_request(env=env)
    model, _ = await first_request({"hub": relay("own", apiKey="k")}, env=env)
    assert model.provider == "hub"


def test_togethers_thinking_is_a_switch():
    assert supported_levels(Models().resolve("together/zai-org/GLM-5.3")) == ("off", "high")
