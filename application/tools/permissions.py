"""Whether a tool call may run: the rules first, then a hook's word, then a person."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

from ama.application.events import (
    CallReference,
    PermissionModeChanged,
    PermissionRequest,
    PermissionResolved,
)
from ama.application.ports.resources import Approval, Approver, Grants
from ama.application.ports.system import Clock, within
from ama.application.ports.tools import PlannedCall, Sandbox
from ama.application.session.event_bus import EventBus
from ama.application.tools.hooks import Hooks
from ama.domain.conversation.messages import ToolCall
from ama.domain.errors import ToolError
from ama.domain.notice import Notice
from ama.domain.permissions.action import Action, Preview, Verdict
from ama.domain.permissions.policy import Policy
from ama.domain.resources.hooks import HookAnswer
from ama.domain.settings import PermissionMode


class Permissions:
    """Decides on the calls of a session and its sub-tasks, asking one question at a time."""

    def __init__(
        self,
        policy: Policy,
        grants: Grants,
        cwd: str,
        clock: Clock,
        bus: EventBus,
        hooks: Hooks,
        sandbox: Callable[[], Sandbox],
    ) -> None:
        self.policy = replace(
            policy.allowing(grants.rules(cwd)),
            sandbox_protects=lambda path: sandbox().protects(path),
        )
        self.lacks_sandbox = False
        """Whether `auto` was chosen, and `auto-edit` stands in for it."""
        self._sandbox = sandbox
        self.approver: Approver | None = None
        self.timeout_ms = 0
        self._grants = grants
        self._cwd = cwd
        self._clock = clock
        self._bus = bus
        self._hooks = hooks
        self._asking = asyncio.Lock()
        self.request_numbers: Iterator[int] = count(1)
        self._always_readable = policy.paths.readable
        self.open_skill_folders()

    @property
    def is_asking(self) -> bool:
        return self._asking.locked()

    def open_skill_folders(self) -> None:
        """Let the files of the skills that are loaded now be read without asking."""
        folders = (skill.folder for skill in self._hooks.resources.skills)
        paths = replace(self.policy.paths, readable=(*self._always_readable, *folders))
        self.policy = replace(self.policy, paths=paths)

    def set_mode(self, mode: PermissionMode) -> None:
        self.policy = replace(self.policy, mode=mode)
        self.check_sandbox()
        self._bus.emit(PermissionModeChanged(self.policy.mode))

    def check_sandbox(self) -> None:
        """Fall back from `auto` to `auto-edit`, and say why, unless the sandbox is proved."""
        fault = self._sandbox().fault() if self.policy.mode == "auto" else None
        self.lacks_sandbox = fault is not None
        if fault:
            self.policy = replace(self.policy, mode="auto-edit")
            self._bus.notify(Notice("auto_unavailable", {"reason": fault}))

    def judge(self, action: Action) -> Verdict:
        return self.policy.judge(action)

    async def decide(
        self, call: ToolCall, planned: PlannedCall, hook: HookAnswer, task: str | None
    ) -> Verdict:
        """The final verdict, which stays `ask` if nobody can be asked.

        Raises ToolError, rather than asking, if the call is bound to fail.
        """
        verdict = _with_hook(await self._judge_planned(planned), hook)
        if verdict.decision == "ask":
            async with self._asking:
                # The answer to an earlier question may cover this one.
                verdict = _with_hook(await self._judge_planned(planned), hook)
                if verdict.decision == "ask":
                    verdict = await self._ask(call, planned, verdict, hook, task)
        return verdict

    async def _judge_planned(self, planned: PlannedCall) -> Verdict:
        """The policy's verdict, where a command that only looks counts as a read."""
        verdict = self.judge(planned.action)
        if not planned.check_looking:
            return verdict
        if verdict.decision == "allow" and (denials := self.policy.read_denials()):
            # `grep -r` or `git diff` can print a denied file without naming it.
            found = await planned.check_looking(denials.judge)
            if found and found.cause == "prints_guarded":
                return Verdict("deny", "prints_denied", found.subject)
        if verdict.cause not in ("executes", "plan_mode") or self.policy.mode == "allowlist":
            return verdict
        found = await planned.check_looking(self.judge)
        if found and found.decision == "allow":
            return self.judge(replace(planned.action, only_looks=True))
        return found if found and verdict.decision == "ask" else verdict

    def _preview(self, planned: PlannedCall) -> Preview | None:
        try:
            return planned.preview() if planned.preview else None
        except ToolError as error:
            # The cause tells of the file, so the model gets it unasked only if it may read that.
            if self.judge(Action("read", "read", planned.action.path)).decision == "allow":
                raise
            warning = self._bus.word(Notice("call_will_fail", {"error": error.message}))
            return Preview("text", (warning,), "warn")

    async def _ask(
        self,
        call: ToolCall,
        planned: PlannedCall,
        verdict: Verdict,
        hook: HookAnswer,
        task: str | None,
    ) -> Verdict:
        if self.approver is None or self.policy.mode == "allowlist":
            return verdict
        from ama.domain.permissions.wider_rules import everyday_rules, wider_rules

        by_hook, preview = hook.decision == "ask", self._preview(planned)
        wider = wider_rules(self.policy, planned.action, verdict)
        request = PermissionRequest(
            request_id=f"approval-{next(self.request_numbers)}",
            tool_name=call.name,
            input=call.arguments,
            reason="dangerous" if verdict.dangerous else "hook" if by_hook else "mode",
            hook_reason=hook.reason if by_hook else None,
            timeout_ms=self.timeout_ms,
            preview=preview,
            context=CallReference(call.id, task),
            rules=() if verdict.dangerous else self.policy.rules_for(planned.action),
            verdict=verdict,
            wider_rules=wider,
            everyday_rules=everyday_rules(wider),
        )
        fields = {"toolName": call.name, "toolInput": call.arguments}
        answered = _with_hook(
            verdict, await self._hooks("PermissionRequest", fields, planned.action)
        )
        if answered.decision != "ask":
            return answered
        message = f"{call.name} is waiting for approval"
        await self._hooks(
            "Notification", {"message": message, "notificationType": "permission_prompt"}
        )
        self._bus.emit(request)
        approval = Approval("deny")
        try:
            answer = self.approver(request)
            timeout_s = self.timeout_ms / 1000
            given = await (within(self._clock, timeout_s, answer) if timeout_s else answer)
            approval = given if isinstance(given, Approval) else Approval(given)
        except TimeoutError:
            return Verdict("deny", "timed_out")
        finally:
            self._bus.emit(PermissionResolved(request.request_id, approval.decision))
        return self._apply(approval, request)

    def _apply(self, approval: Approval, request: PermissionRequest) -> Verdict:
        if approval.decision not in ("allow", "allow_session", "allow_always"):
            instead = approval.instead.strip()
            return Verdict("deny", "redirected" if instead else "declined", instead)
        if approval.decision != "allow" and request.rules:
            rules = approval.rules or request.rules
            self.policy = self.policy.allowing(rules)
            if approval.decision == "allow_always":
                self._grants.add(self._cwd, rules)
        return Verdict("allow")


def _with_hook(verdict: Verdict, hook: HookAnswer) -> Verdict:
    """A hook may tighten anything, but waives only an ordinary question."""
    if verdict.decision == "deny" or hook.decision is None:
        return verdict
    if verdict.dangerous and hook.decision != "deny":
        return verdict
    return Verdict(hook.decision, "hook", hook.reason or "")
