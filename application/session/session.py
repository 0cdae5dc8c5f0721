"""One session: the verbs that a face may use, and `state()` for what it may read."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ama.application.cache.view import SwitchPrice
from ama.application.events import (
    CompactionResult,
    Listener,
    QueueUpdate,
    SessionChanged,
    SessionStart,
    StartReason,
)
from ama.application.loop.briefing import PLAN_APPROVED
from ama.application.loop.collect_answer import ANSWER_TOOL, CollectAnswer
from ama.application.loop.run_prompt import RunResult
from ama.application.ports.resources import Approver
from ama.application.ports.tools import ArgumentType, JobState, ToolSource
from ama.application.session.inbox import Prompt, Queue, QueueMode
from ama.application.session.parts import SessionParts
from ama.application.session.run_shell import ShellResult
from ama.application.session.scheduler import Scheduler
from ama.application.session.state import SessionPreferences, SessionState, ToolState
from ama.application.session.stats import SessionStats, session_stats
from ama.application.session.undo import SessionDiff, Undone, UndoPlan, session_diff
from ama.application.session.work_slot import WorkSlot
from ama.domain.conversation.compaction import room_tokens
from ama.domain.conversation.entries import SessionInfo
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.errors import HostError, ModelError, UsageError
from ama.domain.models.billing import at_flex
from ama.domain.models.model import (
    Model,
    ModelRef,
    ThinkingLevel,
    cached_level,
    nearest_level,
    thinking_control,
)
from ama.domain.phrase import phrase
from ama.domain.settings import PermissionMode, WarmingMode

if TYPE_CHECKING:
    from ama.domain.mcp.server import McpServerState
    from ama.domain.report.context import ContextUsage

NO_MODEL = Model("", "", "fake", "", subscription=True)
"""Holds the model's place until one is set. It is never called, so no cost limit refuses it."""


class Session:
    """Offers the verbs, and leaves the work to its parts."""

    def __init__(self, parts: SessionParts) -> None:
        self._parts = parts
        self._work = WorkSlot()
        self._scheduler = Scheduler(self._work, parts.run_prompt, parts.inbox, parts.bus)

    @property
    def id(self) -> str:
        return self._parts.transcript.header.id

    @property
    def file(self) -> str | None:
        return self._parts.transcript.log.path

    @property
    def model(self) -> Model:
        return self._parts.choice.model

    @property
    def is_busy(self) -> bool:
        return self._work.is_taken

    @property
    def last_reply_text(self) -> str | None:
        messages = (seen.message for seen in reversed(self._parts.transcript.context.visible))
        replies = (m for m in messages if isinstance(m, AssistantMessage) and not m.failed)
        return next((reply.text for reply in replies if reply.text), None)

    @property
    def cache_key(self) -> str:
        return self._parts.turn.requests.cache_key

    @property
    def tool_sources(self) -> Sequence[ToolSource]:
        """The runtime opens these before the session begins."""
        return self._parts.toolbox.sources

    def state(self) -> SessionState:
        parts = self._parts
        policy, active = parts.permissions.policy, parts.toolbox.active
        return SessionState(
            name=parts.transcript.name,
            cwd=parts.transcript.header.cwd,
            model=None if self.model is NO_MODEL else self.model,
            thinking=parts.choice.thinking,
            wanted_thinking=parts.choice.wanted_thinking,
            thinking_control=thinking_control(parts.turn.call_model.as_served(self.model)),
            preferences=SessionPreferences(
                permission_mode=policy.mode,
                allow_rules=tuple(policy.allow),
                tools_off=frozenset(parts.toolbox.switched_off),
                steering_mode=parts.inbox.modes["steer"],
                follow_up_mode=parts.inbox.modes["followUp"],
                auto_compaction=parts.compactor.enabled,
                auto_retry=parts.turn.retry.enabled,
                warming=parts.cache.view.warming_mode,
            ),
            policy=policy,
            lacks_sandbox=parts.permissions.lacks_sandbox,
            is_compacting=parts.compactor.running,
            is_retrying=parts.turn.is_retrying,
            queued=parts.inbox.waiting,
            quota=parts.turn.quota,
            cache=parts.cache.view.snapshot(self.model),
            tools=[
                ToolState(t.spec, t.access, n in active) for n, t in parts.toolbox.known.items()
            ],
            resources=parts.hooks.resources,
            history=parts.transcript.tree,
            context=parts.transcript.context.visible,
        )

    def spent(self) -> Counter[str]:
        """The tokens and cost so far, sub-tasks included, as counts that can be subtracted."""
        return self._parts.transcript.tally.own + self._parts.transcript.tally.subtasks

    def export(self) -> str:
        """The current branch as Markdown."""
        from ama.domain.report.transcript import markdown

        return markdown(self._parts.transcript.header, self._parts.transcript.tree.branch())

    def subscribe(self, listener: Listener, *, deltas: bool = True) -> Callable[[], None]:
        """Hear this session's events. Returns how to unsubscribe."""
        return self._parts.bus.subscribe(listener, deltas=deltas)

    def announce(self, reason: StartReason) -> None:
        self._parts.bus.emit(
            SessionStart(self.id, self.file, self._parts.transcript.header.cwd, reason)
        )

    def stats(self) -> SessionStats:
        parts = self._parts
        return session_stats(parts.transcript, parts.cache, parts.turn.context_watch)

    def context_usage(self) -> "ContextUsage":
        """What fills the window, and what each part adds to the cost of a turn."""
        from ama.domain.report.context import context_usage

        compactor = self._parts.compactor
        room = room_tokens(self.model, compactor.settings) if compactor.enabled else None
        return context_usage(self._parts.transcript.context, self.model, room)

    async def begin(self) -> None:
        """Call it once, after subscribing."""
        parts = self._parts
        self.announce(parts.start_reason)
        parts.permissions.check_sandbox()
        answer = await parts.hooks("SessionStart", {"source": parts.start_reason})
        if answer.decision == "deny":
            raise HostError(
                phrase("A SessionStart hook stopped ama: {reason}", reason=answer.reason),
                code="hook_failed",
            )
        parts.run_prompt.start_context = answer.additional_context
        await parts.choice.ask_server(load=False)

    async def prompt(self, prompt: Prompt) -> RunResult:
        """Run it, with every steer and follow-up. Cancelling the caller aborts the run."""
        return await self._work.follow(self.start(prompt))

    def expect_answer(self, kind: ArgumentType[Any] | None, retries: int) -> CollectAnswer | None:
        """Have the next prompts end with an answer of this type, or with None, in plain text."""
        self.require_idle()
        tools = self._parts.options.extensions.tools
        if kind:
            tools[ANSWER_TOOL] = answer = CollectAnswer(kind, self._parts.run_prompt, retries)
            return answer
        if isinstance(tools.get(ANSWER_TOOL), CollectAnswer):
            del tools[ANSWER_TOOL]
        return None

    def start(self, prompt: Prompt) -> asyncio.Task[RunResult]:
        """As `prompt`, without waiting. Raises Busy or UsageError at once."""
        self._check(prompt)
        return self._scheduler.start_run([prompt])

    def send(self, prompt: Prompt, queue: Queue) -> asyncio.Task[RunResult] | None:
        """Queue it while busy, returning None; otherwise start a run."""
        if not self.is_busy:
            return self.start(prompt)
        self.enqueue(prompt, queue)
        self._scheduler.run_queued_next()
        return None

    def enqueue(self, prompt: Prompt, queue: Queue) -> None:
        """For the run under way, or else the next one."""
        self._scheduler.require_open()
        self._check(prompt)
        self._parts.inbox.put(queue, prompt)

    async def interrupt(self, prompt: Prompt) -> asyncio.Task[RunResult]:
        """Abort, then start again with the queued steers and this."""
        self._check(prompt)
        await self.abort()
        self.require_idle()
        steers = self._parts.inbox.take("steer", everything=True)
        return self._scheduler.start_run([*steers, replace(prompt, origin="interrupt")])

    async def abort(self) -> None:
        """Returns once idle. What is queued stays queued."""
        await self._work.stop()

    def abort_retry(self) -> bool:
        """Give up a failed call that waits to be retried. False if none does."""
        return self._parts.turn.abort_retry()

    def clear_queue(self) -> QueueUpdate:
        """Returns what was removed."""
        return self._parts.inbox.clear()

    async def idle(self) -> None:
        await self._work.idle()

    async def compact(self, focus: str | None = None) -> CompactionResult:
        self.require_model()
        return await self._scheduler.run_exclusive(
            lambda: self._parts.compactor.compact("manual", focus)
        )

    async def go_to(self, entry_id: str, *, summarize: bool = False) -> str | None:
        return await self._scheduler.run_exclusive(
            lambda: self._parts.branches.go_to(entry_id, summarize=summarize)
        )

    def can_summarize(self, entry_id: str) -> bool:
        """Whether going to that entry would leave replies behind."""
        return bool(self._parts.branches.summarizable(entry_id))

    def diff(self) -> SessionDiff:
        """How the files that this session has edited differ now from what they were before."""
        parts = self._parts
        entries = list(parts.transcript.tree.by_id.values())
        return session_diff(entries, parts.toolbox, parts.undo_turn.files)

    def plan_undo(self) -> UndoPlan:
        """What `undo` would do now. It changes nothing."""
        self.require_idle()
        return self._parts.undo_turn.plan()

    async def undo(self, confirm: str | None = None) -> Undone:
        """Take back the last turn. If its plan needs confirmation, pass that plan's id."""
        return await self._scheduler.run_exclusive(lambda: self._parts.undo_turn(confirm))

    async def run_shell(self, command: str, *, tell_model: bool = True) -> ShellResult:
        """Run the user's own command, unasked, and by default show the model its output."""
        return await self._scheduler.run_exclusive(
            lambda: self._parts.shell(command, self.model, tell_model=tell_model)
        )

    def jobs(self) -> tuple[JobState, ...]:
        """The background jobs, those that have ended included."""
        return self._parts.jobs.states()

    async def stop_job(self, job_id: int) -> JobState:
        return await self._parts.jobs.stop(job_id)

    def move_to_background(self) -> bool:
        """Let the running command go on as a job. False if there is none that can."""
        # The model can read any job, so a command that is kept from it cannot become one.
        return not self._parts.shell.is_running_privately and self._parts.jobs.move_to_background()

    def mcp_servers(self) -> "tuple[McpServerState, ...]":
        return self._parts.mcp.states() if self._parts.mcp else ()

    async def restart_mcp_server(self, name: str, *, login: bool = False) -> "McpServerState":
        """Connect afresh; with `login`, after signing in through the browser."""
        if not (mcp := self._parts.mcp):
            raise UsageError(phrase("No MCP server is configured. Add one with `ama mcp add`."))
        return await self._scheduler.run_exclusive(lambda: mcp.restart(name, login=login))

    def proposed_plan(self) -> str | None:
        """The reply that awaits approval, after a run in plan mode."""
        return None if self.is_busy else self._parts.briefing.plan()

    def approve_plan(self, mode: PermissionMode) -> str:
        """Leave plan mode for this one. Returns the prompt that starts the work."""
        self.require_idle()
        if self.proposed_plan() is None:
            raise UsageError(
                phrase("There is no plan. Send a prompt in plan mode first."), code="no_plan"
            )
        if mode == "plan":
            raise UsageError(
                phrase("A plan cannot be carried out in plan mode. Choose another mode.")
            )
        self.set_permission_mode(mode)
        return PLAN_APPROVED

    def reload(self) -> None:
        """Read hooks, skills and prompt templates again. If that fails, the old ones stay."""
        self.require_idle()
        self._parts.hooks.resources.reload()
        self._parts.permissions.open_skill_folders()

    def rename(self, name: str) -> None:
        self._parts.transcript.append(SessionInfo(name or None))
        self._parts.bus.emit(SessionChanged(self.id, self.file))

    def set_auto_retry(self, enabled: bool) -> None:
        self._parts.turn.retry = replace(self._parts.turn.retry, enabled=enabled)

    def set_auto_compaction(self, enabled: bool) -> None:
        self._parts.compactor.enabled = enabled

    def set_queue_mode(self, queue: Queue, mode: QueueMode) -> None:
        self._parts.inbox.modes[queue] = mode

    def set_warming(self, mode: WarmingMode) -> None:
        self._parts.cache.set_warming(mode)

    def set_active_tools(self, names: Iterable[str]) -> None:
        self._parts.toolbox.activate_only(names)

    def set_approver(self, approver: Approver | None) -> None:
        self._parts.permissions.approver = approver

    def set_permission_mode(self, mode: PermissionMode) -> None:
        self._parts.permissions.set_mode(mode)

    def set_model(self, reference: str | ModelRef) -> None:
        """Raises ModelError, and stays on its model, if the new one is unknown or has no key."""
        self._parts.choice.set_model(self.usable_model(reference).ref)

    def set_thinking(self, level: ThinkingLevel) -> None:
        self._parts.choice.set_thinking(level)

    def price_switch(
        self, reference: str | ModelRef | None = None, thinking: ThinkingLevel | None = None
    ) -> SwitchPrice:
        """What a change to this model or thinking level would bill again. Nothing changes."""
        parts = self._parts
        named = self.usable_model(reference) if reference else self.model
        model = parts.turn.call_model.as_served(named)
        level = cached_level(model, nearest_level(model, thinking or parts.choice.wanted_thinking))
        if (model.ref, level) == (self.model.ref, cached_level(model, parts.choice.thinking)):
            return SwitchPrice("kept")
        target = at_flex(model) if parts.turn.requests.wants_flex else model
        return parts.cache.view.price_switch(self.model, target)

    def cache_fingerprint(self) -> dict[str, str] | None:
        return self._parts.cache.view.fingerprint()

    def usable_model(self, reference: str | ModelRef) -> Model:
        """The model that `set_model` would choose. Raises as that does."""
        model = self._parts.choice.resolve(reference)
        self._parts.choice.credentials.require(model)
        return model

    def adopt(self, preferences: SessionPreferences) -> None:
        """Start with another session's preferences. Call it before `begin`."""
        parts = self._parts
        policy = parts.permissions.policy.allowing(preferences.allow_rules)
        parts.permissions.policy = replace(policy, mode=preferences.permission_mode)
        parts.toolbox.switched_off = set(preferences.tools_off)
        self.set_queue_mode("steer", preferences.steering_mode)
        self.set_queue_mode("followUp", preferences.follow_up_mode)
        self.set_auto_compaction(preferences.auto_compaction)
        self.set_auto_retry(preferences.auto_retry)
        self.set_warming(preferences.warming)

    async def close(self) -> None:
        if self._scheduler.is_closed:
            return
        parts = self._parts
        self._scheduler.is_closed = True
        try:
            await self.abort()
            if not parts.briefing.is_subtask:  # A sub-task leaves its jobs to its parent.
                await parts.jobs.stop_all()
            await parts.cache.close()
            await parts.hooks("SessionEnd", {})
        finally:
            await parts.cache.close()  # Again, in case the abort was cut short.
            parts.transcript.log.close()

    def _check(self, prompt: Prompt) -> None:
        self.require_model()
        if not prompt.text.strip() and not prompt.images:
            raise UsageError(phrase("The prompt is empty. Say what you want done."))
        if prompt.images and not self.model.accepts_images:
            raise UsageError(
                phrase(
                    "{model} takes no images. Choose a model that does, or set its `input` to "
                    '["text", "image"] in config.json.',
                    model=self.model.ref,
                ),
                code="images_unsupported",
            )

    def require_model(self) -> None:
        if self.model is NO_MODEL:
            raise ModelError(
                phrase(
                    "No model is chosen, as no provider had a key at the start. Store one with "
                    "`ama auth set PROVIDER` or `ama auth login chatgpt`, then set the model."
                ),
                code="no_model",
            )

    def require_idle(self) -> None:
        self._scheduler.require_idle()
