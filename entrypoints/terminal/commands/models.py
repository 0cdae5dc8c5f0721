"""`/model` and `/thinking`. Either voids the cache, so both say first what that costs."""

from collections.abc import Iterable

from ama.application.ports.config_editor import ConfigEdit
from ama.domain.cache.miss import Rebill
from ama.domain.errors import UsageError
from ama.domain.models.model import Model
from ama.domain.models.thinking import supported_levels
from ama.domain.units import dollars, tokens
from ama.terminal.commands.choosing import one_of
from ama.terminal.conversation import Conversation
from ama.terminal.face import Option, Question
from ama.terminal.view.page import safe


def references(talk: Conversation, typed: str) -> Iterable[str]:
    return talk.wiring.models.list_models().references(typed)


def levels(talk: Conversation, typed: str) -> Iterable[str]:
    return supported_levels(talk.session.model)


async def model(talk: Conversation, typed: str) -> None:
    words = typed.split()
    saves = "--save" in words
    if reference := " ".join(word for word in words if word != "--save"):
        chosen = talk.wiring.models.resolve_model()(reference)
    elif picked := await _pick(talk):
        chosen, saves = picked[0], saves or picked[1]
    else:
        return
    choice = talk.session.choice
    await choice.credentials.for_model(chosen)
    if chosen.ref != choice.model.ref and not await _accepts_rebill(talk, chosen, str(chosen.ref)):
        return
    choice.set_model(chosen.ref)
    if saves:
        edit = ConfigEdit("set", ("defaultModel",), str(chosen.ref))
        talk.wiring.config.config_editor().update(lambda _: [edit])
    talk.page.notice(f"The model is {chosen.ref}{', now your default' * saves}.")


async def thinking(talk: Conversation, typed: str) -> None:
    choice = talk.session.choice
    if not choice.model.reasoning:
        raise UsageError(f"{choice.model.ref} does not think. Choose one that does with /model.")
    offered = dict.fromkeys(supported_levels(choice.model), "")
    level = await one_of(talk.face, "Thinking level", offered, typed, choice.thinking)
    if level is None:
        return
    if level == choice.thinking or await _accepts_rebill(talk, choice.model, f"thinking {level}"):
        choice.set_thinking(level)
        talk.page.notice(f"Thinking is {level}.")


async def _pick(talk: Conversation) -> tuple[Model, bool] | None:
    current = talk.session.model
    listed = (each.model for each in talk.wiring.models.list_models()())
    models = [current, *(each for each in listed if each.ref != current.ref)]
    options = [Option(str(each.ref), _about(each, is_current=each is current)) for each in models]
    question = Question("Model", options, searchable=True, alternative="makes it default")
    answer = await talk.face.choose(question)
    return None if answer is None else (models[answer.position], answer.alternative)


def _about(model: Model, *, is_current: bool) -> str:
    rates = model.prices.base if model.prices else None
    price = f"${rates.input:g}/${rates.output:g}" if rates else dollars(None)
    facts = ["subscription" if model.subscription else price, tokens(model.context_window)]
    return " · ".join(facts + ["current"] * is_current)


async def _accepts_rebill(talk: Conversation, model: Model, change: str) -> bool:
    """A small loss is only mentioned; a costly one needs a yes."""
    rebill, page = talk.session.price_switch(model), talk.page
    if rebill == "cold":
        page.notice("No cache is known to be live, so the switch re-bills nothing extra.")
    if not isinstance(rebill, Rebill):
        return True
    price = "of your subscription" if model.subscription else f"({dollars(rebill.usd)})"
    warning = f"Switching to {change} re-bills about {tokens(rebill.tokens)} tokens {price}."
    if not (rebill.needs_consent and talk.face.is_attended):
        page.notice(warning)
        return True
    options = (Option("Switch", key="y"), Option("Stay", key="n"))
    body = page.wrapped(safe(warning, "yellow"), "  ")
    answer = await talk.face.choose(Question("Leave the cache behind?", options, body))
    return answer is not None and answer.position == 0
