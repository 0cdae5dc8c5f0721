"""Which of a relay's models to start with."""

from collections.abc import Sequence

from ama.domain.models.model import Model
from ama.domain.phrase import phrase
from ama.domain.units import tokens
from ama.domain.value import value

MIN_WINDOW_TOKENS = 64_000


@value
class Choice:
    """A model that ama picked for the user, and why."""

    model: Model
    reason: str


def cheapest_suitable(models: Sequence[Model]) -> Choice | None:
    """The cheapest model that suits an agent. Ties go to the larger window, then the earlier."""
    current = [model for model in models if model.status != "deprecated"]
    suitable = [
        (model.prices.base.input, -window, place)
        for place, model in enumerate(current)
        if model.prices and model.prices.base.input > 0 and model.calls_tools
        if (window := model.context_window or 0) >= MIN_WINDOW_TOKENS
    ]
    window_size = tokens(MIN_WINDOW_TOKENS)
    if suitable:
        price, _, place = min(suitable)
        return Choice(
            current[place],
            phrase(
                "the lowest input price (${price:g}/M) with tool calling and a window of "
                "{window_size} or more",
                price=price,
                window_size=window_size,
            ),
        )
    if not current:
        return None
    first = next((model for model in current if model.calls_tools), current[0])
    return Choice(
        first,
        phrase(
            "the first listed, as none has a known price, tool calling and a window of "
            "{window_size} or more",
            window_size=window_size,
        ),
    )
