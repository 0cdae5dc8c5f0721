import pytest
from hypothesis import given
from hypothesis import strategies as st

from ama.domain.errors import ModelError
from tests.support.catalog import Models, relay


def test_a_bare_id_needs_one_provider_or_one_key():
    rows = {"a": relay("shared", "own", apiKey="$A"), "b": relay("shared", apiKey="$B")}
    assert Models(rows).resolve("own").provider == "a"
    assert Models(rows, env={"B": "k"}).resolve("shared").provider == "b"
    with pytest.raises(ModelError, match="a/shared or b/shared"):
        Models(rows, env={"A": "k", "B": "k"}).resolve("shared")


def test_a_bare_id_may_hold_a_slash_or_name_a_channel():
    resolve = Models().resolve
    assert str(resolve("z-ai/glm-5.3").ref) == "openrouter/z-ai/glm-5.3"
    assert str(resolve("kimi-k3@messages").ref) == "moonshot/kimi-k3@messages"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("anthropic/claude-sonnet-5.5", "anthropic/claude-sonnet-5-5"),
        ("antropic/claude-opus-5", "anthropic/claude-opus-5"),
        ("deepseek-v4-pr", "deepseek/deepseek-v4-pro"),
        ("minimax/minimax-m3", "minimax/MiniMax-M3"),
        ("openai/gpt-oss-120b", "groq/openai/gpt-oss-120b"),
        ("openai/gpt-5.5@respones", "openai/gpt-5.5@responses"),
    ],
)
def test_an_unknown_model_gets_the_nearest_names(typed, offered):
    with pytest.raises(ModelError) as refusal:
        Models().resolve(typed)
    assert offered in refusal.value.message


RESOLVE = Models({"open": relay(), "hub": relay("a@b", "c/d")}).resolve
WORDS = ["/", "@", " ", "openai/", "open/", "hub/", "ollama/", "gpt-5", "chat", "default", "a@b"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=5).map("".join))
def test_any_text_resolves_stably_or_is_refused_plainly(text):
    try:
        model = RESOLVE(text)
    except ModelError:
        return
    assert model.id in text
    assert RESOLVE(model.ref) == model
