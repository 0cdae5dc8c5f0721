"""Which of a relay's models to start with."""

from collections.abc import Sequence

from ama.domain.models.model import Model
from ama.domain.notice import Notice
from ama.domain.value import value

MIN_WINDOW_TOKENS = 64_000


@value
class Choice:
    """A model that ama picked for the user, and why."""

    model: Model
    reason: Notice


def cheapest_suitable(models: Sequence[Model]) -> Choice | None:
    """The cheapest model that suits an agent. Ties go to the larger window, then the earlier."""
    current = [model for model in models if model.status != "deprecated"]
    suitable = [
        (model.prices.base.input, -window, place)
        for place, model in enumerate(current)
        if model.prices and model.prices.base.input > 0 and model.calls_tools
        if (window := model.context_window or 0) >= MIN_WINDOW_TOKENS
    ]
    if suitable:
        price, _, place = min(suitable)
        reason = Notice("cheapest_suitable", {"price": price, "window": MIN_WINDOW_TOKENS})
        return Choice(current[place], reason)
    if not current:
        return None
    first = next((model for model in current if model.calls_tools), current[0])
    return Choice(first, Notice("none_suitable", {"window": MIN_WINDOW_TOKENS}))
