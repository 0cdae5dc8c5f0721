from ama.domain.models.request import ModelRequest
from tests.support.catalog import Models


def test_an_output_limit_as_large_as_the_window_leaves_room_for_a_low_estimate():
    model = Models().resolve("moonshot/kimi-k3")
    size = model.context_window - 100_000
    sent = ModelRequest(model, (), prompt_tokens=size).within_window()
    assert model.max_tokens == model.context_window
    assert sent.output_limit + size + 20_000 < model.context_window


def test_a_large_window_that_is_nearly_full_still_has_room_for_an_answer():
    model = Models().resolve("anthropic/claude-opus-5-5")
    assert ModelRequest(model, (), prompt_tokens=970_000).within_window().max_tokens > 20_000
