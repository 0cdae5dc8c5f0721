"""Running the user's hooks for one event."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from ama.application.agent.bus import EventBus
from ama.application.agent.extras import Extras
from ama.application.events import HookExecuted
from ama.application.ports.clock import Clock, now_ms
from ama.application.ports.extras import HookRunner
from ama.domain.extras.hooks import Hook, HookAnswer, HookEvent, answer_of, merged
from ama.domain.permissions.action import Action
from ama.domain.permissions.policy import Policy
from ama.domain.secrets import Secrets

_NO_ANSWER = HookAnswer()


@dataclass(eq=False, repr=False)
class Hooks:
    extras: Extras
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
        name = self.renamed.get(event, event)
        subject = str(fields.get("toolName") or fields.get("trigger") or fields.get("source") or "")
        hooks = [h for h in self.extras.hooks if h.event == name and self._fits(h, subject, action)]
        if not hooks:
            return _NO_ANSWER
        place = {"hookEventName": name, "sessionId": self.session_id, "cwd": self.policy.cwd}
        return merged(await asyncio.gather(*(self._ask(h, {**place, **fields}) for h in hooks)))

    def _fits(self, hook: Hook, subject: str, action: Action | None) -> bool:
        matcher = hook.matcher
        if not matcher or not subject:
            return True
        if matcher.startswith("/"):
            return re.search(matcher[1:-1], subject) is not None
        if "(" in matcher:
            return action is not None and self.policy.matches(matcher, action)
        return any(
            fnmatchcase(subject.lower(), each.strip()) for each in matcher.lower().split("|")
        )

    async def _ask(self, hook: Hook, payload: Mapping[str, Any]) -> HookAnswer:
        started_ms = now_ms(self.clock)
        ended = await self.run(hook, payload)
        mask = self.secrets.mask
        took_ms = now_ms(self.clock) - started_ms
        self.bus.emit(HookExecuted(hook.event, mask(hook.command), ended.code, took_ms))
        try:
            return answer_of(
                hook, ended._replace(stdout=mask(ended.stdout), stderr=mask(ended.stderr))
            )
        except ValueError as cause:
            problem = mask(
                f"The {hook.event} hook `{hook.command}` of {hook.source} failed: {cause}"
            )
            self.bus.warn(problem)
            # A guard that is broken must not let calls through.
            return HookAnswer("deny", problem) if hook.event == "PreToolUse" else _NO_ANSWER
