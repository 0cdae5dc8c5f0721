import json
from dataclasses import fields

import pytest

from ama.adapters.catalog.bundled import DATA_DIR
from ama.domain.models.model import Compat, supported_levels
from ama.domain.text import camel_case
from tests.support.catalog import CATALOG, CHAT, MESSAGES, Models, relay


def departures(model):
    """The switches that differ from the cautious defaults; true ones by name alone."""
    values = ((f.name, getattr(model.compat, f.name), f.default) for f in fields(Compat))
    return {name if new is True else f"{name}={new}" for name, new, old in values if new != old}


MCT, EFFORT = "max_tokens_field=max_completion_tokens", "supports_reasoning_effort"
KEY, LONG = "send_prompt_cache_key", "supports_long_cache_retention"
MID, ROLE = "supports_mid_convo_system_messages", "supports_developer_role"
CLAUDE = {"send_interleaved_thinking_beta", "supports_prewarm", "stream_tool_arguments", LONG}
USERS = "accepts_consecutive_user_messages"
OPENAI = {
    "supports_flex_tier",
    USERS,
    "supports_reasoning_summary",
    "supports_store",
    "system_prompt_in_input",
    KEY,
    LONG,
}
FLEX, MID_EFFORT = "supports_flex_tier", "supports_mid_convo_effort"
MARKERS = "cache_control_format=anthropic"
UNSIGNED = "accepts_unsigned_thinking"
EXPECTED = {
    "anthropic/claude-haiku-4-5": CLAUDE,
    "anthropic/claude-sonnet-5": {*CLAUDE, "adaptive_thinking"},
    "anthropic/claude-fable-5-2": {*CLAUDE, "adaptive_thinking", "binds_thinking", MID, MID_EFFORT},
    "openai/gpt-5.5": OPENAI,
    "openai/gpt-5.6-luna": {*OPENAI, "supports_prewarm", "supports_explicit_prompt_cache_mode"},
    "openai/gpt-6-sol@chat": {
        f"{LONG}=False",
        "supports_explicit_prompt_cache_mode",
        MCT,
        ROLE,
        EFFORT,
        "supports_strict_tools",
        "send_image_detail",
        USERS,
        "supports_store",
        KEY,
        FLEX,
    },
    "google/gemini-2.5-pro": {FLEX, "flex_discounts_cache_reads=False"},
    "google/gemini-4-argon": {FLEX, "supports_function_response_parts"},
    "deepseek/deepseek-flash@messages": {"send_cache_control=False", "adaptive_thinking", UNSIGNED},
    "moonshot/kimi-k3": {MID, EFFORT, KEY, "requires_reasoning_content_on_assistant_messages"},
    "moonshot/kimi-k2.6": {MID, KEY, "thinking_format=deepseek"},
    "zhipu/glm-4.7@chat-intl": {"thinking_format=zai", "stream_tool_arguments"},
    "dashscope/qwen3.7-max@chat": {
        "thinking_format=qwen",
        "thinking_token_budget_field=thinking_budget",
    },
    "openrouter/anthropic/claude-opus-5.5": {
        MCT,
        EFFORT,
        ROLE,
        MARKERS,
        LONG,
        "send_session_affinity_headers",
        "thinking_format=openrouter",
        "binds_thinking",
    },
    "xai/grok-4.7": {"supports_store", KEY},
    "mistral/codestral-latest": {
        EFFORT,
        "requires_assistant_after_tool_result",
        "requires_tool_result_name",
        "tool_call_id_format=mistral",
        KEY,
    },
    "tencent/hy3": {KEY, LONG, UNSIGNED},
}


@pytest.mark.parametrize("reference", EXPECTED)
def test_an_official_endpoint_gets_its_known_switches_and_no_others(reference):
    assert departures(Models().resolve(reference)) == EXPECTED[reference]


def test_every_switch_in_the_data_is_a_real_one():
    holders = json.loads((DATA_DIR / "compat.json").read_bytes())["rules"]
    for provider_id, row in CATALOG.provider_rows().items():
        holders += [row, *row.get("channels", {}).values()]
        holders += [entry for part in CATALOG.catalog_rows(provider_id).values() for entry in part]
    used = {name for holder in holders for name in holder.get("compat", ())}
    assert used <= {camel_case(field.name) for field in fields(Compat)}


def test_the_address_gives_the_dialect_of_a_custom_provider():
    model = Models({"ds": relay("x", baseUrl="https://api.deepseek.com")}).resolve("ds/x")
    assert model.compat.requires_reasoning_content_on_assistant_messages


def test_model_outranks_channel_outranks_provider_outranks_inference():
    def limit(n):
        return {"maxCacheBreakpoints": n}

    address = {"api": MESSAGES, "baseUrl": "https://relay.example"}
    row = {
        "compat": {**limit(3), "adaptiveThinking": False},
        "channels": {"plain": address, "tight": {**address, "compat": limit(2)}},
        "models": [
            {"id": "claude-opus-5", "channels": ["plain", "tight"]},
            {"id": "own", "channels": ["tight"], "compat": limit(1)},
        ],
    }
    names = ("claude-opus-5", "claude-opus-5@tight", "own")
    compats = [Models({"hub": row}).resolve(f"hub/{name}").compat for name in names]
    assert [compat.max_cache_breakpoints for compat in compats] == [3, 2, 1]
    assert not compats[0].adaptive_thinking


@pytest.mark.parametrize(
    "name", ["claude-opus-5-5", "claude-opus-5.5", "anthropic/claude-opus-5.5"]
)
def test_a_relay_inherits_what_belongs_to_the_model_and_nothing_of_its_host(name):
    official = Models().resolve("anthropic/claude-opus-5-5")
    model = Models({"hub": relay(name, api=MESSAGES)}).resolve(f"hub/{name}")

    assert model.prompt_cache == official.prompt_cache
    assert (model.prompt_cache.short, model.prompt_cache.min_tokens) == (300, 512)
    assert model.thinking_map == official.thinking_map
    assert departures(model) == {
        "adaptive_thinking",
        "binds_thinking",
        "send_interleaved_thinking_beta",
        "stream_tool_arguments",
    }


def test_claude_on_a_chat_relay_is_marked_for_caching_and_others_are_not():
    resolve = Models({"hub": relay(api=CHAT)}).resolve
    assert departures(resolve("hub/claude-haiku-4-5")) == {MARKERS}
    assert departures(resolve("hub/house-model")) == set()


def test_a_model_that_no_catalog_lists_has_its_familys_settings():
    resolve = Models().resolve
    terra, fable = resolve("openai/gpt-6.1-terra"), resolve("anthropic/claude-fable-5-2")

    assert (terra.prompt_cache.short, terra.context_window) == (1800, 272000)
    assert terra.thinking_map["off"] == "none"
    assert (fable.prompt_cache.long, fable.prompt_cache.min_tokens) == (3600, 512)
    assert "off" not in supported_levels(fable)
    assert supported_levels(resolve("moonshot/kimi-k3.1-pro")) == ("low", "high", "max")
    assert supported_levels(resolve("google/gemini-4-argon")) == ("low", "medium", "high")


def test_ollama_has_only_the_window_that_the_user_states():
    rows = {
        "box": relay("gpt-oss-20b", baseUrl="http://box.example:11434/v1"),
        "ollama": {"modelOverrides": [{"id": "stated", "contextWindow": 32768}]},
    }
    resolve = Models(rows).resolve
    assert resolve("box/gpt-oss-20b").context_window is None
    assert resolve("ollama/gpt-oss-20b").context_window is None
    assert resolve("ollama/stated").context_window == 32768
