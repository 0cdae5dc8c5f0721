import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from ama.domain.errors import WorkAborted

T = TypeVar("T")


class WorkSlot:
    """Holds the one task that a session is running, and stops it cleanly."""

    def __init__(self) -> None:
        self._task: asyncio.Task[Any] | None = None
        self._stopping: asyncio.Task[Any] | None = None

    @property
    def is_taken(self) -> bool:
        return self._task is not None

    @property
    def is_stopping(self) -> bool:
        return self._stopping is self._task

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._task = task = asyncio.create_task(work)
        task.add_done_callback(self._release_if_held)
        return task

    def release(self) -> None:
        """The task calls this just before it ends, so that it can start the next one."""
        self._task = None

    async def idle(self) -> None:
        while self._task:
            await asyncio.wait([self._task])

    async def stop(self) -> None:
        if self._task:
            await self._stop(self._task)

    async def follow(self, task: asyncio.Task[T]) -> T:
        """Wait for its result. Cancelling the caller stops the task too."""
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            if not task.done():
                await self._stop(task)
            raise
        if task.cancelled():
            raise WorkAborted
        return task.result()

    async def _stop(self, task: asyncio.Task[Any]) -> None:
        # Only once, or its clean-up would be cut short; and not before it has begun.
        if self._stopping is not task:
            self._stopping = task
            asyncio.get_running_loop().call_soon(task.cancel)
        await asyncio.wait([task])

    def _release_if_held(self, task: asyncio.Task[Any]) -> None:
        """A task that is cancelled before its first step never gets to call `release`."""
        if self._task is task:
            self._task = None
