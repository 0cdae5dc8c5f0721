"""What a person is told when they choose a model or a thinking level."""

from ama.application.cache.view import SwitchPrice
from ama.domain.models.model import Model
from ama.domain.units import dollars, tokens


def about_model(model: Model) -> str:
    rates = model.prices.base if model.prices else None
    price = f"${rates.input:g}/${rates.output:g}" if rates else dollars(None)
    return f"{'subscription' if model.subscription else price} · {tokens(model.context_window)}"


def switch_warning(price: SwitchPrice, model: Model, change: str) -> str:
    cost = "of your subscription" if model.subscription else f"({dollars(price.cost)})"
    return f"Switching to {change} re-bills about {tokens(price.tokens)} tokens {cost}."
