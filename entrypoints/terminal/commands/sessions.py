"""Commands that start, resume, name, copy and export sessions."""

import asyncio
import re

from ama.application.ports.session_archive import SessionSummary
from ama.common.exit_codes import exit_code
from ama.domain.errors import UsageError
from ama.domain.images.limits import require_image_input
from ama.domain.models.failure import CallFailed
from ama.domain.report.bill import Spend
from ama.domain.text import one_line, printable
from ama.domain.units import dollars, duration
from ama.terminal.app import TerminalApp
from ama.terminal.services import Services
from ama.terminal.ui import Option, Question
from ama.terminal.view.printer import Printer

_MAX_PRICED = 30
"""The cost of a session takes a pass over its file, so only the latest ones show it."""


async def new(app: TerminalApp, _: str) -> None:
    await app.runtime.new()


async def resume(app: TerminalApp, typed: str) -> None:
    if chosen := typed or await pick_session(app.printer, app.services, app.cwd, app.session.id):
        await app.runtime.resume(chosen)


async def pick_session(
    printer: Printer, services: Services, cwd: str, besides: str = ""
) -> str | None:
    """The path of one of this folder's sessions. Those of `-p` are listed last."""
    listed = await asyncio.to_thread(services.list_sessions(), cwd)
    saved = [each for each in listed if each.id != besides]
    if not saved:
        printer.notice("This folder has no other saved session.")
        return None
    saved.sort(key=lambda each: each.is_one_shot)
    priced = [each.path for each in saved[:_MAX_PRICED]]
    spent = await asyncio.to_thread(services.sum_sessions(), priced, cwd)
    options = [_option(each, spent.get(each.path), services.clock.now()) for each in saved]
    answer = await printer.ui.choose(Question("Resume", options, searchable=True))
    return None if answer is None else saved[answer.position].path


def _option(session: SessionSummary, spend: Spend | None, now: float) -> Option:
    age = duration(max(0, now - session.modified_at / 1000)).split()[0]
    facts = [f"{age} ago", *([_cost(spend)] if spend else []), session.id[:8]]
    label = session.name or session.first_prompt
    return Option(f"[-p] {label}" if session.is_one_shot else label, " · ".join(facts))


def _cost(spend: Spend) -> str:
    if spend.requests and spend.subscription_requests == spend.requests:
        return "subscription"
    usd = None if spend.unpriced_requests else spend.priced_usd
    return dollars(usd, estimated=spend.estimated_requests > 0)


async def name(app: TerminalApp, typed: str) -> None:
    if typed:
        app.session.rename(one_line(typed))
    called = app.session.state().name
    app.printer.notice(
        f"This session is called {called}." if called else "Give a name: /name NAME."
    )


async def compact(app: TerminalApp, instructions: str) -> None:
    try:
        done = await app.wait_for("Compacting", app.session.compact(instructions or None))
    except CallFailed as failure:
        app.exit_code = exit_code(failure)  # Its event has been shown already.
    else:
        app.scrollback.markdown(done.summary)


async def paste(app: TerminalApp, _: str) -> None:
    require_image_input(app.session.model)
    path = await asyncio.to_thread(app.services.clipboard().save_image)
    if path is None:
        raise UsageError("The clipboard holds no image. Paste text with your terminal's own key.")
    app.ui.offer(f"@{path} ")


async def copy(app: TerminalApp, _: str) -> None:
    if not (reply := app.session.last_reply_text):
        raise UsageError("There is no reply to copy yet.")
    await asyncio.to_thread(app.services.clipboard().copy_text, printable(reply))
    app.printer.notice("Copied the last reply.")


async def export(app: TerminalApp, typed: str) -> None:
    short_id = re.sub(r"\W", "_", app.session.id[:8])
    name = typed.strip("'\"") or f"ama-{short_id}.md"
    text = app.session.export()
    try:
        with open(app.path_of(name), "x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{name} exists already. Name another file: /export FILE.") from None
    except OSError as error:
        raise UsageError(f"{name} cannot be written: {error.strerror}. Name another.") from error
    app.printer.notice(f"Saved this session as {name}.")
