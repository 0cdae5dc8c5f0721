"""The model, the thinking level and the permission mode, as an editor's options."""

from collections.abc import Mapping, Sequence
from typing import Any

from acp import schema

from ama.application.session.session import Session
from ama.common.commands.app import App, named_choice
from ama.common.commands.setup import MODES
from ama.common.commands.switching import about_model, switch_warning
from ama.domain.errors import UsageError
from ama.domain.models.model import Model, ThinkingLevel, supported_levels


def modes(session: Session) -> schema.SessionModeState:
    offered = [schema.SessionMode(id=m, name=m, description=about) for m, about in MODES.items()]
    return schema.SessionModeState(
        current_mode_id=session.state().policy.mode, available_modes=offered
    )


def config_options(session: Session, models: Sequence[Model]) -> list[Any]:
    state = session.state()
    described = {str(model.ref): about_model(model) for model in (session.model, *models)}
    options = [
        _select("mode", "Permission mode", state.policy.mode, MODES),
        _select("model", "Model", str(session.model.ref), described),
    ]
    if levels := _levels(session):
        options.append(_select("thought_level", "Thinking level", state.thinking, levels))
    return options


def set_option(app: App, option_id: str, value: str) -> None:
    """An editor changes an option without asking, so the price of a switch is told afterwards."""
    session = app.session
    if option_id == "mode":
        session.set_permission_mode(named_choice(MODES, value))
        return
    if option_id == "model":
        price, change = session.price_switch(value), value
        session.set_model(value)
    elif option_id == "thought_level" and (levels := _levels(session)):
        level = named_choice(levels, value)
        price, change = session.price_switch(thinking=level), f"thinking {level}"
        session.set_thinking(level)
    else:
        raise UsageError(f"There is no option '{option_id}' here. Use one that the session lists.")
    if price.cache == "lost":
        way_back = "To avoid that, switch back before your next prompt."
        app.printer.notice(f"{switch_warning(price, session.model, change)}\n{way_back}")


def _levels(session: Session) -> dict[ThinkingLevel, str]:
    takes_level = session.model.reasoning and session.state().thinking_control != "none"
    return dict.fromkeys(supported_levels(session.model) if takes_level else (), "")


def _select(
    category: str, name: str, current: str, choices: Mapping[Any, str]
) -> schema.SessionConfigOptionSelect:
    options = [
        schema.SessionConfigSelectOption(value=value, name=value, description=about or None)
        for value, about in choices.items()
    ]
    return schema.SessionConfigOptionSelect(
        id=category, category=category, name=name, current_value=current, options=options
    )
