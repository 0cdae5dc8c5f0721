"""When a session's prompts and operations may run, and what starts after each."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar

from ama.application.events import AgentSettled
from ama.application.loop.run_prompt import RunPrompt, RunResult
from ama.application.session.event_bus import EventBus
from ama.application.session.inbox import Inbox, Prompt
from ama.application.session.work_slot import WorkSlot
from ama.domain.errors import Busy, UsageError
from ama.domain.phrase import phrase

T = TypeVar("T")


class Scheduler:
    """Runs one prompt or operation at a time, and none once the session is closed."""

    def __init__(self, slot: WorkSlot, run_prompt: RunPrompt, inbox: Inbox, bus: EventBus) -> None:
        self._slot = slot
        self._run_prompt = run_prompt
        self._inbox = inbox
        self._bus = bus
        self._sent_meanwhile = False
        self.is_closed = False

    def run_queued_next(self) -> None:
        """Have what is queued start when the operation under way ends."""
        self._sent_meanwhile = True

    def require_open(self) -> None:
        if self.is_closed:
            raise UsageError(phrase("This session is closed. Open another."), code="session_closed")

    def require_idle(self) -> None:
        self.require_open()
        if self._slot.is_taken:
            raise Busy(phrase("The agent is working. Wait for it, or interrupt it first."))

    def start_run(self, prompts: Sequence[Prompt]) -> asyncio.Task[RunResult]:
        async def run() -> RunResult:
            problem: Exception | None = None
            try:
                result = await self._run_prompt(prompts)
                problem = result.error
                return result
            except Exception as error:
                problem = error
                raise
            finally:
                # Free first, so that a listener may start more work.
                self._slot.release()
                self._bus.emit(AgentSettled(str(problem) if problem else None))

        return self._occupy(run)

    async def run_exclusive(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run one operation, such as compaction. A prompt sent meanwhile runs after it."""

        async def operation() -> T:
            try:
                return await work()
            finally:
                stopped = self._slot.is_stopping or self.is_closed
                self._slot.release()
                if self._sent_meanwhile and self._inbox and not stopped:
                    self.start_run(())

        return await self._slot.follow(self._occupy(operation))

    def _occupy(self, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        self.require_idle()
        self._sent_meanwhile = False
        return self._slot.start(work())
