"""Calling a user's function without blocking the event loop."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from ama.domain.phrase import phrase


async def run_in_thread(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Run a function in a thread, where it may block. An async one is simply awaited."""
    try:
        run = (
            function if inspect.iscoroutinefunction(function) else partial(_in_new_thread, function)
        )
        result = await run(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result
    except SystemExit as error:
        raise RuntimeError(
            phrase("It tried to end the program: {error}.", error=repr(error))
        ) from error
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError(phrase("Something that it waited for was cancelled.")) from error


async def _in_new_thread(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*args, **kwargs))
            except StopIteration as error:  # A future cannot carry it.
                outcome.set_exception(RuntimeError(phrase("It raised {error}.", error=repr(error))))
            except BaseException as error:
                outcome.set_exception(error)

    # Not the loop's pool: that is small, resolves host names too, and is waited for at exit.
    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(outcome)
