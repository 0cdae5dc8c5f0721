"""The question that a tool call needs answered, and the rules or words that an answer may carry."""

from collections.abc import Sequence
from typing import Literal

from ama.application.events import PermissionRequest
from ama.application.ports.resources import Approval
from ama.common.calls import previews_of
from ama.common.language import tr
from ama.common.verdicts import why
from ama.domain.errors import UsageError
from ama.domain.permissions.wider_rules import ALL_EDITS, require_narrow
from ama.domain.phrase import phrase
from ama.terminal.ui import Option, Question
from ama.terminal.view.printer import Printer, exact, safe
from ama.terminal.view.tools import preview_rows

_Choice = Literal[
    "allow",
    "allow_session",
    "allow_always",
    "all_edits",
    "everyday",
    "switch",
    "edit",
    "deny",
    "instead",
]


async def approve(printer: Printer, request: PermissionRequest) -> Approval | None:
    """None if the question is dismissed."""
    rules = _suggested_rules(request)
    title, body = _title(request), _body(printer, request)
    uninvited = True
    while True:
        choices = _choices(request, rules)
        default = list(choices).index("deny") if request.reason == "dangerous" else 0
        rows = [*body, "", *_rule_rows(printer, request, rules)] if rules else body
        question = Question(title, list(choices.values()), rows, default, uninvited=uninvited)
        if (answer := await printer.ui.choose(question)) is None:
            return None
        uninvited = False
        match choice := list(choices)[answer.position]:
            case "allow" | "deny":
                return Approval(choice)
            case "allow_session" | "allow_always":
                return Approval(choice, () if rules == request.rules else rules)
            case "all_edits":
                return Approval("allow_session", ALL_EDITS)
            case "everyday":
                return Approval("allow_session", request.everyday_rules)
            case "switch":
                rules = request.wider_rules if rules == request.rules else request.rules
            case "edit":
                rules = await _edited(printer, rules) or rules
            case "instead":
                if said := await _typed(printer, phrase("What should ama do instead?"), "", body):
                    return Approval("deny", instead=said)


def _suggested_rules(request: PermissionRequest) -> tuple[str, ...]:
    rules = request.rules_to_offer
    return request.wider_rules if rules and _has_two_rules(request) else rules


def _has_two_rules(request: PermissionRequest) -> bool:
    """All edits are a choice of their own, since they are only for this session."""
    return request.wider_rules not in ((), ALL_EDITS)


def _title(request: PermissionRequest) -> str:
    # The diff names the file that would change; the arguments may name a link, or anything.
    preview = request.preview
    subject = preview.lines[0].removeprefix("--- ") if preview and preview.kind == "diff" else ""
    return exact(tr("Allow {call}?", call=f"{request.tool_name} {subject}".strip())).plain


def _body(printer: Printer, request: PermissionRequest) -> list[str]:
    """What the call would do, who makes it, and why it needs approval."""
    is_dangerous = request.reason == "dangerous"
    body = [row for each in previews_of(request) for row in preview_rows(printer, each)]
    if task := request.context.task:
        asker = tr('The sub-task "{task}" asks for this.', task=task)
        body += printer.wrapped(exact(asker, "dim"), "  ")
    is_usual = request.verdict.cause in ("writes", "executes", "other_tool")
    style = "red" if is_dangerous else "dim" if is_usual else "yellow"
    body += printer.wrapped(safe(why(request.verdict), style), "  ")
    if is_dangerous and request.hook_reason:
        body += printer.wrapped(safe(request.hook_reason, "yellow"), "  ")
    return body


def _rule_rows(printer: Printer, request: PermissionRequest, rules: Sequence[str]) -> list[str]:
    lines = [tr("Rule: {rules}", rules=", ".join(rules))]
    if request.everyday_rules:
        lines.append(tr("Everyday tasks: {rules}", rules=", ".join(request.everyday_rules)))
    return [row for line in lines for row in printer.wrapped(exact(line, "dim"), "  ")]


def _choices(request: PermissionRequest, rules: tuple[str, ...]) -> dict[_Choice, Option]:
    choices: dict[_Choice, Option] = {"allow": Option(phrase("Yes"), key="y")}
    if rules:
        choices["allow_session"] = Option(phrase("Yes, with the rule for this session"))
        choices["allow_always"] = Option(phrase("Yes, with the rule always in this project"))
    choices["deny"] = Option(phrase("No"), key="n")
    choices["instead"] = Option(phrase("No, do this instead…"))
    # The choices that come and go are last, so that the number for no never becomes a yes.
    if rules and request.wider_rules == ALL_EDITS:
        choices["all_edits"] = Option(phrase("Yes, and all edits in this folder for this session"))
    if rules and request.everyday_rules:
        choices["everyday"] = Option(phrase("Yes, and the everyday tasks for this session"))
    if rules and all(map(str.isprintable, rules)):
        choices["edit"] = Option(phrase("Edit the rule…"))
    if rules and _has_two_rules(request):
        is_exact = rules == request.rules
        choices["switch"] = Option(
            phrase("Widen the rule") if is_exact else phrase("Narrow the rule to this call")
        )
    return choices


async def _edited(printer: Printer, rules: Sequence[str]) -> tuple[str, ...]:
    """Each rule as the user rewrote it; none if they gave up."""
    edited: list[str] = []
    for rule in rules:
        text, note = rule, safe(phrase("* stands for any text."), "dim")
        while text := await _typed(
            printer, phrase("Edit the rule"), text, printer.wrapped(note, "  ")
        ):
            try:
                require_narrow(text)
                break
            except UsageError as error:
                note = safe(error.message, "yellow")
        if not text:
            return ()
        edited.append(text)
    return tuple(edited)


async def _typed(printer: Printer, title: str, text: str, body: Sequence[str]) -> str:
    answer = await printer.ui.choose(Question(title, (), body, text=text))
    return answer.text.strip() if answer else ""
