"""Running the user's hooks for one event."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import field, replace
from typing import Any

from ama.application.events import HookExecuted
from ama.application.ports.resources import HookRunner
from ama.application.ports.system import Clock, now_ms
from ama.application.session.event_bus import EventBus
from ama.application.session.resources import Resources
from ama.domain.permissions.action import Action
from ama.domain.permissions.policy import Policy
from ama.domain.permissions.rule import require_effective
from ama.domain.resources.hooks import (
    Hook,
    HookAnswer,
    HookEvent,
    answer_of,
    guard_rules,
    merged,
    with_claude_names,
)
from ama.domain.secrets import Secrets
from ama.domain.tool_spellings import names_for_hooks
from ama.domain.value import component

_NO_ANSWER = HookAnswer()
_SUBJECT_FIELDS = ("toolName", "trigger", "source", "notificationType")


@component
class Hooks:
    """Runs the hooks that match an event, and merges their answers."""

    resources: Resources
    run: HookRunner
    policy: Policy
    session_id: str
    clock: Clock
    secrets: Secrets
    bus: EventBus
    renamed: Mapping[HookEvent, HookEvent | None] = field(default_factory=dict)
    """What an event is called in a sub-task; None where it does not occur."""

    async def __call__(
        self, event: HookEvent, fields: Mapping[str, Any], action: Action | None = None
    ) -> HookAnswer:
        """`fields` are spelled as a hook reads them. A hook that fails is reported, not raised."""
        answers = [await self._run_event(self.renamed.get(event, event), fields, action)]
        # Claude Code has these two cases as events of their own.
        if event == "PostToolUse" and fields["isError"]:
            failure = {**fields, "error": fields["toolResult"]}
            answers.append(await self._run_event("PostToolUseFailure", failure, action))
        elif event == "PostCompact":
            answers.append(await self._run_event("SessionStart", {"source": "compact"}, None))
        return merged(event, answers) if answers[1:] else answers[0]

    async def _run_event(
        self, name: HookEvent | None, fields: Mapping[str, Any], action: Action | None
    ) -> HookAnswer:
        subject = next((str(fields[key]) for key in _SUBJECT_FIELDS if key in fields), "")
        hooks = [
            h for h in self.resources.hooks if h.event == name and self._fits(h, subject, action)
        ]
        if not hooks or name is None:
            return _NO_ANSWER
        place = {"hookEventName": name, "sessionId": self.session_id, "cwd": self.policy.cwd}
        payload = with_claude_names({**place, **fields}, action.path if action else None)
        return merged(name, await asyncio.gather(*(self._ask(h, payload, action) for h in hooks)))

    def require_effective_guards(self, tools: Collection[str]) -> None:
        """Raises ConfigError for a deny rule or a guard's matcher that could never apply."""
        for rule in (*self.policy.deny, *self.policy.ask, *guard_rules(self.resources.hooks)):
            require_effective(rule, tools)

    def _fits(self, hook: Hook, subject: str, action: Action | None) -> bool:
        if hook.condition and not (action and self.policy.matches(hook.condition, action)):
            return False
        if subject == "compact" and not hook.matcher:
            return False  # A start-up hook runs after a summary only if it asks to.
        if not subject:
            return True
        if action and action.mcp_tool and not hook.rule:
            # The same matchers fire whether the tool is called directly or through `mcp`.
            names = ("mcp", "mcp__" + action.mcp_tool.replace("/", "__", 1))
            return any(map(hook.fits_name, (subject, *names)))
        if hook.rule:
            return action is not None and self.policy.matches(hook.rule, action)
        return any(map(hook.fits_name, names_for_hooks(subject)))

    async def _ask(
        self, hook: Hook, payload: Mapping[str, Any], action: Action | None
    ) -> HookAnswer:
        started_ms = now_ms(self.clock)
        ended = await self.run(hook, payload)
        mask = self.secrets.mask
        hook = replace(hook, command=mask(hook.command))
        took_ms = now_ms(self.clock) - started_ms
        self.bus.emit(HookExecuted(hook.event, hook.command, ended.code, took_ms))
        answer = answer_of(
            hook, replace(ended, stdout=mask(ended.stdout), stderr=mask(ended.stderr))
        )
        for notice in answer.notices:
            self.bus.notify(notice)
        if answer.cause:
            answer = replace(answer, reason=self.bus.word(answer.cause))
        # A matcher fires on any part of a command, but must not allow the other parts.
        rules = filter(None, (hook.rule, hook.condition))
        if answer.decision == "allow" and action:
            is_covered = all(self.policy.covers(rule, action) for rule in rules)
            return answer if is_covered else replace(answer, decision=None)
        return answer
