"""The model, the thinking level and the permission mode, as an editor's options."""

from collections.abc import Mapping, Sequence
from typing import Any

from acp import schema

from ama.application.session.session import Session
from ama.common.commands.app import App, named_choice
from ama.common.commands.setup import MODES
from ama.common.commands.switching import about_model, switch_unasked
from ama.common.language import tr, translate
from ama.domain.errors import UsageError
from ama.domain.models.model import Model
from ama.domain.phrase import phrase


def modes(session: Session) -> schema.SessionModeState:
    offered = [
        schema.SessionMode(id=m, name=m, description=tr(about)) for m, about in MODES.items()
    ]
    return schema.SessionModeState(
        current_mode_id=session.state().policy.mode, available_modes=offered
    )


def config_options(session: Session, models: Sequence[Model]) -> list[Any]:
    state = session.state()
    described = {str(model.ref): about_model(model) for model in (session.model, *models)}
    options = [
        _select("mode", tr("Permission mode"), state.policy.mode, MODES),
        _select("model", tr("Model"), str(session.model.ref), described),
    ]
    if levels := dict.fromkeys(state.thinking_levels, ""):
        options.append(_select("thought_level", tr("Thinking level"), state.thinking, levels))
    return options


def set_option(app: App, option_id: str, value: str) -> None:
    if option_id == "mode":
        app.session.set_permission_mode(named_choice(MODES, value))
    elif option_id == "model":
        switch_unasked(app, model=value)
    elif option_id == "thought_level" and (levels := app.session.state().thinking_levels):
        switch_unasked(app, thinking=named_choice(levels, value))
    else:
        raise UsageError(
            phrase("There is no option '{id}' here. Use one that the session lists.", id=option_id)
        )


def _select(
    category: str, name: str, current: str, choices: Mapping[Any, str]
) -> schema.SessionConfigOptionSelect:
    options = [
        schema.SessionConfigSelectOption(
            value=value, name=value, description=translate(about) or None
        )
        for value, about in choices.items()
    ]
    return schema.SessionConfigOptionSelect(
        id=category, category=category, name=name, current_value=current, options=options
    )
