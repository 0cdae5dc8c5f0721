"""Replies that come once long work is done, while later commands are already being read."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from ama.application.events import Event
from ama.application.loop.run_prompt import RunResult
from ama.application.session.session import Session
from ama.domain.errors import WorkAborted
from ama.domain.value import value
from ama.rpc import replies as r

T = TypeVar("T")
R = TypeVar("R")


@value
class Later(Generic[T]):
    """A result that does not hold up the next command."""

    deliver: Callable[[Callable[[T | BaseException], None]], None]


def once_begun(session: Session, run: asyncio.Task[RunResult]) -> Later[r.Taken]:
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

        unsubscribe = session.subscribe(watch, deltas=False)
        run.add_done_callback(ended_early)

    return Later(deliver)


async def in_background(work: Coroutine[Any, Any, T], to_reply: Callable[[T], R]) -> Later[R]:
    """Start long work, so that later commands, such as `abort`, are still read."""
    task = asyncio.create_task(work)
    await asyncio.sleep(0)  # It takes the session now, ahead of the next command.
    return when_done(task, to_reply)


def when_done(task: asyncio.Task[T], to_reply: Callable[[T], R]) -> Later[R]:
    def deliver(reply: Callable[[R | BaseException], None]) -> None:
        def done(_: object) -> None:
            ended = _outcome(task)
            reply(ended if isinstance(ended, BaseException) else to_reply(ended))

        task.add_done_callback(done)

    return Later(deliver)


def _outcome(work: asyncio.Task[T]) -> T | BaseException:
    if work.cancelled():
        return WorkAborted()
    return work.exception() or work.result()
