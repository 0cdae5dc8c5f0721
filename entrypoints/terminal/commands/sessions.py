"""Commands that start, resume, fork and copy sessions."""

import asyncio

from ama.application.ports.session_archive import SessionSummary
from ama.common.commands import sessions
from ama.common.commands.tree import brief
from ama.common.exit_codes import exit_code
from ama.common.language import tr
from ama.domain.conversation.messages import UserMessage, text_of
from ama.domain.errors import UsageError
from ama.domain.images.limits import require_image_input
from ama.domain.models.failure import CallFailed
from ama.domain.phrase import phrase
from ama.domain.report.bill import Spend
from ama.domain.resources.prompts import as_typed
from ama.domain.text import printable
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
        printer.notice(phrase("This folder has no other saved session."))
        return None
    saved.sort(key=lambda each: each.is_one_shot)
    priced = [each.path for each in saved[:_MAX_PRICED]]
    spent = await asyncio.to_thread(services.sum_sessions(), priced, cwd)
    options = [_option(each, spent.get(each.path), services.clock.now()) for each in saved]
    answer = await printer.ui.choose(Question(phrase("Resume"), options, searchable=True))
    return None if answer is None else saved[answer.position].path


def _option(session: SessionSummary, spend: Spend | None, now: float) -> Option:
    age = duration(max(0, now - session.modified_at / 1000)).split()[0]
    facts = [tr("{age} ago", age=age), *([_cost(spend)] if spend else []), session.id[:8]]
    label = session.name or session.first_prompt
    return Option(f"[-p] {label}" if session.is_one_shot else label, " · ".join(facts))


def _cost(spend: Spend) -> str:
    if spend.is_all_on_subscription:
        return tr("subscription")
    usd = None if spend.unpriced_requests else spend.priced_usd
    return dollars(usd, estimated=spend.estimated_requests > 0)


async def compact(app: TerminalApp, instructions: str) -> None:
    try:
        await sessions.compact(app, instructions)
    except CallFailed as failure:
        app.exit_code = exit_code(failure)  # Its event has been shown already.


async def paste(app: TerminalApp, _: str) -> None:
    require_image_input(app.session.model)
    path = await asyncio.to_thread(app.services.clipboard().save_image)
    if path is None:
        raise UsageError(
            phrase("The clipboard holds no image. Paste text with your terminal's own key.")
        )
    app.ui.offer(f"@{path} ")


async def copy(app: TerminalApp, _: str) -> None:
    if not (reply := app.session.last_reply_text):
        raise UsageError(phrase("There is no reply to copy yet."))
    await asyncio.to_thread(app.services.clipboard().copy_text, printable(reply))
    app.printer.notice(phrase("Copied the last reply."))


async def fork(app: TerminalApp, _: str) -> None:
    prompts = {
        entry.parent_id: as_typed(text_of(entry.item.content))
        for entry in reversed(app.session.state().history.branch())
        if isinstance(entry.item, UserMessage) and entry.parent_id
    }
    points = [None, *prompts]
    position = 0
    if prompts and app.ui.is_attended:
        options = [
            Option(phrase("here")),
            *(Option(phrase("before: {prompt}", prompt=brief(p))) for p in prompts.values()),
        ]
        answer = await app.ui.choose(Question(phrase("Fork"), options, searchable=True))
        if answer is None:
            return
        position = answer.position
    point = points[position]
    await app.runtime.fork(point)
    if point:
        app.ui.offer(prompts[point])
