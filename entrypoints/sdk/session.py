"""A conversation with the agent."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from typing import Any, TypeVar, overload
from weakref import WeakSet

from ama.application.cache.view import SwitchPrice
from ama.application.events import CompactionResult, Event, Listener, MessageEnd
from ama.application.host import require_plain_function
from ama.application.notices import announcement
from ama.application.ports.system import Warn
from ama.application.ports.tools import ArgumentType, JobState
from ama.application.runtime import Runtime
from ama.application.session import session as core
from ama.application.session.inbox import Prompt, Queue
from ama.application.session.run_shell import ShellResult
from ama.application.session.stats import SessionStats
from ama.application.session.undo import SessionDiff, Undone, UndoPlan
from ama.common.presenter import word
from ama.domain.conversation.entries import Entry
from ama.domain.conversation.messages import AssistantMessage, Message
from ama.domain.errors import reporting_os_errors
from ama.domain.mcp.server import McpServerState
from ama.domain.models.model import ThinkingLevel
from ama.domain.report.context import ContextUsage
from ama.domain.settings import PermissionMode, WarmingMode
from ama.domain.value import value
from ama.sdk.options import Checker, ModelName, Path, Pictures
from ama.sdk.results import Result, finished
from ama.sdk.stream import Stream

T = TypeVar("T")


@value
class SessionDeps:
    """What a session and its forks need besides a runtime."""

    answer_type: Callable[[Any], ArgumentType[Any]]
    output_retries: int
    warn: Warn
    check: Checker


@asynccontextmanager
async def opened(runtime: Runtime, deps: SessionDeps) -> AsyncIterator["Session"]:
    """Begin the runtime, and close it on leaving."""

    def pass_on_warning(event: Event) -> None:
        match announcement(event, cache_notices=False):
            case ("warn", notice):
                deps.warn(word(notice))

    async with runtime:
        runtime.subscribe(pass_on_warning, deltas=False)
        with reporting_os_errors():
            await runtime.begin()
        yield Session(runtime, deps)


class Session:
    """A conversation, made by `Client.session`. A second prompt at the same time raises Busy."""

    def __init__(self, runtime: Runtime, deps: SessionDeps) -> None:
        self._runtime = runtime
        self._deps = deps
        self._check = deps.check
        self._streams: WeakSet[Stream[Event, Result[Any]]] = WeakSet()

    @property
    def id(self) -> str:
        return self._core.id

    @property
    def file(self) -> str | None:
        """None unless it was opened with `save=True`."""
        return self._core.file

    @property
    def model(self) -> str:
        return str(self._core.model.ref)

    @property
    def permission_mode(self) -> PermissionMode:
        return self._core.state().preferences.permission_mode

    @property
    def is_busy(self) -> bool:
        return self._core.is_busy

    @property
    def messages(self) -> list[Message]:
        """What the model sees now."""
        return [seen.message for seen in self._core.state().context]

    @property
    def entries(self) -> list[Entry]:
        """The whole history, with the ids that `fork` and `go_to` take."""
        return self._core.state().history.branch()

    @overload
    async def prompt(self, text: str, *, images: Pictures = ()) -> Result[str]: ...
    @overload
    async def prompt(
        self, text: str, *, output_type: type[T], images: Pictures = ()
    ) -> Result[T]: ...
    async def prompt(
        self, text: str, *, output_type: Any = None, images: Pictures = ()
    ) -> Result[Any]:
        """Run the agent until it is done. Cancelling the caller aborts the run."""
        return await self._run(text, output_type, images, None)

    @overload
    def stream(self, text: str, *, images: Pictures = ()) -> Stream[Event, Result[str]]: ...
    @overload
    def stream(
        self, text: str, *, output_type: type[T], images: Pictures = ()
    ) -> Stream[Event, Result[T]]: ...
    def stream(
        self, text: str, *, output_type: Any = None, images: Pictures = ()
    ) -> Stream[Event, Result[Any]]:
        """As `prompt`, with the events on the way."""
        stream: Stream[Event, Result[Any]] = Stream(partial(self._run, text, output_type, images))
        self._streams.add(stream)
        return stream

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Hear every event, also between prompts. Returns how to unsubscribe."""
        require_plain_function(listener, "subscribe")
        return self._runtime.subscribe(listener)

    def steer(self, text: str) -> None:
        """Queue a message for just before the model's next reply."""
        self._queue("steer", text)

    def follow_up(self, text: str) -> None:
        """Queue a message for when the model is done."""
        self._queue("followUp", text)

    async def abort(self) -> None:
        """Stop the run, which raises Aborted. The session can go on."""
        await self._core.abort()

    def set_model(self, model: ModelName) -> None:
        """Raises ModelError, and changes nothing, if the model is unknown or has no key."""
        self._check(Session.set_model, model=model)
        self._core.set_model(model)

    def set_thinking(self, level: ThinkingLevel) -> None:
        self._check(Session.set_thinking, level=level)
        self._core.set_thinking(level)

    def price_switch(
        self, model: ModelName | None = None, *, thinking: ThinkingLevel | None = None
    ) -> SwitchPrice:
        """What a change to this model or thinking level would bill again. Nothing changes."""
        self._check(Session.price_switch, model=model, thinking=thinking)
        return self._core.price_switch(model, thinking)

    def set_permission_mode(self, mode: PermissionMode) -> None:
        self._check(Session.set_permission_mode, mode=mode)
        self._core.set_permission_mode(mode)

    def set_warming(self, mode: WarmingMode) -> None:
        self._check(Session.set_warming, mode=mode)
        self._core.set_warming(mode)

    def rename(self, name: str) -> None:
        self._check(Session.rename, name=name)
        with reporting_os_errors():
            self._core.rename(name)

    def reload(self) -> None:
        """Read the hooks, skills and prompt templates again."""
        with reporting_os_errors():
            self._core.reload()

    def export(self) -> str:
        """The conversation as Markdown."""
        return self._core.export()

    async def compact(self, focus: str | None = None) -> CompactionResult:
        """Replace the older history by a summary."""
        self._check(Session.compact, focus=focus)
        async with self._between_runs():
            return await self._core.compact(focus)

    def diff(self) -> SessionDiff:
        """How the files that this session has edited differ now from what they were before."""
        return self._core.diff()

    def plan_undo(self) -> UndoPlan:
        """What `undo` would do. Nothing changes."""
        with reporting_os_errors():
            return self._core.plan_undo()

    async def undo(self, confirm: str | None = None) -> Undone:
        """Take back the last prompt and its edits. A partial undo needs its plan's id."""
        self._check(Session.undo, confirm=confirm)
        async with self._between_runs():
            return await self._core.undo(confirm)

    async def go_to(self, entry_id: str, *, summarize: bool = False) -> str | None:
        """Go on from that entry. At a prompt, stop just before it and return its text."""
        self._check(Session.go_to, entry_id=entry_id, summarize=summarize)
        async with self._between_runs():
            return await self._core.go_to(entry_id, summarize=summarize)

    async def run_shell(self, command: str, *, tell_model: bool = True) -> ShellResult:
        """Run your own command in the session's folder. No permission rule applies to it."""
        self._check(Session.run_shell, command=command, tell_model=tell_model)
        async with self._between_runs():
            return await self._core.run_shell(command, tell_model=tell_model)

    def jobs(self) -> tuple[JobState, ...]:
        """The background jobs, those that have ended included. All end with the session."""
        return self._core.jobs()

    async def stop_job(self, job_id: int) -> JobState:
        return await self._core.stop_job(job_id)

    def move_to_background(self) -> bool:
        """Let the running command go on as a job. False if there is none that can."""
        return self._core.move_to_background()

    def mcp_servers(self) -> tuple[McpServerState, ...]:
        return self._core.mcp_servers()

    async def restart_mcp_server(self, name: str, *, login: bool = False) -> McpServerState:
        """Connect afresh; with `login`, after signing in through the browser."""
        return await self._core.restart_mcp_server(name, login=login)

    def proposed_plan(self) -> str | None:
        """The reply that awaits approval, after a run in plan mode."""
        return self._core.proposed_plan()

    async def approve_plan(self, mode: PermissionMode) -> Result[str]:
        """Leave plan mode for this one, and have the model carry out its plan."""
        self._check(Session.approve_plan, mode=mode)
        async with self._between_runs():
            go_ahead = self._core.approve_plan(mode)
        return await self.prompt(go_ahead)

    async def new(self) -> None:
        """Go on with an empty history, under a new id. Settings and listeners stay."""
        async with self._between_runs():
            await self._runtime.new()

    async def resume(self, saved: Path) -> None:
        """Go on in a saved session, given by its path or id. Settings and listeners stay."""
        self._check(Session.resume, saved=saved)
        async with self._between_runs():
            await self._runtime.resume(os.fspath(saved))

    @asynccontextmanager
    async def fork(self, entry_id: str | None = None) -> AsyncIterator["Session"]:
        """A copy up to and including that entry, or of everything, on the same cache."""
        async with self._between_runs():
            copy = await self._runtime.copy(entry_id)
        async with opened(copy, self._deps) as session:
            yield session

    def stats(self) -> SessionStats:
        return self._core.stats()

    def context_usage(self) -> ContextUsage:
        """What fills the window, and what each part adds to the cost of a turn."""
        return self._core.context_usage()

    @property
    def _core(self) -> core.Session:
        return self._runtime.session

    @asynccontextmanager
    async def _between_runs(self) -> AsyncIterator[None]:
        """End the streams that a `break` has left, or the next work would find the session busy."""
        for stream in [each for each in self._streams if each.was_left]:
            await stream.aclose()
        with reporting_os_errors():
            yield

    def _queue(self, queue: Queue, text: str) -> None:
        self._check.one("prompt", text, str)
        self._core.enqueue(Prompt(text), queue)

    async def _run(
        self, text: str, output_type: Any, images: Pictures, emit: Listener | None
    ) -> Result[Any]:
        self._check.one("prompt", text, str)
        self._check.one("images", images, Pictures | None)
        async with self._between_runs():
            prompt = Prompt(text, await self._runtime.load_images(images))
            kind = None if output_type is None else self._deps.answer_type(output_type)
        session = self._core
        answer = session.expect_answer(kind, self._deps.output_retries)
        replies: list[AssistantMessage] = []

        def keep_reply(event: Event) -> None:
            if type(event) is MessageEnd and isinstance(event.message, AssistantMessage):
                replies[:] = [event.message]

        before = session.spent()
        with reporting_os_errors(), ExitStack() as listening:
            for listener in filter(None, (keep_reply, answer.watch if answer else None, emit)):
                listening.callback(session.subscribe(listener, deltas=listener is emit))
            ran = await session.prompt(prompt)
        result: Result[Any] | None = None
        if replies:
            spent = session.spent() - before
            output = answer.value if answer else replies[0].text
            result = Result.of(replies[0], spent, output, session.stats().cache, ran.denied)
        return finished(ran, result, answer)
