"""What every face holds. It runs one piece of work at a time, and leaves the work to its parts."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ama.application.agent.authorize import Permissions
from ama.application.agent.branch import Branches, Undone
from ama.application.agent.budget import Budget
from ama.application.agent.bus import EventBus
from ama.application.agent.choose_model import ModelChoice
from ama.application.agent.compact import Compactor
from ama.application.agent.extras import Extras
from ama.application.agent.inbox import Inbox, Prompt, Queue
from ama.application.agent.keep_cache import CacheKeeper
from ama.application.agent.run_hooks import Hooks
from ama.application.agent.run_prompt import RunPrompt, RunResult
from ama.application.agent.run_turn import RunTurn
from ama.application.agent.stats import SessionStats, session_stats
from ama.application.agent.toolbox import Toolbox
from ama.application.agent.transcript import Transcript
from ama.application.events import (
    AgentSettled,
    CompactionResult,
    SessionChanged,
    SessionStart,
    StartReason,
)
from ama.domain.conversation.entries import SessionInfo
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.errors import Busy, HostError, UsageError, WorkAborted
from ama.domain.models.model import Model

T = TypeVar("T")


@dataclass(eq=False, repr=False)
class Session:
    transcript: Transcript
    bus: EventBus
    choice: ModelChoice
    permissions: Permissions
    toolbox: Toolbox
    inbox: Inbox
    cache: CacheKeeper
    compactor: Compactor
    budget: Budget
    turn: RunTurn
    run_prompt: RunPrompt
    branches: Branches
    hooks: Hooks
    start_reason: StartReason
    _work: asyncio.Task[Any] | None = None
    _stopping: asyncio.Task[Any] | None = None
    _sent_meanwhile: bool = False
    _closed: bool = False

    @property
    def id(self) -> str:
        return self.transcript.header.id

    @property
    def file(self) -> str | None:
        return self.transcript.log.path

    @property
    def model(self) -> Model:
        return self.choice.model

    @property
    def extras(self) -> Extras:
        return self.hooks.extras

    @property
    def name(self) -> str | None:
        return self.transcript.name

    @property
    def is_busy(self) -> bool:
        return self._work is not None

    @property
    def last_reply_text(self) -> str | None:
        messages = (seen.message for seen in reversed(self.transcript.context.visible))
        replies = (m for m in messages if isinstance(m, AssistantMessage) and not m.failed)
        return next((reply.text for reply in replies if reply.text), None)

    def stats(self) -> SessionStats:
        return session_stats(self.transcript, self.cache, self.turn.context_watch)

    async def begin(self) -> None:
        """Call it once, after subscribing."""
        self.bus.emit(
            SessionStart(self.id, self.file, self.transcript.header.cwd, self.start_reason)
        )
        answer = await self.hooks("SessionStart", {"source": self.start_reason})
        if answer.decision == "deny":
            raise HostError(f"A SessionStart hook stopped ama: {answer.reason}", code="hook_failed")
        self.run_prompt.start_context = answer.additional_context

    async def prompt(self, prompt: Prompt) -> RunResult:
        """Run it, with every steer and follow-up. Cancelling the caller aborts the run."""
        return await self._follow(self.start(prompt))

    def start(self, prompt: Prompt) -> asyncio.Task[RunResult]:
        """As `prompt`, without waiting. Raises Busy or UsageError at once."""
        self._check(prompt)
        return self._start_run([prompt])

    def send(self, prompt: Prompt, queue: Queue) -> asyncio.Task[RunResult] | None:
        """Queue it while busy, returning None; otherwise start a run."""
        if not self.is_busy:
            return self.start(prompt)
        self.enqueue(prompt, queue)
        self._sent_meanwhile = True
        return None

    def enqueue(self, prompt: Prompt, queue: Queue) -> None:
        """For the run under way, or else the next one."""
        self._require_open()
        self._check(prompt)
        self.inbox.put(queue, prompt)

    async def interrupt(self, prompt: Prompt) -> asyncio.Task[RunResult]:
        """Abort, then start again with the queued steers and this."""
        self._check(prompt)
        await self.abort()
        self._require_idle()
        steers = self.inbox.take("steer", everything=True)
        return self._start_run([*steers, prompt._replace(origin="interrupt")])

    async def abort(self) -> None:
        """Returns once idle. What is queued stays queued."""
        if self._work:
            await self._stop(self._work)

    async def idle(self) -> None:
        while self._work:
            await asyncio.wait([self._work])

    async def compact(self, focus: str | None = None) -> CompactionResult:
        return await self._errand(lambda: self.compactor.compact("manual", focus))

    async def go_to(self, entry_id: str, *, summarize: bool = False) -> str | None:
        return await self._errand(lambda: self.branches.go_to(entry_id, summarize=summarize))

    async def undo(self) -> Undone:
        return await self._errand(self.branches.undo)

    def record_shell(self, command: str, output: str, exit_code: int | None) -> None:
        """Show the model a command that the user ran. Call it while idle."""
        self._require_idle()
        self.run_prompt.tell_of_shell(command, output, exit_code)

    def rename(self, name: str) -> None:
        self.transcript.append(SessionInfo(name or None))
        self.bus.emit(SessionChanged(self.id, self.file))

    def set_auto_retry(self, enabled: bool) -> None:
        self.turn.retry = replace(self.turn.retry, enabled=enabled)

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        try:
            await self.abort()
            await self.cache.warmer.close()
            await self.hooks("SessionEnd", {})
        finally:
            self.cache.warmer.release("run_ended")
            self.transcript.log.close()

    def _check(self, prompt: Prompt) -> None:
        if not prompt.text.strip() and not prompt.images:
            raise UsageError("The prompt is empty. Say what you want done.")
        if prompt.images and not self.model.accepts_images:
            raise UsageError(
                f"{self.model.ref} takes no images. Choose a model that does, or set its "
                '`input` to ["text", "image"] in config.json.',
                code="images_unsupported",
            )

    def _require_open(self) -> None:
        if self._closed:
            raise UsageError("This session is closed. Open another.", code="session_closed")

    def _require_idle(self) -> None:
        self._require_open()
        if self._work:
            raise Busy("The agent is working. Queue the message, wait, or abort first.")

    def _start_run(self, prompts: Sequence[Prompt]) -> asyncio.Task[RunResult]:
        async def run() -> RunResult:
            problem: Exception | None = None
            try:
                result = await self.run_prompt(prompts)
                problem = result.error
                return result
            except Exception as error:
                problem = error
                raise
            finally:
                # Free first, so that a listener may start more work.
                self._work = None
                self.bus.emit(AgentSettled(str(problem) if problem else None))

        return self._occupy(run)

    async def _errand(self, work: Callable[[], Awaitable[T]]) -> T:
        """Work that is no run. What is sent meanwhile starts one afterwards."""

        async def errand() -> T:
            try:
                return await work()
            finally:
                stopped, self._work = self._stopping is self._work or self._closed, None
                if self._sent_meanwhile and self.inbox and not stopped:
                    self._start_run(())

        return await self._follow(self._occupy(errand))

    def _occupy(self, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        self._require_idle()
        self._sent_meanwhile = False
        self._work = task = asyncio.create_task(work())
        task.add_done_callback(self._vacate)
        return task

    def _vacate(self, work: asyncio.Task[Any]) -> None:
        """For a task that its holder cancelled before its first step."""
        if self._work is work:
            self._work = None

    async def _stop(self, work: asyncio.Task[Any]) -> None:
        # Only once, or its clean-up would be cut short; and not before it has begun.
        if self._stopping is not work:
            self._stopping = work
            asyncio.get_running_loop().call_soon(work.cancel)
        await asyncio.wait([work])

    async def _follow(self, work: asyncio.Task[T]) -> T:
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError:
            if not work.done():
                await self._stop(work)
            raise
        if work.cancelled():
            raise WorkAborted
        return work.result()
