import asyncio
import weakref
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Generic, Self, TypeVar

from ama.application.events import MessageUpdate
from ama.domain.conversation.stream import Delta
from ama.domain.phrase import phrase
from ama.sdk.results import Aborted

E = TypeVar("E")
R = TypeVar("R")
T = TypeVar("T")


class Stream(Generic[E, R]):
    """Events as they arrive, then a result. Leaving it early stops the work and disconnects.

    The work starts when the stream is entered or read. If it fails, the events that came before
    are delivered first.
    """

    def __init__(self, work: Callable[[Callable[[E], None]], Coroutine[Any, Any, R]]) -> None:
        self._work = work
        self._task: asyncio.Task[R] | None = None
        self._events: deque[E] = deque()
        self._waiter: asyncio.Future[None] | None = None
        self._reader: weakref.ref[object] | None = None

    async def __aenter__(self) -> Self:
        self._started()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __aiter__(self) -> AsyncIterator[E]:
        return self._handed_out(self._all_events())

    def text(self) -> AsyncIterator[str]:
        """Only the pieces of the model's text."""
        return self._handed_out(self._text_pieces())

    @property
    def was_left(self) -> bool:
        """True right after a `break`, whose clean-up Python puts off until later."""
        return self._reader is not None and self._reader() is None

    async def result(self) -> R:
        """Waits for the end. Raises Aborted if the stream was left before that."""
        task = self._started()
        try:
            await asyncio.wait([task])
        finally:
            await self.aclose()
        if task.cancelled():
            raise Aborted(phrase("The stream was left before its end. Read all of it first."), None)
        return task.result()

    async def aclose(self) -> None:
        if (task := self._task) and not task.done():
            if not task.cancelling():
                task.cancel()
            await asyncio.wait([task])

    def _handed_out(self, reader: AsyncIterator[T]) -> AsyncIterator[T]:
        self._reader = weakref.ref(reader)
        return reader

    async def _all_events(self) -> AsyncIterator[E]:
        task, events = self._started(), self._events
        try:
            while events or not task.done():
                if events:
                    yield events.popleft()
                else:
                    # Woken once for all that one read from the socket brought.
                    self._waiter = task.get_loop().create_future()
                    await self._waiter
        finally:
            await self.aclose()
        await self.result()

    async def _text_pieces(self) -> AsyncIterator[str]:
        async for event in self._all_events():
            inner = event.assistant_message_event if isinstance(event, MessageUpdate) else event
            if type(inner) is Delta and inner.type == "text_delta":
                yield inner.delta

    def _started(self) -> asyncio.Task[R]:
        if self._task is None:
            self._task = asyncio.create_task(self._work(self._put))
            self._task.add_done_callback(self._ended)
        return self._task

    def _put(self, event: E) -> None:
        self._events.append(event)
        if self._waiter is not None:
            self._wake()

    def _ended(self, task: asyncio.Task[R]) -> None:
        if not task.cancelled():
            task.exception()  # Or asyncio would print the failure of a stream that was left.
        self._wake()

    def _wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter is not None and not waiter.done():
            waiter.set_result(None)
