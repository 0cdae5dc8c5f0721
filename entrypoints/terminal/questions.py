"""The questions that ama asks about plans, trust, warming and a choice from a list."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from ama.application.cache.auto_warming_offer import AutoWarmingOffer
from ama.domain.errors import UsageError
from ama.domain.settings import PermissionMode
from ama.terminal.ui import Option, Question, TerminalUI
from ama.terminal.view.printer import Printer, safe

T = TypeVar("T", bound=str)

if TYPE_CHECKING:
    from ama.application.session.resources import ProjectTrust


async def one_of(
    ui: TerminalUI, title: str, choices: Mapping[T, str], typed: str, current: T
) -> T | None:
    """The choice that was typed, or else the one picked from a list."""
    names = list(choices)
    if typed:
        if chosen := next((name for name in names if name == typed), None):
            return chosen
        raise UsageError(f"'{typed}' is not a choice here. Use {', '.join(names)}.")
    options = [Option(name, about) for name, about in choices.items()]
    default = names.index(current) if current in names else 0
    answer = await ui.choose(Question(title, options, default=default))
    return None if answer is None else names[answer.position]


async def confirm(printer: Printer, title: str, about: str, yes: str, no: str) -> bool | None:
    """None if it is dismissed. Enter alone says no."""
    options = (Option(yes, key="y"), Option(no, key="n"))
    body = printer.wrapped(safe(about), "  ")
    answer = await printer.ui.choose(Question(title, options, body, default=1, uninvited=True))
    return None if answer is None else answer.position == 0


async def ask_about_plan(ui: TerminalUI, *, uninvited: bool = False) -> PermissionMode | None:
    """The mode in which to carry out the plan. None, which Enter alone chooses, plans on."""
    choices: dict[PermissionMode | None, Option] = {
        "auto": Option("Yes, in auto", "edits and sandboxed commands run unasked"),
        "auto-edit": Option("Yes, in auto-edit", "writes freely, asks to run"),
        "default": Option("Yes, in default", "asks to write or run"),
        None: Option("No, keep planning", "say what to change; /approve asks again"),
    }
    options = list(choices.values())
    title, last = "Carry out this plan?", len(options) - 1
    # Typing "2 should come first" must not approve it.
    question = Question(title, options, default=last, uninvited=uninvited, numbered=False)
    answer = await ui.choose(question)
    return None if answer is None else list(choices)[answer.position]


async def ask_trust(printer: Printer, trust: "ProjectTrust") -> None:
    about = (
        f"{trust.cwd} has hooks, skills or prompts of its own in .ama/. "
        "Hooks run commands as you, without asking. The answer is saved in trust.json."
    )
    if trust.has_mcp_file():
        about = (
            f"{trust.cwd} names MCP servers in .mcp.json. They run as you, as do any hooks in "
            ".ama/, which load with its skills and prompts. The answer is saved in trust.json."
        )
    trusted = await confirm(printer, "Trust this project?", about, "Yes, load them", "No")
    if trusted is not None:
        trust.answer(trusted)


async def offer_auto_warming(printer: Printer, offer: AutoWarmingOffer) -> None:
    about = (
        "The cache expired while you were away. ama can keep it alive through a pause of up to "
        "30 minutes. That spends money in your absence: at most half of what a miss would cost."
    )
    agreed = await confirm(printer, "Keep the cache warm through pauses?", about, "Yes", "No")
    mode = offer.answer(agreed=bool(agreed))
    printer.notice(f'Saved "{mode}" as cache.warming. /cache warm changes it until you leave.')
