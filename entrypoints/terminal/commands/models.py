"""`/model` and `/thinking`. Either voids the cache, so both say first what that costs."""

from collections.abc import Iterable

from ama.application.cache.view import SwitchPrice
from ama.common.commands.app import one_of
from ama.common.commands.switching import about_model, switch_warning
from ama.domain.errors import UsageError
from ama.domain.models.model import Model
from ama.domain.phrase import phrase
from ama.terminal.app import TerminalApp
from ama.terminal.ui import Option, Question
from ama.terminal.view.printer import safe


def references(app: TerminalApp, typed: str) -> Iterable[str]:
    return app.services.list_models().references(typed)


def levels(app: TerminalApp, typed: str) -> Iterable[str]:
    return app.session.state().thinking_levels


async def model(app: TerminalApp, typed: str) -> None:
    words = typed.split()
    saves = "--save" in words
    if reference := " ".join(word for word in words if word != "--save"):
        chosen = app.session.usable_model(reference)
    elif picked := await _pick(app):
        chosen, saves = picked[0], saves or picked[1]
    else:
        return
    price = app.session.price_switch(chosen.ref)
    if not await _accepts(app, price, chosen, str(chosen.ref)):
        return
    if saves:
        app.services.make_default_model(app.session, chosen.ref)
        app.printer.notice(phrase("The model is {model}, now your default.", model=chosen.ref))
    else:
        app.session.set_model(chosen.ref)
        app.printer.notice(phrase("The model is {model}.", model=chosen.ref))


async def thinking(app: TerminalApp, typed: str) -> None:
    session = app.session
    if not session.model.reasoning:
        raise UsageError(
            phrase(
                "{model} does not think. Choose one that does with /model.", model=session.model.ref
            )
        )
    if session.state().thinking_control == "none":
        raise UsageError(
            phrase(
                "{model} takes no thinking level on this channel. Choose another channel with "
                "/model, or set compat.supportsReasoningEffort if the server takes one.",
                model=session.model.ref,
            )
        )
    offered = dict.fromkeys(session.state().thinking_levels, "")
    level = await one_of(app.ui, phrase("Thinking level"), offered, typed, session.state().thinking)
    if level is None:
        return
    price = session.price_switch(thinking=level)
    if await _accepts(app, price, session.model, phrase("thinking {level}", level=level)):
        session.set_thinking(level)
        app.printer.notice(phrase("Thinking is {level}.", level=level))


async def _pick(app: TerminalApp) -> tuple[Model, bool] | None:
    current = app.session.model
    listed = (each.model for each in app.services.list_models()())
    models = [current, *(each for each in listed if each.ref != current.ref)]
    options = [Option(str(each.ref), _about(each, is_current=each is current)) for each in models]
    question = Question(
        phrase("Model"), options, searchable=True, alternative=phrase("makes it default")
    )
    answer = await app.ui.choose(question)
    return None if answer is None else (models[answer.position], answer.alternative)


def _about(model: Model, *, is_current: bool) -> str:
    return (
        phrase("{about} · current", about=about_model(model)) if is_current else about_model(model)
    )


async def _accepts(app: TerminalApp, price: SwitchPrice, model: Model, change: str) -> bool:
    """A small loss is only mentioned; a costly one needs a yes."""
    printer = app.printer
    if price.cache == "cold":
        printer.notice(
            phrase("No cache is known to be live, so the switch re-bills nothing extra.")
        )
    if price.cache != "lost":
        return True
    warning = switch_warning(price, model, change)
    if not (price.is_costly and app.ui.is_attended):
        printer.notice(warning)
        return True
    options = (Option(phrase("Switch"), key="y"), Option(phrase("Stay"), key="n"))
    body = printer.wrapped(safe(warning, "yellow"), "  ")
    answer = await app.ui.choose(Question(phrase("Leave the cache behind?"), options, body))
    return answer is not None and answer.position == 0
