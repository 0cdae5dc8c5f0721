"""A relay's model is called as the model that it matches."""

import pytest

from ama.domain.models.failure import OMIT, Remedy
from ama.domain.models.model import supported_levels, thinking_control
from ama.domain.models.request import corrected_model
from tests.support.catalog import CATALOG, CHAT, MESSAGES, RESPONSES, Models, relay
from tests.support.wire import a_request, body_of, encoded


def on_relay(model_id, api=CHAT, **row):
    return Models({"hub": relay(model_id, api=api, **row)}).resolve(f"hub/{model_id}")


@pytest.mark.parametrize("model_id", ["gpt-6-sol", "openai/gpt-6-sol", "gpt-6.9-sol"])
def test_gpt_is_stateless_keyed_and_stays_below_the_price_step(model_id):
    model = on_relay(model_id, RESPONSES)

    assert model.compat.supports_store
    assert model.compat.send_prompt_cache_key
    assert model.context_window == 272_000
    assert not model.compat.supports_long_cache_retention
    assert not model.compat.supports_explicit_prompt_cache_mode
    assert not on_relay(model_id, CHAT).compat.supports_store


@pytest.mark.parametrize(
    "model_id", ["kimi-k2.5", "deepseek-v4-flash", "qwen3.8-flash", "glm-5", "grok-4.7"]
)
def test_models_that_gained_nothing_from_a_cache_key_get_none(model_id):
    assert not on_relay(model_id).compat.send_prompt_cache_key


@pytest.mark.parametrize(
    ("model_id", "api", "style", "control"),
    [
        ("gpt-5-mini", CHAT, "openai", "level"),
        ("gpt-6-sol", CHAT, "openai", "level"),
        ("claude-opus-4-5", CHAT, "openai", "none"),
        ("gemini-3.8-flash", CHAT, "openai", "level"),
        ("deepseek-v4-pro", CHAT, "deepseek", "level"),
        ("qwen3.8-flash", CHAT, "qwen", "level"),
        ("glm-5.3", CHAT, "zai", "level"),
        ("glm-5", CHAT, "zai", "switch"),
        ("claude-opus-5-5", MESSAGES, "openai", "level"),
        ("claude-opus-5-5", CHAT, "openai", "level"),
        ("kimi-k2.5", CHAT, "openai", "none"),  # Matched at a cloud that did not make it.
    ],
)
def test_thinking_goes_in_the_makers_fields_or_is_not_offered(model_id, api, style, control):
    model = on_relay(model_id, api)

    assert (model.compat.thinking_format, thinking_control(model)) == (style, control)
    assert (supported_levels(model) == ("off",)) == (control == "none")


def test_a_known_hosts_dialect_and_the_config_outrank_the_makers():
    routed = on_relay("deepseek-v4-pro", baseUrl="https://openrouter.ai/api/v1")
    written = on_relay("gpt-6-sol", compat={"sendPromptCacheKey": False})

    assert routed.compat.thinking_format == "openrouter"
    assert not written.compat.send_prompt_cache_key


@pytest.mark.parametrize(
    "reference", ["hub/z-ai/glm-5:free", "ollama/qwen3:32b", "lmstudio/qwen3-32b"]
)
def test_free_and_local_models_cost_nothing(reference):
    rates = Models({"hub": relay()}).resolve(reference).prices.base
    assert (rates.input, rates.output, rates.cache_write) == (0, 0, 0)


def test_a_given_price_wins_and_ollamas_cloud_is_not_free():
    priced = {"id": "glm-5:free", "cost": {"input": 1, "output": 2}}
    resolve = Models({"hub": relay(priced)}).resolve

    assert resolve("hub/glm-5:free").prices.base.output == 2
    assert resolve("ollama/gpt-oss:120b-cloud").prices is None


@pytest.mark.parametrize("api", [CHAT, RESPONSES, MESSAGES])
def test_any_level_that_is_shown_changes_the_request(api):
    resolve = Models({"hub": relay(api=api)}).resolve
    vendors = (name for name in CATALOG.builtin_ids() if name != "fake")
    for model_id in {each for name in vendors for each in CATALOG.listed_ids(name)}:
        model = resolve(f"hub/{model_id}")
        levels = [level for level in ("off", "low", "high") if level in supported_levels(model)]
        bodies = {encoded(a_request(model, thinking=level)).body for level in levels}
        is_switch = thinking_control(model) == "switch"
        shown = {level == "off" if is_switch else level for level in levels}
        assert len(bodies) == len(shown), model_id


@pytest.mark.parametrize(
    ("model_id", "api", "field", "control"),
    [
        ("gpt-6-sol", RESPONSES, "reasoning", "none"),
        ("gpt-6-sol", RESPONSES, "prompt_cache_key", "level"),
        ("deepseek-v4-pro", CHAT, "reasoning_effort", "switch"),
        ("claude-opus-5-5", MESSAGES, "output_config", "switch"),
    ],
)
def test_a_level_whose_field_was_refused_is_no_longer_shown(model_id, api, field, control):
    model = corrected_model(on_relay(model_id, api), [Remedy(OMIT, field)])
    assert thinking_control(model) == control


@pytest.mark.parametrize("model_id", ["gpt-6.2-sol", "claude-sonnet-5-6", "claude-opus-4-7"])
def test_gpt_and_a_recent_claude_get_their_level_on_chat(model_id):
    assert body_of(a_request(on_relay(model_id), thinking="high"))["reasoning_effort"] == "high"


@pytest.mark.parametrize("model_id", ["qwen3.8-max", "kimi-k3", "glm-5.3", "deepseek-v4-pro"])
def test_open_models_that_have_efforts_get_one_on_messages(model_id):
    model = on_relay(model_id, MESSAGES)
    level = supported_levels(model)[-1]
    body = body_of(a_request(model, thinking=level))
    assert (body["thinking"]["type"], body["output_config"]) == ("adaptive", {"effort": level})


def test_a_configured_output_limit_is_asked_for_in_full():
    model = Models({"hub": relay({"id": "kimi-k3", "maxTokens": 300_000})}).resolve("hub/kimi-k3")
    assert body_of(a_request(model).within_window())["max_tokens"] == 300_000


@pytest.mark.parametrize(("level", "sent"), [("off", "none"), ("minimal", "low")])
def test_claude_on_chat_gets_its_lowest_levels_in_words_that_it_has(level, sent):
    assert body_of(a_request(on_relay("claude-opus-5"), thinking=level))["reasoning_effort"] == sent
