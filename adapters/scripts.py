"""Runs scripts in Monty, a Python interpreter with no access to the system, in its own process.

Only Monty's blocking interface is used, from a thread that Python owns and joins. Its async one
calls into Python from threads of its own, and one that does so while Python exits aborts ama.
"""

import asyncio
import io
import json
import os
import signal
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from importlib.metadata import files
from typing import Any, TypeVar

import pydantic_monty as monty

from ama.application.ports.scripts import ScriptFunction, ScriptOutput
from ama.domain.errors import ToolError
from ama.domain.units import MB

T = TypeVar("T")

CPU_LIMIT_S = 10
MEMORY_LIMIT_MB = 256
MAX_CALLS = 1000
MAX_VALUE_MB = 10
_PRELUDE = "import asyncio, json, re"


async def run_script(
    script: str, functions: Mapping[str, ScriptFunction], output: ScriptOutput
) -> None:
    worker, calls = _Worker(), _Calls(functions)
    printed, returned = _Printed(worker.interrupt), ""
    try:
        session = await worker.step(worker.open)
        state = await worker.step(partial(session.feed_start, script, print_callback=printed))
        while not isinstance(state, monty.MontyComplete):
            state = await worker.step(await calls.answer(state))
        returned = await worker.step(partial(_result_text, state))
        output.error = calls.complaint()
    except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
        output.error = error.display()
    except (monty.MontyError, ToolError) as error:
        reason = error.message if isinstance(error, ToolError) else error
        output.error = f"The script was stopped: {reason}"
    finally:
        worker.close()
        output.text = printed.text.getvalue() + returned
        if printed.is_full:
            output.error = f"The script was stopped: it printed over {MAX_VALUE_MB} MB."
        await calls.cancel()


class _Printed:
    """Collects what a script prints. Past its limit, Monty's collector lets the script run on."""

    def __init__(self, interrupt: Callable[[], None]) -> None:
        self.text = io.StringIO()
        self.is_full = False
        self._interrupt = interrupt

    def __call__(self, stream: str, piece: str) -> None:
        if not self.is_full:
            self.text.write(piece)
            self.is_full = self.text.tell() > MAX_VALUE_MB * MB
            if self.is_full:
                self._interrupt()


class _Worker:
    """One script's process, and the thread that waits for it."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="script")
        self._open = ExitStack()
        self._pid: int | None = None
        self._is_busy = False

    def open(self) -> monty.MontySession:
        pool = self._open.enter_context(monty.Monty(binary_path=_program(), min_processes=0))
        limits: monty.ResourceLimits = {
            "max_feed_duration_secs": CPU_LIMIT_S,
            "max_memory": MEMORY_LIMIT_MB * MB,
            "max_suspensions": 10 * MAX_CALLS,
        }
        checkout = pool.checkout(limits=limits, os_policy={"sleep": "call_host"})
        session = self._open.enter_context(checkout)
        self._pid = session.worker_pid
        session.feed_run(_PRELUDE)
        return session

    async def step(self, work: Callable[[], T]) -> T:
        def marked() -> T:
            try:
                return work()
            finally:
                self._is_busy = False

        self._is_busy = True
        return await asyncio.wrap_future(self._thread.submit(marked))

    def interrupt(self) -> None:
        if self._is_busy and self._pid:  # Nothing else interrupts a script that computes.
            with suppress(OSError):
                os.kill(self._pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def close(self) -> None:
        """It does not wait: the thread ends the process, and Python joins the thread at exit."""
        self.interrupt()
        self._thread.submit(self._open.close)
        self._thread.shutdown(wait=False)


class _Calls:
    """A script's calls. They start when it next waits, so a stray one at its end never does."""

    def __init__(self, functions: Mapping[str, ScriptFunction]) -> None:
        self._functions = functions
        self._count = 0
        self._asked: dict[int, Callable[[], Awaitable[Any]]] = {}
        self._running: dict[int, asyncio.Future[Any]] = {}

    async def answer(self, state: Any) -> Callable[[], Any]:
        """The step that lets the script go on."""
        if isinstance(state, monty.FutureSnapshot):
            return partial(state.resume, await self._settled(state.pending_call_ids))
        if isinstance(state, monty.NameLookupSnapshot):
            name = state.variable_name
            is_known = name in self._functions
            return partial(state.resume, value=_stand_in(name)) if is_known else state.resume
        if not state.is_os_function:
            return partial(self._accept, state)
        if state.function_name == "time.sleep":
            await asyncio.sleep(*state.args)
            return partial(state.resume, {"return_value": None})
        if state.function_name == "asyncio.sleep":
            self._asked[state.call_id] = partial(asyncio.sleep, *state.args)
            return partial(state.resume, {"future": ...})
        refusal = PermissionError("A script reaches files and the system only through the tools.")
        return partial(state.resume, {"exception": refusal})

    def _accept(self, call: monty.FunctionSnapshot) -> Any:
        name = call.function_name
        if name not in self._functions:
            known = ", ".join(self._functions)
            return call.resume({"exception": NameError(f"There is no {name}. Tools: {known}.")})
        self._count += 1
        if self._count > MAX_CALLS:
            raise ToolError(f"it may make {MAX_CALLS} calls.")
        arguments = json.loads(_as_json([call.args, call.kwargs]))
        self._asked[call.call_id] = partial(self._functions[name], *arguments)
        return call.resume({"future": ...})

    async def _settled(self, awaited: list[int]) -> dict[int, monty.ExternalSettledResult]:
        self._running |= {n: asyncio.ensure_future(start()) for n, start in self._asked.items()}
        self._asked.clear()
        done, _ = await asyncio.wait(
            [self._running[n] for n in awaited], return_when=asyncio.FIRST_COMPLETED
        )
        return {n: _outcome(self._running.pop(n)) for n in awaited if self._running[n] in done}

    def complaint(self) -> str:
        left = len(self._asked) + sum(not task.done() for task in self._running.values())
        return f"Calls that nothing awaited were cancelled: {left}. Use await." if left else ""

    async def cancel(self) -> None:
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)


def _outcome(task: asyncio.Future[Any]) -> monty.ExternalSettledResult:
    try:
        return {"return_value": task.result()}
    except ToolError as error:
        return {"exception": RuntimeError(error.message)}


def _stand_in(name: str) -> Callable[[], None]:
    """A tool as a value. Monty keeps only its name, and asks for it by that when it is called."""

    def function() -> None: ...

    function.__name__ = name
    return function


def _result_text(end: monty.MontyComplete) -> str:
    result = end.output
    return "" if result is None else result if isinstance(result, str) else _as_json(result)


def _as_json(data: Any) -> str:
    """Piece by piece: lists that share their items can stand for more text than memory holds."""
    encoder = json.JSONEncoder(
        ensure_ascii=False, default=lambda x: list(x) if isinstance(x, set | frozenset) else str(x)
    )
    pieces, size = [], 0
    try:
        for piece in encoder.iterencode(data):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_VALUE_MB * MB:
                raise ToolError(f"it passed on a value of over {MAX_VALUE_MB} MB.")
    except (TypeError, ValueError, RecursionError) as error:
        raise ToolError(f"it passed on a value that is not JSON ({error}).") from error
    return "".join(pieces)


def _program() -> str | None:
    """The one that was installed with the library, and never a namesake on PATH."""
    installed = files("pydantic-monty-runtime") or ()
    return next((str(file.locate()) for file in installed if file.stem == "monty"), None)
