"""The offer to run `ama models refresh` for a model that is newer than ama's data."""

from typing import TYPE_CHECKING

from ama.domain.phrase import phrase
from ama.terminal.questions import confirm

if TYPE_CHECKING:
    from ama.terminal.app import TerminalApp


async def offer_refresh(app: "TerminalApp") -> None:
    model = app.session.model.ref
    about = phrase(
        "That fetches limits and prices from models.dev, which may list {model} by now.",
        model=model,
    )
    if not await confirm(app.printer, phrase("Run `ama models refresh` now?"), about):
        return
    await app.wait_for(phrase("Refreshing"), app.services.refresh_metadata())
    if app.session.model.ref != model:  # A queued prompt has moved on meanwhile.
        return
    app.session.set_model(model)
    if app.session.model.has_only_sibling_data:
        app.printer.notice(
            phrase("models.dev does not list {model} yet, so its cost stays unknown.", model=model)
        )
    else:
        app.printer.notice(phrase("{model} now has its own limits and prices.", model=model))
