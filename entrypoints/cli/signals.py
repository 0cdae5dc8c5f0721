import asyncio
import signal
from collections.abc import Coroutine
from types import FrameType
from typing import Any

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def run_until_signal(main: Coroutine[Any, Any, int]) -> int:
    """Run a face. A signal cancels it, so that it ends its tools and saves; a second one kills."""
    received: list[int] = []

    async def guarded() -> int:
        loop, work = asyncio.get_running_loop(), asyncio.ensure_future(main)

        def cancel(number: int, frame: FrameType | None) -> None:
            received.append(number)
            signal.signal(number, signal.SIG_DFL)
            loop.call_soon_threadsafe(work.cancel)

        for number in _SIGNALS:
            # Under nohup, or in a background job, ama was told to ignore it.
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, cancel)
        await asyncio.wait([work])
        return 128 + received[0] if received and work.cancelled() else work.result()

    return asyncio.run(guarded())
