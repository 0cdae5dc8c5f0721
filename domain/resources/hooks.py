"""Command hooks: when one runs, what it is told, and what its reply means.

Hooks written for Claude Code work too, so its field names stand beside ama's own.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, Literal, get_args

from ama.domain.conversation.draft import storable
from ama.domain.notice import Notice
from ama.domain.phrase import joined
from ama.domain.tool_spellings import as_claude_call
from ama.domain.value import value

HookEvent = Literal[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "PostRewind",
    "Notification",
]
HookDecision = Literal["allow", "ask", "deny"]

_BLOCKING_EXIT = 2
_DECISIONS: dict[str, HookDecision] = {
    "allow": "allow",
    "approve": "allow",
    "ask": "ask",
    "deny": "deny",
    "block": "deny",
}
_STRICTEST_FIRST: tuple[HookDecision, ...] = ("deny", "ask", "allow")
_ALL = get_args(HookEvent)
GUARDS = ("PreToolUse", "PermissionRequest", "UserPromptSubmit")
_STOPS = ("Stop", "SubagentStop")
_TAKES_PLAIN_CONTEXT = ("SessionStart", "UserPromptSubmit")
_CAN_BLOCK = (*GUARDS, *_STOPS, "SessionStart", "PostToolUse", "PostToolUseFailure", "PreCompact")
_TAKES_CONTEXT = (
    "PreToolUse",
    "UserPromptSubmit",
    "SessionStart",
    "PostToolUse",
    "PostToolUseFailure",
    "PreCompact",
    "PostCompact",
    "PostRewind",
)
# Each field of a reply: its type, and the events that take it.
_REPLY_FIELDS: dict[str, tuple[type, Sequence[str]]] = {
    "decision": (str, _CAN_BLOCK),
    "reason": (str, _ALL),
    "permissionDecision": (str, ("PreToolUse",)),
    "permissionDecisionReason": (str, _ALL),
    "updatedInput": (dict, ("PreToolUse",)),
    "updatedPrompt": (str, ("UserPromptSubmit",)),
    "additionalContext": (str, _TAKES_CONTEXT),
    "continue": (bool, _ALL),
    "stopReason": (str, _ALL),
    "systemMessage": (str, _ALL),
    "suppressOutput": (bool, _ALL),
    "hookEventName": (str, _ALL),
}
_CLAUDE_SUBJECTS = {"threshold": "auto", "overflow": "auto", "new": "clear", "task": "Agent"}
_RULE_START = r"(?!mcp__)[\w*?]+\((?![\w|]*\|[\w|]*\)$)"
_MISPLACED_DECISION = r"""(?i)decision["']\s*:|\A(deny|denied|block|blocked|ask)\Z"""


@value
class Hook:
    """One entry of a hooks file."""

    event: HookEvent
    matcher: str | None
    command: str
    timeout_ms: int
    source: str
    condition: str | None = None
    """A permission rule that the call must also fit."""
    can_decide: bool = True

    @property
    def rule(self) -> str | None:
        """The matcher, if it is a permission rule with a pattern."""
        return self.matcher if is_rule(self.matcher or "") else None

    def fits_name(self, name: str) -> bool:
        """Whether the matcher names this tool or trigger, as a wildcard or regular expression."""
        return any(map(self._fits, (name, _CLAUDE_SUBJECTS.get(name, name))))

    def _fits(self, name: str) -> bool:
        matcher = self.matcher or "*"
        if matcher.startswith("/"):
            return re.search(matcher[1:-1], name, re.IGNORECASE) is not None
        with suppress(re.error):  # `*` is a wildcard, but no regular expression.
            if re.fullmatch(matcher, name, re.IGNORECASE):
                return True
        choices = re.split("[|,]", matcher.lower())
        return any(fnmatchcase(name.lower(), each.strip()) for each in choices)


def is_rule(matcher: str) -> bool:
    """Whether it is like `bash(make*)`, and no regular expression such as `Web(Fetch|Search)`."""
    return re.match(_RULE_START, matcher) is not None


def guard_rules(hooks: Sequence[Hook]) -> list[str]:
    """The PreToolUse matchers that read as permission rules, and so can be checked as rules."""
    matchers = (hook.matcher or "" for hook in hooks if hook.event == "PreToolUse")
    return [each for each in matchers if re.fullmatch(r"\w+", each) or is_rule(each)]


@value
class HookExit:
    """How a hook's process ended."""

    code: int | None
    """None if it ran out of time."""
    stdout: str
    stderr: str


@value
class HookAnswer:
    """What one hook, or all the hooks of an event, asked for."""

    decision: HookDecision | None = None
    reason: str | None = None
    updated_input: Mapping[str, Any] | None = None
    updated_prompt: str | None = None
    additional_context: str | None = None
    ends_run: bool = False
    notices: tuple[Notice, ...] = ()
    """For the user."""
    cause: Notice | None = None
    """Why one hook counts as a denial, where it gave no `reason` itself."""


class _BadReply(Exception):
    def __init__(self, cause: Notice) -> None:
        self.cause = cause


def with_claude_names(payload: Mapping[str, Any], path: str | None) -> dict[str, Any]:
    """The payload, with each field also as Claude Code spells it. `path` is the call's file."""
    added = {re.sub("(?=[A-Z])", "_", name).lower(): each for name, each in payload.items()}
    if "toolName" in payload:
        call = as_claude_call(payload["toolName"], payload["toolInput"], path)
        added["tool_name"], added["tool_input"] = call
    if "tool_result" in added:
        # Hooks take it for an object. A command's two streams are one here.
        text = added.pop("tool_result")
        file = {"filePath": path} if path else {}
        added["tool_response"] = {"success": not payload["isError"], "stdout": text, **file}
    return {**payload, **added}


def answer_of(hook: Hook, ended: HookExit) -> HookAnswer:
    """What a hook's exit means. A guard that is broken denies; other broken hooks are reported."""
    answer = _answer_of(hook, ended)
    if hook.can_decide:
        return answer
    return HookAnswer(additional_context=answer.additional_context, notices=answer.notices)


def _answer_of(hook: Hook, ended: HookExit) -> HookAnswer:
    complaint = ended.stderr.strip()
    if ended.code == _BLOCKING_EXIT:
        if complaint:
            return HookAnswer("deny", complaint)
        return HookAnswer("deny", cause=Notice("hook_blocked", {"command": hook.command}))
    if ended.code is None:
        cause = Notice("hook_timed_out", {"timeoutMs": hook.timeout_ms})
    elif ended.code and complaint:
        cause = Notice("hook_complained", {"exitCode": ended.code, "stderr": complaint[-500:]})
    elif ended.code:
        cause = Notice("hook_exited", {"exitCode": ended.code})
    else:
        try:
            return _read_reply(hook, ended.stdout.strip())
        except _BadReply as error:
            cause = error.cause
    problem = _failure(hook, cause)
    if hook.event == "PreToolUse" or (hook.event in GUARDS and ended.code == 0):
        return HookAnswer("deny", notices=(problem,), cause=problem)
    return HookAnswer(notices=(problem,))


def _failure(hook: Hook, cause: Notice) -> Notice:
    return Notice(
        "hook_failed",
        {"event": hook.event, "command": hook.command, "source": hook.source, "cause": cause},
    )


def _read_reply(hook: Hook, output: str) -> HookAnswer:
    """Raises _BadReply for a reply that cannot be followed."""
    event = hook.event
    if not output.startswith("{"):
        if event != "SessionStart" and re.search(_MISPLACED_DECISION, output):
            raise _BadReply(Notice("hook_mixed_output"))
        return HookAnswer(additional_context=output if event in _TAKES_PLAIN_CONTEXT else None)
    said = _fields(output)
    notices = (
        [Notice("message", {"text": said["systemMessage"]})] if "systemMessage" in said else []
    )
    unused = [
        name for name in said if name not in _REPLY_FIELDS or event not in _REPLY_FIELDS[name][1]
    ]
    if said.get("continue") is False and event not in _CAN_BLOCK:
        unused.append("continue")
    if unused:
        cause = Notice("hook_unusable_fields", {"unused": "`, `".join(unused)})
        if event in GUARDS:
            raise _BadReply(cause)
        notices.append(_failure(hook, cause))
        said = {name: each for name, each in said.items() if name not in unused}
    given = [said[name] for name in ("decision", "permissionDecision") if name in said]
    choices = [word for word in _DECISIONS if word != "ask" or event == "PreToolUse"]
    if not set(choices).issuperset(given):
        raise _BadReply(Notice("hook_unknown_decision", {"choices": choices}))
    decisions = [_DECISIONS[word] for word in given]
    if ends_run := said.get("continue") is False:
        decisions.append("deny")
        if said.get("stopReason"):
            notices.append(Notice("message", {"text": said["stopReason"]}))
    return HookAnswer(
        _strictest(decisions),
        said.get("permissionDecisionReason") or said.get("reason") or said.get("stopReason"),
        said.get("updatedInput"),
        said.get("updatedPrompt"),
        said.get("additionalContext"),
        ends_run,
        tuple(notices),
    )


def _fields(output: str) -> dict[str, Any]:
    """The fields of a JSON reply, with those in `hookSpecificOutput` among them."""
    try:
        outer = storable(json.loads(output))
    except (ValueError, RecursionError) as error:
        raise _BadReply(Notice("hook_not_json", {"error": str(error)})) from None
    inner = outer.pop("hookSpecificOutput", None) or {}
    if not isinstance(inner, dict):
        raise _BadReply(Notice("hook_wrong_type", {"name": "hookSpecificOutput"}))
    if isinstance(verdict := inner.get("decision"), dict):  # The reply to a PermissionRequest.
        behavior, message = verdict.pop("behavior", ""), verdict.pop("message", None)
        goes_on = not verdict.pop("interrupt", False)
        inner |= {**verdict, "decision": behavior, "reason": message, "continue": goes_on}
    said = {name: each for name, each in (*inner.items(), *outer.items()) if each is not None}
    for name, (kind, _) in _REPLY_FIELDS.items():
        if not isinstance(said.get(name), kind | None):
            raise _BadReply(Notice("hook_wrong_type", {"name": name}))
    return said


def _strictest(decisions: Sequence[HookDecision | None]) -> HookDecision | None:
    return next((each for each in _STRICTEST_FIRST if each in decisions), None)


def merged(event: HookEvent, answers: Sequence[HookAnswer]) -> HookAnswer:
    """The strictest decision, the last rewrite, and all the context."""
    ends_run = any(answer.ends_run for answer in answers)
    # To block a Stop event is to send the model back to work.
    decision = None if ends_run and event in _STOPS else _strictest([a.decision for a in answers])
    newest_first = answers[::-1]
    return HookAnswer(
        decision,
        joined((a.reason or "" for a in answers if a.decision == decision), "\n") or None,
        next((a.updated_input for a in newest_first if a.updated_input is not None), None),
        next((a.updated_prompt for a in newest_first if a.updated_prompt), None),
        "\n\n".join(a.additional_context for a in answers if a.additional_context) or None,
        ends_run,
    )
