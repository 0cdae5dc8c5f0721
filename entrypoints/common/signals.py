import asyncio
import atexit
import os
import select
import signal
import sys
from collections.abc import Coroutine
from contextlib import closing
from types import FrameType
from typing import Any

from ama.common.event_loop import run_in_loop

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_PATIENCE_S = 0.5


def run_until_signal(main: Coroutine[Any, Any, int], output_fd: int = 1) -> int:
    """Run a face. A signal cancels it, so that it ends its tools and saves; a second one kills."""
    received: list[int] = []

    async def guarded() -> int:
        loop, work = asyncio.get_running_loop(), asyncio.ensure_future(main)

        def cancel(number: int, frame: FrameType | None) -> None:
            received.append(number)
            # A terminal that closes sends two hang-ups: the shell's and the kernel's.
            if signal.Signals(number).name != "SIGHUP":
                signal.signal(number, signal.SIG_DFL)
            elif len(received) > 1:
                return
            loop.call_soon_threadsafe(work.cancel)
            _unblock_soon(output_fd)

        for number in _SIGNALS:
            # Under nohup, or in a background job, ama was told to ignore it.
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, cancel)
        await asyncio.wait([work])
        return 128 + received[0] if received and work.cancelled() else work.result()

    with closing(main):
        return run_in_loop(guarded())


def _unblock_soon(output_fd: int) -> None:
    """A reader that has stopped reading would hold up a write, and the exit with it, for ever."""
    if sys.platform == "win32":
        return

    def drop_output_if_stuck(number: int, frame: FrameType | None) -> None:
        if not select.select([], [output_fd], [], 0)[1]:
            os.dup2(os.open(os.devnull, os.O_WRONLY), output_fd)

    signal.signal(signal.SIGALRM, drop_output_if_stuck)
    signal.setitimer(signal.ITIMER_REAL, _PATIENCE_S, _PATIENCE_S)
    atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)
