import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


async def call_aside(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await a coroutine function; run any other in a thread, where it may block."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*args, **kwargs))
            except (SystemExit, StopIteration) as error:  # An event loop can carry neither.
                outcome.set_exception(RuntimeError(f"It raised {error!r}."))
            except BaseException as error:
                outcome.set_exception(error)

    # Not the loop's pool: that is small, resolves host names too, and is waited for at exit.
    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    result = await asyncio.wrap_future(outcome)
    return await result if inspect.isawaitable(result) else result
