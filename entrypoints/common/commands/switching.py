"""What a person is told when they choose a model or a thinking level."""

from ama.application.cache.view import SwitchPrice
from ama.common.commands.app import App
from ama.domain.models.model import Model, ThinkingLevel
from ama.domain.phrase import joined, phrase
from ama.domain.units import dollars, tokens


def about_model(model: Model) -> str:
    rates = model.prices.base if model.prices else None
    price = f"${rates.input:g}/${rates.output:g}" if rates else dollars(None)
    return f"{'subscription' if model.subscription else price} · {tokens(model.context_window)}"


def switch_warning(price: SwitchPrice, model: Model, change: str) -> str:
    cost = "of your subscription" if model.subscription else f"({dollars(price.cost)})"
    return f"Switching to {change} re-bills about {tokens(price.tokens)} tokens {cost}."


def switch_unasked(
    app: App, model: str | None = None, thinking: ThinkingLevel | None = None
) -> None:
    """For a face whose controls switch at once, so that the price can only be told afterwards."""
    session = app.session
    price = session.price_switch(model, thinking=thinking)
    if model is not None:
        session.set_model(model)
    if thinking:
        session.set_thinking(thinking)
    if price.cache == "lost":
        change = model or phrase("thinking {level}", level=thinking)
        way_back = phrase("To avoid that, switch back before your next prompt.")
        app.printer.notice(joined((switch_warning(price, session.model, change), way_back), "\n"))
