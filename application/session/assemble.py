"""Puts one session's parts together."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from ama.application.budget import Budget
from ama.application.cache.compactor import Compactor
from ama.application.cache.keeper import CacheKeeper
from ama.application.cache.summarize import Summarize
from ama.application.call_model import CallModel
from ama.application.events import StartReason
from ama.application.loop.briefing import Briefing
from ama.application.loop.context_watch import ContextWatch
from ama.application.loop.guidance import Guidance
from ama.application.loop.model_choice import ModelChoice
from ama.application.loop.requests import Requests
from ama.application.loop.run_prompt import RunPrompt
from ama.application.loop.run_tools import DeniedTool, RunTools
from ama.application.loop.run_turn import RunTurn
from ama.application.notices import job_notice
from ama.application.ports.models import ModelCompleter, ModelResolver
from ama.application.ports.resources import Grants, HookRunner, InstructionFiles, ResourceFiles
from ama.application.ports.sessions import RetentionStore, SessionLog, SessionStore, StoredSession
from ama.application.ports.system import Clock, Machine, now_ms
from ama.application.ports.tools import BuiltinTools, MakeArgumentType, Tool
from ama.application.session.branches import Branches
from ama.application.session.event_bus import EventBus
from ama.application.session.inbox import Inbox
from ama.application.session.options import SessionOptions
from ama.application.session.parts import SessionParts
from ama.application.session.resources import DescribeSession, Resources
from ama.application.session.run_shell import RunShell
from ama.application.session.session import Session
from ama.application.session.transcript import Transcript
from ama.application.session.undo import UndoTurn
from ama.application.tools.hooks import Hooks
from ama.application.tools.permissions import Permissions
from ama.application.tools.task_tool import TaskTool
from ama.application.tools.toolbox import Toolbox
from ama.domain.cache.endpoint import Endpoints
from ama.domain.conversation.entries import SessionHeader
from ama.domain.models.model import Model, ThinkingLevel
from ama.domain.notice import Wording
from ama.domain.permissions.policy import Policy
from ama.domain.resources.hooks import HookEvent
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings
from ama.domain.value import component, value

if TYPE_CHECKING:
    from ama.application.mcp.source import McpTools
    from ama.application.ports.scripts import ScriptRunner

_SUBTASK_EVENTS: dict[HookEvent, HookEvent | None] = {
    "UserPromptSubmit": None,
    "SessionEnd": None,
    "Stop": "SubagentStop",
}


class OpenBuiltinTools(Protocol):
    def __call__(self, *, session_id: str, is_saved: bool) -> BuiltinTools: ...


class OpenMcpTools(Protocol):
    def __call__(
        self, options: SessionOptions, tools: BuiltinTools, session: Callable[[], SessionParts]
    ) -> "McpTools | None":
        """None if no server is configured."""


@value
class SessionSpec:
    """What sets one session apart from another."""

    store: SessionStore
    log: SessionLog
    stored: StoredSession
    reason: StartReason
    model: Model
    thinking: ThinkingLevel
    cache_key: str
    options: SessionOptions


@value
class _SharedWithSubtasks:
    """What a session shares with its sub-tasks."""

    budget: Budget
    permissions: Permissions
    hooks: Hooks
    denied: list[DeniedTool]
    tools: BuiltinTools
    mcp: "McpTools | None"
    describe: DescribeSession


@component
class AssembleSession:
    cwd: str
    settings: Settings
    resolve: ModelResolver
    complete_model: ModelCompleter
    call_model: CallModel
    endpoints: Endpoints
    retention_store: Callable[[], RetentionStore]
    policy: Policy
    grants: Grants
    instruction_files: InstructionFiles
    builtin_tools: OpenBuiltinTools
    mcp_tools: OpenMcpTools
    argument_type: MakeArgumentType
    resource_files: ResourceFiles
    is_trusted: Callable[[], bool]
    run_hook: HookRunner
    clock: Clock
    machine: Machine | None
    secrets: Secrets
    word: Wording
    mask_held_keys: Callable[[], None]
    script_runner: Callable[[], "ScriptRunner | None"] = lambda: None
    """Gives None on a system that has no interpreter for scripts."""

    def new_header(self, session_id: str | None = None, parent: str | None = None) -> SessionHeader:
        return SessionHeader(session_id or str(uuid.uuid4()), now_ms(self.clock), self.cwd, parent)

    def __call__(self, spec: SessionSpec) -> Session:
        self.mask_held_keys()
        bus, session_id = EventBus(self.word), spec.stored.header.id
        for listener in spec.options.extensions.listeners:
            bus.subscribe(listener)
        resources = Resources(
            self.resource_files if spec.options.reads_project else None, self.is_trusted
        )
        policy = replace(self.policy, mode=spec.options.starting_mode(self.policy.mode))
        hooks = Hooks(resources, self.run_hook, policy, session_id, self.clock, self.secrets, bus)
        tools = self.builtin_tools(session_id=session_id, is_saved=spec.options.save)
        permissions = Permissions(
            policy, self.grants, self.cwd, self.clock, bus, hooks, tools.sandbox
        )
        permissions.approver = spec.options.approver
        permissions.timeout_ms = spec.options.approval_timeout_ms
        permissions.request_numbers = spec.options.approval_numbers
        tools.jobs.on_end = lambda job: bus.notify(job_notice(job), "info")
        tools.jobs.notify = bus.notify
        machine = self.machine if spec.options.reads_project else None
        describe = DescribeSession(
            self.instruction_files,
            resources,
            spec.options,
            self.cwd,
            policy,
            bus.notify,
            machine,
            self.settings.reply_language,
        )
        budget = Budget(self.settings.limits)
        mcp = self.mcp_tools(spec.options, tools, lambda: parts)
        shared = _SharedWithSubtasks(budget, permissions, hooks, [], tools, mcp, describe)
        task = TaskTool(
            lambda: parts,
            lambda model: self._child(parts, spec, shared, model),
            self.settings.task.models,
            self.argument_type,
        )
        parts: SessionParts = self._build(spec, shared, bus, task, describe)
        hooks.require_effective_guards(parts.toolbox.known)
        if spec.options.model is None:
            parts.choice.restore_fallback()
        return Session(parts)

    def _child(
        self, parent: SessionParts, spec: SessionSpec, shared: _SharedWithSubtasks, model: Model
    ) -> SessionParts:
        header = self.new_header(parent=parent.transcript.log.path)
        child_spec = replace(
            spec,
            log=spec.store.create(header),
            stored=StoredSession(header, (), None),
            model=model,
            thinking=parent.choice.wanted_thinking,
        )
        hooks = replace(shared.hooks, renamed=_SUBTASK_EVENTS)
        child = self._build(
            child_spec,
            replace(shared, hooks=hooks, tools=shared.tools.for_subtask()),
            EventBus(self.word),
            TaskTool(lambda: parent, None, self.settings.task.models, self.argument_type),
            lambda: parent.transcript.context.instructions.current,
            parent.bus,
        )
        child.cache.set_warming(
            parent.cache.view.warming_mode if self.settings.cache.warm_subagents else "off"
        )
        return child

    def _build(
        self,
        spec: SessionSpec,
        shared: _SharedWithSubtasks,
        bus: EventBus,
        task: TaskTool,
        describe: Callable[[], Mapping[str, str]],
        parent_bus: EventBus | None = None,
    ) -> SessionParts:
        settings, budget, hooks = self.settings, shared.budget, shared.hooks
        budget.require_meterable(spec.model)
        transcript = Transcript(
            spec.log, spec.stored, self.clock, bus, is_new_fork=spec.reason == "fork"
        )
        is_brief = parent_bus is not None or (spec.options.is_one_shot and not spec.stored.entries)
        retention = settings.cache.fixed_retention if is_brief else settings.cache.retention
        learns = retention == "auto" and spec.options.save
        cache = CacheKeeper(
            compaction=self.settings.compaction,
            settings=replace(settings.cache, retention=retention),
            model=spec.model,
            endpoints=self.endpoints,
            retention_store=self.retention_store() if learns else None,
            call_model=self.call_model.charging(budget),
            transcript=transcript,
            budget=budget,
            deciders=spec.options.extensions.warming_deciders,
            bus=bus,
            parent_bus=parent_bus,
        )
        choice = ModelChoice(
            model=spec.model,
            wanted_thinking=spec.thinking,
            fallbacks=settings.fallback_models,
            resolve=self.resolve,
            complete=self.complete_model,
            credentials=self.call_model.credentials,
            transcript=transcript,
            cache=cache,
            budget=budget,
            bus=bus,
        )
        turn = self._turn(spec, transcript, choice, cache, shared, bus)
        toolbox = Toolbox(
            shared.tools,
            shared.mcp,
            task,
            spec.options,
            settings.tools,
            codemode=lambda: self._codemode(lambda: run_tools, shared.tools),
            always_codemode=settings.codemode.mode == "on",
        )
        guidance = Guidance(transcript, shared.describe, self.secrets)
        run_tools: RunTools = RunTools(
            toolbox=toolbox,
            files=shared.tools,
            permissions=shared.permissions,
            hooks=hooks,
            transcript=transcript,
            bus=bus,
            secrets=self.secrets,
            settings=settings.tools,
            denied=shared.denied,
            on_allowed=guidance.note_call,
        )
        inbox, jobs = Inbox(bus), shared.tools.jobs
        briefing = Briefing(
            transcript,
            shared.permissions,
            jobs,
            guidance,
            shared.describe.machine,
            bool(parent_bus),
        )
        turn.compactor.after_summary = briefing.after_summary
        run_prompt = RunPrompt(
            transcript=transcript,
            run_turn=turn,
            run_tools=run_tools,
            choice=choice,
            cache=cache,
            inbox=inbox,
            budget=budget,
            hooks=hooks,
            secrets=self.secrets,
            bus=bus,
            describe=describe,
            briefing=briefing,
        )
        branches = Branches(transcript, turn.compactor.summarize, cache, hooks, shared.tools)
        return SessionParts(
            transcript=transcript,
            bus=bus,
            choice=choice,
            permissions=shared.permissions,
            toolbox=toolbox,
            inbox=inbox,
            cache=cache,
            compactor=turn.compactor,
            budget=budget,
            turn=turn,
            run_prompt=run_prompt,
            branches=branches,
            undo_turn=UndoTurn(branches, toolbox, shared.tools),
            shell=RunShell(
                toolbox,
                shared.permissions,
                transcript,
                bus,
                self.secrets,
                run_tools.settings.result_chars,
            ),
            briefing=briefing,
            jobs=jobs,
            mcp=shared.mcp,
            hooks=hooks,
            options=spec.options,
            start_reason=spec.reason,
        )

    def _codemode(self, run_tools: Callable[[], RunTools], tools: BuiltinTools) -> Tool | None:
        if self.settings.codemode.mode == "off" or not (run_script := self.script_runner()):
            return None
        from ama.application.tools.codemode import CodemodeTool

        return CodemodeTool(run_script, run_tools, tools, self.clock, self.argument_type)

    def _turn(
        self,
        spec: SessionSpec,
        transcript: Transcript,
        choice: ModelChoice,
        cache: CacheKeeper,
        shared: _SharedWithSubtasks,
        bus: EventBus,
    ) -> RunTurn:
        retry, compaction = self.settings.retry, self.settings.compaction
        editors = spec.options.extensions.payload_editors
        wants_flex = self.settings.request.service_tier == "flex"
        requests = Requests(transcript, choice, cache, bus, spec.cache_key, editors, wants_flex)
        call_model = self.call_model.charging(choice.budget)
        summarize = Summarize(call_model, requests, transcript, bus, retry)
        return RunTurn(
            call_model=call_model,
            transcript=transcript,
            requests=requests,
            choice=choice,
            cache=cache,
            compactor=Compactor(
                transcript,
                choice,
                cache,
                summarize,
                shared.tools,
                shared.hooks,
                bus,
                compaction,
                compaction.enabled,
            ),
            context_watch=ContextWatch(transcript, choice, bus),
            bus=bus,
            retry=retry,
        )
