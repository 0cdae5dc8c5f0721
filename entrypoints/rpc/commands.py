"""The commands. A method's name, parameters and result are the protocol, and its schema."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import field
from functools import partial
from itertools import dropwhile
from typing import Any

from ama.application.cache.view import SwitchPrice
from ama.application.events import CompactionResult, Decision
from ama.application.models.listing import ListModels
from ama.application.ports.resources import Approval
from ama.application.ports.tools import JobState
from ama.application.runtime import Runtime
from ama.application.session.inbox import Prompt, Queue, QueueMode
from ama.application.session.run_shell import ShellResult
from ama.application.session.session import Session
from ama.application.session.stats import SessionStats
from ama.application.session.undo import SessionDiff, Undone, UndoPlan
from ama.domain.conversation.messages import UserMessage, text_of
from ama.domain.errors import ModelError, UsageError
from ama.domain.mcp.server import McpServerState
from ama.domain.models.model import ModelRef, ThinkingLevel, supported_levels
from ama.domain.report.context import ContextUsage
from ama.domain.settings import PermissionMode, WarmingMode
from ama.domain.value import component
from ama.rpc import replies as r
from ama.rpc import views
from ama.rpc.approvals import Approvals
from ama.rpc.later import Later, in_background, once_begun, when_done
from ama.rpc.parameters import SentImage

Images = list[SentImage] | None

NOT_IMPLEMENTED = frozenset(
    {"get_rewind_points", "rewind", "summarize_from", "summarize_up_to", "plan_response"}
    | {"get_todos", "get_tasks", "get_agents", "get_trace"}
)


@component
class Commands:
    _runtime: Runtime
    _list_models: Callable[[], ListModels]
    _approvals: Approvals = field(default_factory=Approvals)
    _aborting: asyncio.Task[None] | None = None

    async def prompt(
        self,
        message: str,
        images: Images = None,
        streaming_behavior: Queue | None = None,
        interrupt: bool | None = None,
    ) -> r.Taken | Later[r.Taken]:
        session = await self._after_abort()
        loaded = await self._runtime.load_images([image.data for image in images or ()])
        prompt = Prompt(message, loaded)
        if interrupt and session.is_busy:
            return once_begun(session, await session.interrupt(prompt))
        if streaming_behavior is None:
            return once_begun(session, session.start(prompt))
        run = session.send(prompt, streaming_behavior)
        return once_begun(session, run) if run else r.Taken("queued")

    async def steer(
        self, message: str, images: Images = None, interrupt: bool | None = None
    ) -> r.Taken | Later[r.Taken]:
        return await self.prompt(message, images, "steer", interrupt)

    async def follow_up(self, message: str, images: Images = None) -> r.Taken | Later[r.Taken]:
        return await self.prompt(message, images, "followUp")

    def abort(self) -> Later[r.Nothing]:
        self._aborting = asyncio.create_task(self._session.abort())
        return when_done(self._aborting, lambda _: r.Nothing())

    def clear_queue(self) -> r.Queued:
        removed = self._session.clear_queue()
        return r.Queued(removed.steering, removed.follow_up)

    def set_steering_mode(self, mode: QueueMode) -> r.QueueModeSet:
        self._session.set_queue_mode("steer", mode)
        return r.QueueModeSet(mode)

    def set_follow_up_mode(self, mode: QueueMode) -> r.QueueModeSet:
        self._session.set_queue_mode("followUp", mode)
        return r.QueueModeSet(mode)

    def get_state(self) -> r.State:
        return views.state_of(self._session)

    def get_messages(self) -> r.Messages:
        return r.Messages([*map(views.message_of, self._session.state().context)])

    def get_last_assistant_text(self) -> r.LastText:
        return r.LastText(self._session.last_reply_text)

    def get_session_stats(self) -> SessionStats:
        return self._session.stats()

    def get_context_usage(self) -> ContextUsage:
        return self._session.context_usage()

    def set_model(self, provider: str, model_id: str, channel: str | None = None) -> r.ModelSet:
        with _one_code_for_unknown_models():
            self._session.set_model(ModelRef(provider, model_id, channel))
        return r.ModelSet(self._session.model.ref)

    def get_available_models(self) -> r.Models:
        listed = self._list_models().including(self._session.state().model)
        return r.Models([*map(views.row_of, listed)])

    def set_thinking_level(self, level: ThinkingLevel) -> r.Level:
        self._session.set_thinking(level)
        return r.Level(self._session.state().thinking)

    def get_available_thinking_levels(self) -> r.Levels:
        return r.Levels(supported_levels(self._session.model))

    def get_switch_price(
        self,
        provider: str | None = None,
        model_id: str | None = None,
        channel: str | None = None,
        thinking_level: ThinkingLevel | None = None,
    ) -> SwitchPrice:
        if (provider or model_id or channel) and not (provider and model_id):
            raise UsageError("Give both provider and modelId, or neither.")
        model = ModelRef(provider, model_id, channel) if provider and model_id else None
        with _one_code_for_unknown_models():
            return self._session.price_switch(model, thinking_level)

    def set_warming_mode(self, mode: WarmingMode) -> r.WarmingModeSet:
        self._session.set_warming(mode)
        return r.WarmingModeSet(mode)

    async def compact(self, custom_instructions: str | None = None) -> Later[CompactionResult]:
        session = await self._after_abort()
        return await in_background(session.compact(custom_instructions), lambda done: done)

    def set_auto_compaction(self, enabled: bool) -> r.Enabled:
        self._session.set_auto_compaction(enabled)
        return r.Enabled(enabled)

    def set_auto_retry(self, enabled: bool) -> r.Enabled:
        self._session.set_auto_retry(enabled)
        return r.Enabled(enabled)

    def abort_retry(self) -> r.RetryAborted:
        return r.RetryAborted(self._session.abort_retry())

    def get_diff(self) -> SessionDiff:
        return self._session.diff()

    def get_undo_plan(self) -> UndoPlan:
        return self._session.plan_undo()

    async def undo(self, confirm: str | None = None) -> Undone:
        return await (await self._after_abort()).undo(confirm)

    async def go_to(self, entry_id: str, summarize: bool | None = None) -> Later[r.Moved]:
        session = await self._after_abort()
        return await in_background(session.go_to(entry_id, summarize=bool(summarize)), r.Moved)

    async def run_shell(self, command: str, tell_model: bool | None = None) -> Later[ShellResult]:
        session = await self._after_abort()
        running = session.run_shell(command, tell_model=tell_model is not False)
        return await in_background(running, lambda done: done)

    def get_jobs(self) -> r.Jobs:
        return r.Jobs(self._session.jobs())

    async def stop_job(self, job_id: int) -> JobState:
        return await self._session.stop_job(job_id)

    def move_to_background(self) -> r.MovedToBackground:
        return r.MovedToBackground(self._session.move_to_background())

    def get_mcp_servers(self) -> r.McpServers:
        return r.McpServers(self._session.mcp_servers())

    async def restart_mcp_server(self, name: str, login: bool = False) -> McpServerState:
        return await self._session.restart_mcp_server(name, login=login)

    def get_plan(self) -> r.Plan:
        return r.Plan(self._session.proposed_plan())

    async def approve_plan(self, mode: PermissionMode) -> r.Taken | Later[r.Taken]:
        return await self.prompt((await self._after_abort()).approve_plan(mode))

    async def reload(self) -> r.Nothing:
        (await self._after_abort()).reload()
        return r.Nothing()

    def export(self) -> r.Exported:
        return r.Exported(self._session.export())

    async def new_session(self, parent_session: str | None = None) -> r.Switched:
        """Hosts may send `parentSession`; it has no effect."""
        return await self._switch(self._runtime.new)

    async def switch_session(self, session_path: str) -> r.Switched:
        return await self._switch(partial(self._runtime.resume, session_path))

    async def fork(self, entry_id: str) -> r.Switched:
        return await self._switch(partial(self._runtime.fork, entry_id))

    def get_fork_messages(self) -> r.ForkPoints:
        branch = self._session.state().history.branch()
        asked = ((e.id, e.item) for e in branch if isinstance(e.item, UserMessage))
        return r.ForkPoints([r.ForkPoint(id_, text_of(item.content)) for id_, item in asked])

    def get_entries(self, since: str | None = None) -> r.Entries:
        history = self._session.state().history
        entries = list(history.by_id.values())
        if since in history.by_id:
            _, *entries = dropwhile(lambda entry: entry.id != since, entries)
        return r.Entries(entries, history.leaf_id)

    def get_tree(self) -> r.Tree:
        return views.tree_of(self._session.state().history)

    def set_session_name(self, name: str) -> r.Named:
        self._session.rename(name)
        return r.Named(name)

    def set_client_capabilities(self, capabilities: list[str]) -> r.Capabilities:
        if "approvals" in capabilities:
            self._runtime.set_approver(self._approvals.ask)
        else:
            self._runtime.set_approver(None)
            self._approvals.deny_open()
        return r.Capabilities(capabilities)

    def permission_response(
        self, request_id: str, decision: Decision, rules: list[str] | None = None, instead: str = ""
    ) -> r.Accepted:
        approval = Approval(decision, rules or (), instead)
        return r.Accepted(self._approvals.answer(request_id, approval))

    def set_permission_mode(self, mode: PermissionMode) -> r.PermissionModeSet:
        self._session.set_permission_mode(mode)
        return r.PermissionModeSet(self._session.state().preferences.permission_mode)

    def get_tools(self) -> r.Tools:
        return r.Tools([*map(views.tool_row_of, self._session.state().tools)])

    def set_active_tools(self, names: list[str]) -> r.ToolNames:
        self._session.set_active_tools(names)
        active = {tool.spec.name for tool in self._session.state().tools if tool.is_active}
        return r.ToolNames([name for name in dict.fromkeys(names) if name in active])

    def get_commands(self) -> r.SlashCommands:
        loaded = self._session.state().resources
        templates = (
            r.CommandRow(t.name, t.description or None, "template") for t in loaded.templates
        )
        skills = (r.CommandRow(f"skill:{s.name}", s.description, "skill") for s in loaded.skills)
        return r.SlashCommands([*templates, *skills])

    def get_skills(self) -> r.Skills:
        skills = self._session.state().resources.skills
        return r.Skills([r.SkillRow(s.name, s.description, s.location) for s in skills])

    @property
    def _session(self) -> Session:
        return self._runtime.session

    async def _after_abort(self) -> Session:
        """Work that is sent right behind an abort must not find the agent busy."""
        if self._aborting:
            await self._aborting
        return self._session

    async def _switch(self, switch: Callable[[], Awaitable[None]]) -> r.Switched:
        previous = await self._after_abort()
        try:
            await switch()
        finally:
            if self._session is not previous:
                self._approvals.forget_early()
        return r.Switched(self._session.id, self._session.file)


METHODS: dict[str, Callable[..., Any]] = {
    name: member
    for name, member in vars(Commands).items()
    if inspect.isfunction(member) and not name.startswith("_")
}


@contextmanager
def _one_code_for_unknown_models() -> Iterator[None]:
    """The protocol has `model_not_found` for a wrong provider, model or channel alike."""
    try:
        yield
    except ModelError as error:
        if error.code == "key_missing":
            raise
        raise ModelError(error.message) from error
