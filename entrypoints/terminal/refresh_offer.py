"""The offer to run `ama models refresh` for a model that is newer than ama's data."""

from typing import TYPE_CHECKING

from ama.terminal.questions import confirm

if TYPE_CHECKING:
    from ama.terminal.app import TerminalApp


async def offer_refresh(app: "TerminalApp") -> None:
    model = app.session.model.ref
    about = f"That fetches limits and prices from models.dev, which may list {model} by now."
    if not await confirm(app.printer, "Run `ama models refresh` now?", about, "Yes", "No"):
        return
    await app.wait_for("Refreshing", app.services.refresh_metadata())
    if app.session.model.ref != model:  # A queued prompt has moved on meanwhile.
        return
    app.session.set_model(model)
    if app.session.model.has_only_sibling_data:
        app.printer.notice(f"models.dev does not list {model} yet, so its cost stays unknown.")
    else:
        app.printer.notice(f"{model} now has its own limits and prices.")
