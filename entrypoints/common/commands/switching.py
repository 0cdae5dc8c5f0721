"""What a person is told when they choose a model or a thinking level."""

from ama.application.cache.view import SwitchPrice
from ama.common.commands.app import App
from ama.domain.models.model import Model, ThinkingLevel
from ama.domain.phrase import joined, phrase
from ama.domain.units import dollars, tokens


def about_model(model: Model) -> str:
    rates = model.prices.base if model.prices else None
    price = f"${rates.input:g}/${rates.output:g}" if rates else dollars(None)
    cost = phrase("subscription") if model.subscription else price
    return joined((cost, tokens(model.context_window)), " · ")


def switch_warning(price: SwitchPrice, model: Model, change: str) -> str:
    return phrase(
        "Switching to {change} re-bills about {tokens} tokens of your subscription."
        if model.subscription
        else "Switching to {change} re-bills about {tokens} tokens ({cost}).",
        change=change,
        tokens=tokens(price.tokens),
        cost=dollars(price.cost),
    )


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
