"""A host may start ama before its user has a key, and offer the models itself."""

from collections.abc import Awaitable, Callable

from ama.application.agent.session import NO_MODEL as NO_MODEL
from ama.application.agent.session import Session
from ama.domain.errors import ModelError
from ama.domain.models.model import Model


async def default_or_none(default_model: Callable[[], Awaitable[Model]]) -> Model:
    try:
        return await default_model()
    except ModelError as error:
        if error.code != "no_model":
            raise
        return NO_MODEL


def require_model(session: Session) -> None:
    if session.model is NO_MODEL:
        raise ModelError(
            "No model is chosen, as no provider had a key at the start. Store one with "
            "`ama auth set PROVIDER` or `ama auth login chatgpt`, then send set_model.",
            code="no_model",
        )
