import pytest

from ama.domain.errors import ConfigError, ModelError
from ama.domain.models.model import AuthHeader, ModelRef
from ama.domain.models.provider import Channel
from ama.domain.relays.discovery import ProviderPatch
from tests.support.catalog import CATALOG, CHAT, CODEX_LOGIN, MESSAGES, RESPONSES, Models, relay

BEARER = AuthHeader("Authorization", "Bearer ")
THREE_CHANNELS = {
    "chat": {"api": CHAT, "baseUrl": "https://hub.example/v1"},
    "responses": {"api": RESPONSES, "baseUrl": "https://hub.example/v1"},
    "messages": {"api": MESSAGES, "baseUrl": "https://hub.example"},
}


def endpoint(model):
    return model.channel, model.api, model.base_url.removeprefix("https://")


@pytest.mark.parametrize(
    ("reference", "channel", "api", "url"),
    [
        ("anthropic/claude-opus-5", None, MESSAGES, "api.anthropic.com"),
        ("openai/gpt-5.5", "responses", RESPONSES, "api.openai.com/v1"),
        ("deepseek/deepseek-flash", "chat", CHAT, "api.deepseek.com"),
        ("deepseek/deepseek-flash@messages", "messages", MESSAGES, "api.deepseek.com/anthropic"),
        ("moonshot/kimi-k3@chat-intl", "chat-intl", CHAT, "api.moonshot.ai/v1"),
        ("zhipu/glm-5.3@messages-intl", "messages-intl", MESSAGES, "api.z.ai/api/anthropic"),
        ("dashscope/qwen3.8-max", "messages", MESSAGES, "dashscope.aliyuncs.com/apps/anthropic"),
        ("openrouter/anthropic/claude-sonnet-5.5", None, CHAT, "openrouter.ai/api/v1"),
        ("groq/openai/gpt-oss-20b@default", None, CHAT, "api.groq.com/openai/v1"),
        ("minimax/MiniMax-M3@responses", "responses", RESPONSES, "api.minimax.cn/v1"),
        ("stepfun/step-5-preview", "messages", MESSAGES, "api.stepfun.com"),
        ("tencent/hy3@chat", "chat", CHAT, "tokenhub.tencentmaas.com/v1"),
        ("ollama/hf.co/a/b:Q4@x", None, CHAT, "http://127.0.0.1:11434/v1"),
    ],
)
def test_a_built_in_reference_finds_its_endpoint(reference, channel, api, url):
    assert endpoint(Models().resolve(reference)) == (channel, api, url)


def test_22_providers_show_and_the_fake_one_only_on_request():
    def shown(**env):
        return [provider.id for provider in Models(env=env).registry.visible_providers()]

    assert len(shown()) == 22
    assert shown(AMA_SHOW_FAKE="1") == shown(AMA_FAKE_SCRIPT="s.json") == [*shown(), "fake"]
    assert Models().resolve("fake/reasoning").reasoning


def test_every_snapshot_model_resolves_on_each_of_its_channels():
    models = Models()
    for provider_id, row in CATALOG.provider_rows().items():
        for model_id in CATALOG.snapshot(row["vendors"][0]) if "vendors" in row else ():
            model = models.resolve(f"{provider_id}/{model_id}")
            assert 0 < model.max_tokens <= max(model.context_window, 8192), model.ref
            assert models.resolve(str(model.ref)) == models.resolve(model.ref) == model


def test_only_some_messages_channels_take_a_bearer_key():
    resolve = Models().resolve
    assert resolve("moonshot/kimi-k3@messages-intl").auth_header == BEARER
    assert resolve("minimax/MiniMax-M3").auth_header == BEARER
    assert resolve("zhipu/glm-5.3@messages").auth_header is None


@pytest.mark.parametrize("change", [{"defaultChannel": "messages"}, {"api": MESSAGES}])
def test_the_default_channel_changes_by_name_or_by_protocol(change):
    model = Models({"deepseek": change}).resolve("deepseek/deepseek-flash")
    assert endpoint(model) == ("messages", MESSAGES, "api.deepseek.com/anthropic")


def test_a_built_in_channel_is_changed_one_level_deep():
    rows = {"chatgpt": {"channels": {"siwc": {"compat": {"toolsInNamespace": False}}}}}
    model = Models(rows).resolve("chatgpt/gpt-5.5")
    assert not model.compat.tools_in_namespace
    assert "truncation" in model.compat.omit_fields
    assert model.base_url == "https://api.openai.com/v1"


async def test_a_coding_plan_channel_joins_the_built_in_ones_with_its_own_key():
    plan = {
        "api": MESSAGES,
        "baseUrl": "https://api.stepfun.com/step_plan",
        "apiKey": "$PLAN",
        "authHeader": "authorization-bearer",
    }
    row = {"channels": {"plan": plan}, "models": [{"id": "plan-only", "channels": ["plan"]}]}
    models = Models({"stepfun": row}, env={"PLAN": "plan-key", "STEP_API_KEY": "metered"})

    on_plan = models.resolve("stepfun/step-5-preview@plan")
    assert (on_plan.base_url, on_plan.auth_header) == (plan["baseUrl"], BEARER)
    assert await models.key("stepfun/plan-only") == "plan-key"
    assert await models.key("stepfun/step-5-preview") == "metered"


def test_models_of_a_relay_are_mounted_on_its_channels():
    row = {
        "channels": THREE_CHANNELS,
        "defaultChannel": "chat",
        "models": [
            {"id": "kimi-k2.5", "channels": ["chat", "messages"]},
            {"id": "grok-4.7", "channels": ["responses"]},
            {"id": "glm-5"},
            {"id": "claude@2025"},
            {"id": "qwen3-vl-flash", "input": ["text", "image"], "modelsDev": "far/qwen3-vl-flash"},
        ],
    }
    resolve = Models({"hub": row}).resolve

    assert endpoint(resolve("hub/kimi-k2.5")) == ("chat", CHAT, "hub.example/v1")
    assert endpoint(resolve("hub/kimi-k2.5@messages")) == ("messages", MESSAGES, "hub.example")
    assert resolve("hub/grok-4.7").api == RESPONSES
    assert resolve("hub/glm-5").channels == ("chat",)
    assert resolve("hub/claude@2025").ref == ModelRef("hub", "claude@2025", "chat")
    assert resolve("hub/claude@2025@chat").id == "claude@2025"
    assert resolve("hub/qwen3-vl-flash").accepts_images
    with pytest.raises(ModelError, match=r"Use hub/grok-4\.7@responses\.") as refusal:
        resolve("hub/grok-4.7@chat")
    assert refusal.value.code == "channel_not_mounted"


def test_a_catalog_can_keep_a_model_off_a_channel():
    with pytest.raises(ModelError, match="no channel 'responses'"):
        Models().resolve("minimax/MiniMax-M2.7@responses")


def test_one_address_serves_a_protocol_per_model():
    row = relay(
        "deepseek-v4-flash",
        {"id": "grok-4.7", "api": RESPONSES},
        "MiniMax-M2.7",
        modelOverrides=[{"id": "MiniMax-M2.7", "api": MESSAGES}],
    )
    models = [Models({"hub": row}).resolve(f"hub/{model['id']}") for model in row["models"]]
    assert [endpoint(model) for model in models] == [
        (None, api, "relay.example/v1") for api in (CHAT, RESPONSES, MESSAGES)
    ]


def test_a_custom_model_has_what_was_written_and_guesses_nothing():
    written = {"id": "gpt-x", "contextWindow": 128000, "maxTokens": 16384, "reasoning": True}
    resolve = Models({"hub": relay(written, "bare")}).resolve
    model, bare = resolve("hub/gpt-x"), resolve("hub/bare")

    assert (model.context_window, model.max_tokens, model.reasoning) == (128000, 16384, True)
    assert (bare.context_window, bare.max_tokens, bare.prices) == (None, 8192, None)
    assert not bare.reasoning
    assert not bare.accepts_images


def test_an_override_changes_a_field_and_an_entry_replaces_the_model():
    change = [{"id": "deepseek-flash", "contextWindow": 131072}]
    listed = Models().resolve("deepseek/deepseek-flash")
    changed = Models({"deepseek": {"modelOverrides": change}}).resolve("deepseek/deepseek-flash")
    replaced = Models({"deepseek": {"models": change}}).resolve("deepseek/deepseek-flash")

    assert changed.context_window == replaced.context_window == 131072
    assert changed.prices == listed.prices
    assert (changed.origins["prices"], replaced.origins["prices"]) == ("catalog", "models.dev")


@pytest.mark.parametrize(
    "setup",
    [
        {"env": {"OPENAI_BASE_URL": "https://relay.example/v1/"}},
        {"rows": {"openai": {"baseUrl": "https://relay.example/v1"}}},
        {"stored": {"openai": {"apiKey": "k", "baseUrl": "https://relay.example/v1"}}},
    ],
)
def test_another_address_makes_a_built_in_provider_a_relay(setup):
    resolve = Models(**setup).resolve
    own, foreign = resolve("openai/gpt-6-sol"), resolve("openai/qwen3.8-flash")

    assert endpoint(own) == (None, RESPONSES, "relay.example/v1")
    assert endpoint(foreign) == (None, CHAT, "relay.example/v1")
    assert own.compat.send_prompt_cache_key
    assert not own.compat.supports_prewarm
    assert foreign.compat.max_tokens_field == "max_tokens"


def test_a_written_address_and_protocol_outrank_the_variable():
    rows = {"openai": {"baseUrl": "https://mine.example/v1", "api": CHAT}}
    model = Models(rows, env={"OPENAI_BASE_URL": "https://other.example"}).resolve("openai/gpt-5")
    assert endpoint(model) == (None, CHAT, "mine.example/v1")


def test_the_vendors_other_site_is_no_relay():
    resolve = Models({"moonshot": {"baseUrl": "https://api.moonshot.ai/v1"}}).resolve
    assert resolve("moonshot/kimi-k3").channels == ("chat-intl", "messages-intl")
    assert resolve("moonshot/kimi-k3").compat.send_prompt_cache_key
    with pytest.raises(ModelError):
        resolve("moonshot/anything")


def test_chatgpt_follows_the_login_and_its_own_variable():
    stored = {"chatgpt": CODEX_LOGIN}
    env = {"OPENAI_BASE_URL": "https://relay.example/v1"}
    codex = Models(stored=stored, env=env).resolve("chatgpt/gpt-6-sol")
    moved = Models(env={"AMA_CHATGPT_BASE_URL": "https://t.example/v1"}).resolve("chatgpt/any")

    assert endpoint(codex) == ("codex", RESPONSES, "chatgpt.com/backend-api/codex")
    assert (codex.subscription, codex.prices, codex.context_window) == (True, None, 272000)
    assert not codex.compat.tools_in_namespace
    assert endpoint(moved) == ("siwc", RESPONSES, "t.example/v1")
    assert moved.compat.tools_in_namespace
    assert not Models().resolve("chatgpt/gpt-6-sol").compat.supports_prewarm


@pytest.mark.parametrize(
    ("row", "path"),
    [
        ({}, "providers.hub.baseUrl"),
        ({"channels": {"a": {"api": CHAT}}}, "providers.hub.channels.a.baseUrl"),
        ({"channels": THREE_CHANNELS, "defaultChannel": "x"}, "providers.hub.defaultChannel"),
        (relay("a", {"id": "b", "channels": ["chat"]}), "providers.hub.models[1].channels"),
    ],
)
def test_a_dangling_setting_is_named_by_its_path(row, path):
    with pytest.raises(ConfigError) as refusal:
        Models({"hub": row})
    assert path in refusal.value.message


@pytest.mark.parametrize("url", ["relay.example/v1", "http://[", "https://a.example:port"])
def test_an_address_variable_must_hold_a_url(url):
    with pytest.raises(ConfigError, match="ANTHROPIC_BASE_URL"):
        Models(env={"ANTHROPIC_BASE_URL": url}).resolve("anthropic/claude-opus-5")


def test_an_unsaved_provider_can_be_tried_without_changing_the_registry():
    registry = Models().registry
    trial = registry.with_patch(
        ProviderPatch("new", [Channel("chat", CHAT, "https://relay.example/v1")])
    )
    assert trial.model(trial.provider("new"), "gpt-5.5").host == "relay.example"
    assert "new" not in registry.provider_ids
