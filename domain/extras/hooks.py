"""A command hook, and what its exit means."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ama.domain.conversation.arguments import storable

HookEvent = Literal[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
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
    "ask": "ask",
    "deny": "deny",
    "block": "deny",
}
_STRICTEST_FIRST: tuple[HookDecision, ...] = ("deny", "ask", "allow")
_TAKES_PLAIN_CONTEXT = ("SessionStart", "UserPromptSubmit")
_FIELD_TYPES = {
    "decision": str,
    "reason": str,
    "updatedInput": dict,
    "updatedPrompt": str,
    "additionalContext": str,
}


class Hook(NamedTuple):
    event: HookEvent
    matcher: str | None
    command: str
    timeout_ms: int
    source: str


class HookExit(NamedTuple):
    code: int | None
    """None if it ran out of time."""
    stdout: str
    stderr: str


class HookAnswer(NamedTuple):
    decision: HookDecision | None = None
    reason: str | None = None
    updated_input: Mapping[str, Any] | None = None
    updated_prompt: str | None = None
    additional_context: str | None = None


def answer_of(hook: Hook, ended: HookExit) -> HookAnswer:
    """Raises ValueError, with the cause, for a hook that is broken."""
    complaint, output = ended.stderr.strip(), ended.stdout.strip()
    if ended.code == _BLOCKING_EXIT:
        return HookAnswer("deny", complaint or f"The hook `{hook.command}` blocked it.")
    if ended.code is None:
        raise ValueError(f"it did not finish within {hook.timeout_ms} ms")
    if ended.code:
        raise ValueError(
            f"it exited with {ended.code}" + (f": {complaint[-500:]}" if complaint else "")
        )
    if not output.startswith("{"):
        return HookAnswer(additional_context=output if hook.event in _TAKES_PLAIN_CONTEXT else None)
    try:
        said = storable(json.loads(output))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its output is not JSON ({error})") from None
    for name, kind in _FIELD_TYPES.items():
        if not isinstance(said.get(name), kind | None):
            raise ValueError(f"its `{name}` has the wrong type")
    decision, *rest = map(said.get, _FIELD_TYPES)
    if decision is not None and decision not in _DECISIONS:
        raise ValueError(f"its `decision` is none of {', '.join(_DECISIONS)}")
    return HookAnswer(_DECISIONS.get(decision), *rest)


def merged(answers: Sequence[HookAnswer]) -> HookAnswer:
    """The strictest decision, the last rewrite, and all the context."""
    given = [answer.decision for answer in answers]
    decision = next((each for each in _STRICTEST_FIRST if each in given), None)
    newest_first = answers[::-1]
    return HookAnswer(
        decision,
        "\n".join(a.reason for a in answers if a.reason and a.decision == decision) or None,
        next((a.updated_input for a in newest_first if a.updated_input is not None), None),
        next((a.updated_prompt for a in newest_first if a.updated_prompt), None),
        "\n\n".join(a.additional_context for a in answers if a.additional_context) or None,
    )
