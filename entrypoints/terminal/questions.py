"""The questions that only the terminal asks: about trust, warming and newer prices."""

from typing import TYPE_CHECKING

from ama.application.saved_choices import AutoWarmingOffer
from ama.domain.phrase import phrase
from ama.terminal.ui import Option, Question
from ama.terminal.view.printer import Printer, safe

if TYPE_CHECKING:
    from ama.application.session.trust import ProjectTrust
    from ama.terminal.app import TerminalApp


async def confirm(printer: Printer, title: str, about: str, yes: str = "") -> bool | None:
    """None if it is dismissed. Enter alone says no."""
    options = (Option(yes or phrase("Yes"), key="y"), Option(phrase("No"), key="n"))
    body = printer.wrapped(safe(about), "  ")
    answer = await printer.ui.choose(Question(title, options, body, default=1, uninvited=True))
    return None if answer is None else answer.position == 0


async def ask_trust(printer: Printer, trust: "ProjectTrust") -> None:
    about = phrase(
        "{cwd} has hooks, skills or prompts of its own, in .ama/, .agents/ or "
        ".claude/. Hooks run commands as you, without asking. The answer is saved in "
        "trust.json.",
        cwd=trust.cwd,
    )
    if trust.has_mcp_file():
        about = phrase(
            "{cwd} names MCP servers in .mcp.json. They run as you, as do any hooks in "
            ".ama/, which load with the project's skills and prompts. The answer is saved "
            "in trust.json.",
            cwd=trust.cwd,
        )
    trusted = await confirm(printer, phrase("Trust this project?"), about, phrase("Yes, load them"))
    if trusted is not None:
        trust.answer(trusted)


async def offer_auto_warming(printer: Printer, offer: AutoWarmingOffer) -> None:
    about = phrase(
        "The cache expired while you were away. ama can keep it alive through a pause "
        "of up to 30 minutes. That spends money in your absence: at most half of what "
        "a miss would cost."
    )
    agreed = await confirm(printer, phrase("Keep the cache warm through pauses?"), about)
    mode = offer.answer(agreed=bool(agreed))
    printer.notice(
        phrase(
            'Saved "{mode}" as cache.warming. /cache warm changes it until you leave.', mode=mode
        )
    )


async def offer_refresh(app: "TerminalApp") -> None:
    """For a model that is newer than ama's data."""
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
