import pytest

from ama.domain.errors import ModelError
from tests.support.catalog import CHAT, CODEX_LOGIN, Models, relay

OLLAMA, LMSTUDIO = "http://127.0.0.1:11434/v1", "http://127.0.0.1:1234/v1"


async def chosen(*args, **setup):
    return str((await Models(*args, **setup).default()).model.ref)


async def test_the_first_provider_with_a_key_wins_and_no_server_is_asked():
    models = Models(env={"XAI_API_KEY": "k", "KIMI_API_KEY": "k"})
    choice = await models.default()
    assert str(choice.model.ref) == "moonshot/kimi-k3@chat"
    assert (choice.reason.code, choice.reason.fields["key"]) == (
        "provider_has_key",
        "$KIMI_API_KEY",
    )
    assert models.asked == []


async def test_the_configured_model_comes_first():
    choice = await Models(env={"XAI_API_KEY": "k"}).default("fake/echo")
    assert (choice.model.id, choice.reason.code) == ("echo", "model_configured")


async def test_a_login_counts_as_a_key():
    stored = {"chatgpt": CODEX_LOGIN}
    assert await chosen(stored=stored) == "chatgpt/gpt-6.1-sol@codex"


async def test_the_channel_that_has_the_key_is_used():
    plan = {"api": CHAT, "baseUrl": "https://plan.example/v1", "apiKey": "k"}
    assert await chosen({"zhipu": {"channels": {"plan": plan}}}) == "zhipu/glm-5.3@plan"


async def test_a_local_server_offers_its_first_chat_model():
    servers = {LMSTUDIO: ["text-embedding-nomic", "qwen"]}
    assert await chosen(servers=servers) == "lmstudio/qwen"
    assert await chosen(servers={**servers, OLLAMA: ["llama:8b"]}) == "ollama/llama:8b"


def offer(model_id, price, window):
    return {"id": model_id, "cost": {"input": price, "output": 1}, "contextWindow": window}


@pytest.mark.parametrize(
    ("models", "best"),
    [
        ([offer("dear", 2, 10**6), offer("cheap", 1, 64_000)], "cheap"),
        ([offer("a", 1, 10**5), offer("wide", 1, 10**6), offer("later", 1, 10**6)], "wide"),
        ([offer("free", 0, 10**6), offer("narrow", 1, 63_999), offer("fit", 5, 10**5)], "fit"),
        (["gpt-4.1-nano", "gemini-3.1-flash-image", "gpt-5.5"], "gpt-5.5"),
        (["unknown", "stranger"], "unknown"),
    ],
)
async def test_a_relay_starts_on_its_cheapest_suitable_model(models, best):
    assert await chosen({"hub": relay(*models, apiKey="k")}) == f"hub/{best}"


async def test_with_nothing_usable_the_error_lists_the_ways_in():
    with pytest.raises(ModelError) as refusal:
        await Models().default()
    assert refusal.value.code == "no_model"
    for way in ("ANTHROPIC_API_KEY", "ARK_API_KEY", "ama auth set", "ama providers add"):
        assert way in refusal.value.message


async def test_a_keyed_provider_without_models_is_pointed_out():
    with pytest.raises(ModelError, match="--model hub/MODEL"):
        await Models({"hub": relay(apiKey="k")}).default()
