"""Starting asyncio's event loop, so that a lack of file descriptors is only an OSError."""

import asyncio
import os
from collections.abc import Coroutine
from contextlib import ExitStack, closing
from typing import Any, TypeVar

T = TypeVar("T")

_LOOP_DESCRIPTORS = 3  # Its selector, and a pair of sockets.


def require_descriptors() -> None:
    """Call it before making a loop: one that is only half made prints a traceback later."""
    with ExitStack() as opened:
        for _ in range(_LOOP_DESCRIPTORS):
            opened.enter_context(open(os.devnull, "rb"))


def run_in_loop(main: Coroutine[Any, Any, T]) -> T:
    with closing(main):  # Or Python would warn that it never ran.
        require_descriptors()
        return asyncio.run(main)
