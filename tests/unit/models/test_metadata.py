import pytest

from ama.domain.models.facts import ModelFacts
from ama.domain.models.matching import MetadataIndex
from ama.domain.usage import Usage, cost_of
from tests.support.catalog import CATALOG, MESSAGES, Models, relay

REGISTRY = Models().registry


@pytest.mark.parametrize(
    ("name", "entry", "method", "normalized"),
    [
        ("deepseek/deepseek-v4-pro", "deepseek/deepseek-v4-pro", "exact", False),
        ("GLM-5.3", "zhipuai/glm-5.3", "canonical", False),
        ("MiniMax-M2.5", "minimax/MiniMax-M2.5", "canonical", False),
        ("z-ai/glm-5.3", "zhipuai/glm-5.3", "canonical", False),
        ("kimi-k2.7-code-highspeed", "moonshotai/kimi-k2.7-code-highspeed", "canonical", False),
        ("hy3", "tencent-tokenhub/hy3", "vendor", False),
        ("qwen3.5-plus", "alibaba/qwen3.5-plus", "majority", False),
        ("x-ai/grok-4.20", "openrouter/x-ai/grok-4.20", "unique", False),
        ("someone/gpt-5.5", "openai/gpt-5.5", "canonical", True),
        ("gpt-5.5:free", "openai/gpt-5.5", "canonical", True),
        ("gpt-5.5-latest", "openai/gpt-5.5", "canonical", True),
        ("gpt-5.5-2026-04-23", "openai/gpt-5.5", "canonical", True),
        ("claude-opus-4-8-20260101", "anthropic/claude-opus-4-8", "canonical", True),
        ("qwen3.8-max-0902", "alibaba/qwen3.8-max", "canonical", True),
        ("qwen3-coder-next", "openrouter/qwen/qwen3-coder-next", "unique", True),
    ],
)
def test_an_id_matches_its_entry(name, entry, method, normalized):
    match = REGISTRY.match(name)
    assert (f"{match.vendor}/{match.id}", match.method) == (entry, method)
    assert match.normalized == normalized


@pytest.mark.parametrize("name", ["house-blend-7", "", "/", "gpt", "-2026"])
def test_a_strange_id_matches_nothing(name):
    assert REGISTRY.match(name) is None


def test_the_majority_wins_and_a_disagreement_is_flagged():
    vendors = {v: {"m": ModelFacts(context_window=n)} for v, n in {"a": 1, "b": 2, "c": 2}.items()}
    match = MetadataIndex(vendors, resellers=()).match("m")
    assert (match.vendor, match.disputed) == ("b", True)
    assert REGISTRY.match("openai/gpt-oss-20b").disputed


def test_a_match_says_whether_the_model_calls_tools():
    assert REGISTRY.match("gpt-5.5").facts.calls_tools is not False
    assert REGISTRY.match("text-embedding-3-small").facts.calls_tools is False


def test_a_model_can_point_at_its_entry_or_refuse_one():
    row = relay(
        {"id": "smart", "modelsDev": "anthropic/claude-haiku-4-5"},
        {"id": "gpt-5.5", "modelsDev": False},
    )
    resolve = Models({"hub": row}).resolve
    assert resolve("hub/smart").context_window == 200000
    assert resolve("hub/smart").prompt_cache.min_tokens == 4096
    assert resolve("hub/gpt-5.5").context_window is None


def test_only_a_catalog_model_gets_its_full_output_limit():
    resolve = Models({"hub": relay()}).resolve
    assert resolve("anthropic/claude-opus-5").max_tokens == 128000
    assert resolve("hub/claude-opus-5").max_tokens == 65536


def test_each_field_names_its_origin():
    rows = {"openai": {"modelOverrides": [{"id": "gpt-4o", "maxTokens": 100}]}}
    resolve = Models(rows).resolve
    origins = resolve("openai/gpt-4o").origins
    assert (origins["max_tokens"], origins["prices"]) == ("config", "models.dev")
    assert (origins["prompt_cache"], origins["thinking_map"]) == ("catalog", "default")
    assert resolve("openai/gpt-5.5").origins["context_window"] == "catalog"


def priced(cost, usage, **row):
    model = Models({"hub": relay({"id": "m", "cost": cost}, **row)}).resolve("hub/m")
    return cost_of(usage, model.prices).total


def test_claude_writes_cost_a_quarter_more_for_five_minutes_and_double_for_an_hour():
    prices = Models().resolve("anthropic/claude-opus-5").prices
    fresh = CATALOG.snapshot_rows("anthropic")["claude-opus-5"]["cost"]["input"]
    assert cost_of(Usage(cache_write=10**6), prices).total == pytest.approx(1.25 * fresh)
    mixed = Usage(cache_write=10**6, cache_write_1h=400_000)
    assert cost_of(mixed, prices).total == pytest.approx((0.6 * 1.25 + 0.4 * 2) * fresh)


def test_a_prompt_past_a_tier_pays_its_rates_throughout():
    prices = Models().resolve("openai/gpt-5.5").prices
    table = CATALOG.snapshot_rows("openai")["gpt-5.5"]["cost"]
    for read, rates in ((271_000, table), (271_001, table["tiers"][0])):
        expected = 1000 * rates["input"] + 500 * rates["output"] + read * rates["cacheRead"]
        usage = Usage(input=1000, output=500, cache_read=read)
        assert cost_of(usage, prices).total == pytest.approx(expected / 1e6)


def test_missing_cache_prices_are_the_input_price():
    usage = Usage(cache_read=10**6, cache_write=2 * 10**6, cache_write_1h=10**6)
    assert priced({"input": 3, "output": 9}, usage) == pytest.approx(3 + 3 + 3)
    assert priced({"input": 3, "output": 9}, usage, api=MESSAGES) == pytest.approx(3 + 3 + 6)


def test_the_multiplier_scales_every_tier():
    cost = {"input": 2, "output": 8, "tiers": [{"inputTokensAbove": 10, "input": 4}]}
    usage = Usage(input=10**6, output=10**6)
    assert priced(cost, usage, priceMultiplier=0.25) == pytest.approx((4 + 8) * 0.25)


def test_a_scaled_price_is_marked_as_the_users_own():
    models = Models({"xai": {"priceMultiplier": 0.8}})
    assert models.resolve("xai/grok-4.7").origins["prices"] == "config"


def test_one_price_can_be_changed_alone():
    rows = {"xai": {"modelOverrides": [{"id": "grok-4.7", "cost": {"cacheRead": 0.01}}]}}
    before, after = (Models(r).resolve("xai/grok-4.7").prices.base for r in ({}, rows))
    assert (after.input, after.cache_read) == (before.input, 0.01)


def test_an_unknown_price_is_never_zero():
    resolve = Models({"hub": relay("x", {"id": "half", "cost": {"input": 1}})}).resolve
    assert cost_of(Usage(input=5), resolve("hub/x").prices) is None
    assert resolve("hub/half").prices is None
    glm = resolve("zhipu/glm-5.3").prices.base
    assert glm.cache_write == glm.input > 0
