"""Plain `ama`. The prompt is drawn first; the rest loads while the user begins to type."""

import asyncio
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from ama.common.invocation import Invocation
from ama.common.signals import run_until_signal
from ama.terminal.ui import TerminalUI

if TYPE_CHECKING:
    from ama.terminal.first_run import SetupSteps

_STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


def run_terminal(invocation: Invocation, steps: "SetupSteps", *, plain: bool) -> int:
    ui = _ui(invocation, plain=plain)
    was_set_up = False
    while True:
        # A set-up command has prompts and an event loop of its own, so the interface closes first.
        set_up: list[Callable[[], None]] = []
        with _signals_restored():
            code = run_until_signal(
                _converse(invocation, ui, steps, set_up.append, was_set_up=was_set_up)
            )
        if not set_up:
            return code
        set_up[0]()
        was_set_up = True


def _ui(invocation: Invocation, *, plain: bool) -> TerminalUI:
    is_dumb = invocation.startup.environ.get("TERM") in ("dumb", "unknown")
    if plain or is_dumb or not (sys.stdin.isatty() and sys.stdout.isatty()):
        from ama.terminal.plain import PlainUI

        return PlainUI()
    from ama.terminal.inline.ui import InlineUI

    return InlineUI()


async def _converse(
    invocation: Invocation,
    ui: TerminalUI,
    steps: "SetupSteps",
    set_up_next: Callable[[Callable[[], None]], None],
    *,
    was_set_up: bool,
) -> int:
    # The interface closes first, so a second signal during clean-up leaves the terminal usable.
    async with AsyncExitStack() as cleanup, ui.opened():
        await asyncio.to_thread(import_module, "ama.terminal.startup")
        from ama.terminal.startup import TerminalStartup

        startup = TerminalStartup(invocation, ui, steps)
        if step := await startup.run(cleanup, was_set_up=was_set_up):
            set_up_next(step)
    return startup.exit_code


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
