"""The one synchronous entry."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, Unpack, overload

from ama.common.event_loop import require_descriptors
from ama.domain.errors import reporting_os_errors
from ama.sdk.client import Client
from ama.sdk.options import Pictures, RunOptions
from ama.sdk.results import Result

T = TypeVar("T")


@overload
def run(
    prompt: str,
    *,
    images: Pictures = (),
    config: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Result[str]: ...
@overload
def run(
    prompt: str,
    *,
    output_type: type[T],
    images: Pictures = (),
    config: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Result[T]: ...
def run(prompt: str, *, config: Mapping[str, Any] | None = None, **options: Any) -> Result[Any]:
    """`Client.run` without `await`. It also works where an event loop runs, as in a notebook."""

    async def once() -> Result[Any]:
        async with Client(config=config) as client:
            result: Result[Any] = await client.run(prompt, **options)
        return result

    return _wait_for(once)


def _wait_for(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """In a thread with a loop of its own, which leaves the caller's loop and signals alone."""
    with reporting_os_errors():
        require_descriptors()
        loop = asyncio.new_event_loop()
    task = loop.create_task(work())

    def drive() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(drive).result()
        finally:  # Ctrl+C ends the work too.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(task.cancel)
    with reporting_os_errors():
        return task.result()
