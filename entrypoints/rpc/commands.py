"""The commands. A method's name, parameters and result are the protocol, and its schema."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any, Generic, Literal, TypeVar

from ama.application.agent.inbox import Prompt, Queue, QueueMode
from ama.application.agent.run_prompt import RunResult
from ama.application.agent.session import Session
from ama.application.agent.stats import SessionStats
from ama.application.events import CompactionResult, Event, SessionStart
from ama.container import Container
from ama.domain.conversation.messages import UserMessage, text_of
from ama.domain.errors import AmaError, ModelError, WorkAborted
from ama.domain.models.model import ModelRef, ThinkingLevel
from ama.domain.models.thinking import supported_levels
from ama.domain.settings import PermissionMode
from ama.domain.value import value
from ama.pictures import load_pictures
from ama.rpc import replies as r
from ama.rpc import views
from ama.rpc.link import Link
from ama.rpc.no_model import NO_MODEL, require_model
from ama.rpc.parameters import SentImage

T = TypeVar("T")
Images = list[SentImage] | None

NOT_IMPLEMENTED = frozenset(
    {"get_rewind_points", "rewind", "summarize_from", "summarize_up_to", "plan_response"}
    | {"get_plan", "get_todos", "get_tasks", "get_agents", "get_trace"}
)


@value
class Later(Generic[T]):
    """A result that does not hold up the next command."""

    deliver: Callable[[Callable[[T | BaseException], None]], None]


@dataclass(eq=False, repr=False)
class Commands:
    _link: Link
    _wiring: Container

    async def prompt(
        self,
        message: str,
        images: Images = None,
        streaming_behavior: Queue | None = None,
        interrupt: bool | None = None,
    ) -> r.Taken | Later[r.Taken]:
        require_model(session := self._session)
        await self._link.after_abort()
        pictures = [image.data for image in images or ()]
        prompt = Prompt(
            message, await load_pictures(self._wiring.agent.images, pictures, session.model)
        )
        if interrupt and session.is_busy:
            return _once_begun(session, await session.interrupt(prompt))
        if streaming_behavior is None:
            return _once_begun(session, session.start(prompt))
        run = session.send(prompt, streaming_behavior)
        return _once_begun(session, run) if run else r.Taken("queued")

    async def steer(
        self, message: str, images: Images = None, interrupt: bool | None = None
    ) -> r.Taken | Later[r.Taken]:
        return await self.prompt(message, images, "steer", interrupt)

    async def follow_up(self, message: str, images: Images = None) -> r.Taken | Later[r.Taken]:
        return await self.prompt(message, images, "followUp")

    def abort(self) -> Later[r.Nothing]:
        aborting = self._link.abort()
        return Later(lambda reply: aborting.add_done_callback(lambda _: reply(r.Nothing())))

    def clear_queue(self) -> r.Queued:
        removed = self._session.inbox.clear()
        return r.Queued(removed.steering, removed.follow_up)

    def set_steering_mode(self, mode: QueueMode) -> r.QueueModeSet:
        self._session.inbox.modes["steer"] = mode
        return r.QueueModeSet(mode)

    def set_follow_up_mode(self, mode: QueueMode) -> r.QueueModeSet:
        self._session.inbox.modes["followUp"] = mode
        return r.QueueModeSet(mode)

    def get_state(self) -> r.State:
        return views.state_of(self._session)

    def get_messages(self) -> r.Messages:
        return r.Messages([*map(views.message_of, self._session.transcript.context.visible)])

    def get_last_assistant_text(self) -> r.LastText:
        return r.LastText(self._session.last_reply_text)

    def get_session_stats(self) -> SessionStats:
        return self._session.stats()

    def set_model(self, provider: str, model_id: str, channel: str | None = None) -> r.ModelSet:
        try:
            self._session.choice.set_model(ModelRef(provider, model_id, channel))
        except ModelError as error:  # Hosts know one code for a wrong provider, model or channel.
            raise ModelError(error.message) from error
        return r.ModelSet(self._session.model.ref)

    def get_available_models(self) -> r.Models:
        listing, current = self._wiring.models.list_models(), self._session.model
        models = listing(all=True)
        if current is not NO_MODEL and all(each.provider != current.provider for each in models):
            models += listing(current.provider)
        providers = map(
            self._wiring.models.resolve_model().provider, {each.provider for each in models}
        )
        keyed = {provider.id for provider in providers if provider.requires_key}
        return r.Models([views.row_of(each, needs_key=each.provider in keyed) for each in models])

    def set_thinking_level(self, level: ThinkingLevel) -> r.Level:
        self._session.choice.set_thinking(level)
        return r.Level(self._session.choice.thinking)

    def get_available_thinking_levels(self) -> r.Levels:
        return r.Levels(supported_levels(self._session.model))

    async def compact(self, custom_instructions: str | None = None) -> Later[CompactionResult]:
        require_model(self._session)
        await self._link.after_abort()
        work = asyncio.create_task(self._session.compact(custom_instructions))
        return Later(lambda reply: work.add_done_callback(lambda _: reply(_outcome(work))))

    def set_auto_compaction(self, enabled: bool) -> r.Enabled:
        self._session.compactor.enabled = enabled
        return r.Enabled(enabled)

    def set_auto_retry(self, enabled: bool) -> r.Enabled:
        self._session.set_auto_retry(enabled)
        return r.Enabled(enabled)

    def abort_retry(self) -> r.RetryAborted:
        return r.RetryAborted(self._session.turn.abort_retry())

    async def new_session(self, parent_session: str | None = None) -> r.Switched:
        """Hosts may send `parentSession`; it has no effect."""
        options = self._link.options_on_same_model()
        await self._link.switch(
            lambda: self._wiring.agent.open_session().new(options, reason="new")
        )
        return self._switched()

    async def switch_session(self, session_path: str) -> r.Switched:
        session, opener = self._session, self._wiring.agent.open_session()
        cwd = session.transcript.header.cwd
        if session.file and session.file == opener.saved.find(session_path, cwd):
            await self._link.require_idle()
            session.bus.emit(SessionStart(session.id, session.file, cwd, "resume"))
        else:
            await self._link.switch(lambda: opener.resume(session_path, self._link.options))
        return self._switched()

    async def fork(self, entry_id: str) -> r.Switched:
        opener, options = self._wiring.agent.open_session(), self._link.options_on_same_model()
        await self._link.switch(lambda: opener.fork(self._session, entry_id, options))
        return self._switched()

    def get_fork_messages(self) -> r.ForkPoints:
        branch = self._session.transcript.tree.branch()
        asked = ((e.id, e.item) for e in branch if isinstance(e.item, UserMessage))
        return r.ForkPoints([r.ForkPoint(id_, text_of(item.content)) for id_, item in asked])

    def get_entries(self, since: str | None = None) -> r.Entries:
        tree = self._session.transcript.tree
        entries = list(tree.by_id.values())
        if since in tree.by_id:
            _, *entries = dropwhile(lambda entry: entry.id != since, entries)
        return r.Entries(entries, tree.leaf_id)

    def get_tree(self) -> r.Tree:
        return views.tree_of(self._session.transcript.tree)

    def set_session_name(self, name: str) -> r.Named:
        self._session.rename(name)
        return r.Named(name)

    def set_client_capabilities(self, capabilities: list[str]) -> r.Capabilities:
        self._link.set_host_approves("approvals" in capabilities)
        return r.Capabilities(capabilities)

    def permission_response(
        self, request_id: str, decision: Literal["allow", "deny", "allow_session"]
    ) -> r.Accepted:
        return r.Accepted(self._link.approvals.answer(request_id, decision))

    def set_permission_mode(self, mode: Literal[PermissionMode, "auto"]) -> r.PermissionModeSet:
        if mode == "auto":
            raise AmaError(
                "The mode 'auto' is not available. Use auto-edit.", code="not_implemented"
            )
        self._session.permissions.set_mode(mode)
        return r.PermissionModeSet(mode)

    def get_tools(self) -> r.Tools:
        known, active = self._session.toolbox.known, self._session.toolbox.active
        return r.Tools(
            [
                r.ToolRow(name, t.spec.description, t.spec.parameters, t.access, name in active)
                for name, t in known.items()
            ]
        )

    def set_active_tools(self, names: list[str]) -> r.ToolNames:
        self._session.toolbox.activate_only(names)
        active = self._session.toolbox.active
        return r.ToolNames([name for name in dict.fromkeys(names) if name in active])

    def get_commands(self) -> r.SlashCommands:
        resources = self._session.resources
        templates = (
            r.CommandRow(t.name, t.description or None, "template") for t in resources.templates
        )
        skills = (r.CommandRow(f"skill:{s.name}", s.description, "skill") for s in resources.skills)
        return r.SlashCommands([*templates, *skills])

    def get_skills(self) -> r.Skills:
        skills = self._session.resources.skills
        return r.Skills([r.SkillRow(s.name, s.description, s.location) for s in skills])

    @property
    def _session(self) -> Session:
        return self._link.session

    def _switched(self) -> r.Switched:
        return r.Switched(self._session.id, self._session.file)


METHODS: dict[str, Callable[..., Any]] = {
    name: member
    for name, member in vars(Commands).items()
    if inspect.isfunction(member) and not name.startswith("_")
}


def _once_begun(session: Session, run: asyncio.Task[RunResult]) -> Later[r.Taken]:
    """Answers right after `turn_start`, or with the reason why the run never got that far."""

    def deliver(reply: Callable[[r.Taken | BaseException], None]) -> None:
        def watch(event: Event) -> None:
            if event.type == "turn_start":
                unsubscribe()
                run.remove_done_callback(ended_early)
                reply(r.Taken("started"))

        def ended_early(_: object) -> None:
            unsubscribe()
            ended = _outcome(run)
            reply(ended if isinstance(ended, BaseException) else ended.error or r.Taken("started"))

        unsubscribe = session.bus.subscribe(watch, deltas=False)
        run.add_done_callback(ended_early)

    return Later(deliver)


def _outcome(work: asyncio.Task[T]) -> T | BaseException:
    if work.cancelled():
        return WorkAborted()
    return work.exception() or work.result()
