"""Plain `ama`. The prompt is drawn first; the rest loads while the user begins to type."""

import asyncio
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from importlib import import_module

from ama.cli.invocation import Invocation
from ama.cli.signals import run_until_signal
from ama.terminal.face import Face

_STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


def run_terminal(invocation: Invocation, *, plain: bool) -> int:
    face = _face(invocation, plain=plain)
    while True:
        # A set-up command has prompts and an event loop of its own, so it runs between two faces.
        set_up: list[Callable[[], None]] = []
        with _signals_restored():
            code = run_until_signal(_converse(invocation, face, set_up.append))
        if not set_up:
            return code
        set_up[0]()


def _face(invocation: Invocation, *, plain: bool) -> Face:
    is_dumb = invocation.launch.environ.get("TERM") in ("dumb", "unknown")
    if plain or is_dumb or not (sys.stdin.isatty() and sys.stdout.isatty()):
        from ama.terminal.plain import PlainFace

        return PlainFace()
    from ama.terminal.inline.face import InlineFace

    return InlineFace()


async def _converse(
    invocation: Invocation, face: Face, set_up_next: Callable[[Callable[[], None]], None]
) -> int:
    # The face closes first, so the terminal is sound even if a second signal cuts clean-up short.
    async with AsyncExitStack() as cleanup, face.opened():
        await asyncio.to_thread(import_module, "ama.terminal.launch")
        from ama.terminal.launch import Launcher

        launcher = Launcher(invocation, face)
        if step := await launcher.run(cleanup):
            set_up_next(step)
    return launcher.exit_code


@contextmanager
def _signals_restored() -> Iterator[None]:
    numbers = [getattr(signal, name) for name in _STOPPING_SIGNALS if hasattr(signal, name)]
    before = {number: signal.getsignal(number) for number in numbers}
    if sys.platform != "win32":
        signal.signal(signal.SIGQUIT, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
