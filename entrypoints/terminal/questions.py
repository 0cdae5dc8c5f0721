"""What ama asks the user on its own account."""

import json
from typing import TYPE_CHECKING

from ama.application.agent.session import Session
from ama.application.events import Decision, PermissionRequest
from ama.application.ports.config_editor import ConfigEdit, ConfigEditor
from ama.domain.cache.miss import worth_announcing
from ama.domain.permissions.action import Preview
from ama.terminal.face import Option, Question
from ama.terminal.view.page import Page, exact, safe
from ama.terminal.view.tools import preview_rows, subject_of

if TYPE_CHECKING:
    from ama.application.trust_project import ProjectTrust

_LONGEST_WARMED_PAUSE_MS = 3_600_000


async def confirm(page: Page, title: str, about: str, yes: str, no: str) -> bool | None:
    """None if it is dismissed. Enter alone says no."""
    options = (Option(yes, key="y"), Option(no, key="n"))
    body = page.wrapped(safe(about), "  ")
    answer = await page.face.choose(Question(title, options, body, default=1, uninvited=True))
    return None if answer is None else answer.position == 0


async def approve(page: Page, cwd: str, request: PermissionRequest) -> Decision | None:
    """None if the question is dismissed."""
    is_dangerous = request.reason == "dangerous"
    choices: dict[Decision, Option] = {"allow": Option("Yes", key="y")}
    # A rule would change nothing where the question is asked in spite of the rules.
    if request.rules and request.reason == "mode":
        rules = exact(", ".join(request.rules)).plain
        choices["allow_session"] = Option("Yes, for this session", rules)
        choices["allow_always"] = Option("Yes, always in this project", rules)
    choices["deny"] = Option("No", key="n")

    arguments = json.dumps(dict(request.input), indent=2, ensure_ascii=False)
    preview = request.preview or Preview("text", tuple(arguments.split("\n")))
    body = preview_rows(page, preview)
    if why := "This can do lasting damage." if is_dangerous else request.hook_reason:
        body += page.wrapped(safe(why, "red" if is_dangerous else "yellow"), "  ")
    subject = subject_of(request.input, cwd) if preview.kind == "diff" else ""
    title = exact(f"Allow {request.tool_name} {subject}".strip() + "?").plain
    default = len(choices) - 1 if is_dangerous else 0
    question = Question(title, list(choices.values()), body, default, uninvited=True)
    answer = await page.face.choose(question)
    return None if answer is None else list(choices)[answer.position]


async def ask_trust(page: Page, trust: "ProjectTrust") -> None:
    about = (
        f"{trust.cwd} has hooks, skills or prompts of its own in .ama/. "
        "Hooks run commands as you, without asking. The answer is saved in trust.json."
    )
    trusted = await confirm(page, "Trust this project?", about, "Yes, load them", "No")
    if trusted is not None:
        trust.answer(trusted)


def lost_cache_in_pause(session: Session) -> bool:
    """Whether the latest request had a costly miss of the kind that `auto` warming avoids."""
    last = session.cache.ledger.last
    if last is None or (miss := last.record.miss) is None or session.model.subscription:
        return False
    in_pause = miss.reason == "idle" and last.record.after_pause
    avoidable = last.ttl_s is not None and miss.idle_ms < _LONGEST_WARMED_PAUSE_MS
    return in_pause and avoidable and worth_announcing(miss)


async def offer_auto_warming(page: Page, session: Session, config: ConfigEditor) -> None:
    """Either answer is saved as `cache.warming`, and nobody who has set that is asked."""
    if session.cache.warmer.mode != "streaming" or "warming" in config.read().get("cache", {}):
        return
    about = (
        "The cache expired while you were away. ama can keep it alive through a pause of up to "
        "30 minutes. That spends money in your absence: at most half of what a miss would cost."
    )
    agreed = await confirm(page, "Keep the cache warm through pauses?", about, "Yes", "No")
    mode = "auto" if agreed else "streaming"
    config.update(lambda _: [ConfigEdit("set", ("cache", "warming"), mode)])
    if agreed:
        session.cache.warmer.set_mode("auto")
    page.notice(f'Saved "{mode}" as cache.warming. /cache warm changes it for one session.')
