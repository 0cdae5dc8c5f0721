"""Spreading a long computation over the machine's cores."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

LEAST_ITEMS_PER_PROCESS = 100
"""With fewer, a process takes longer to start than it saves."""
_MOST_PROCESSES = 4


def map_in_processes(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """As `map`. The work, items and results must be fit to pickle."""
    count = min(len(items) // LEAST_ITEMS_PER_PROCESS, os.cpu_count() or 1, _MOST_PROCESSES)
    if count < 2:
        return map(work, items)
    from multiprocessing import Pool

    try:
        # Ctrl+C is left to this process, which then ends the others.
        pool = Pool(count, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    except (ImportError, OSError):  # Some containers have no semaphores.
        return map(work, items)

    def results() -> Iterator[R]:
        with pool:
            yield from pool.imap(work, items, chunksize=LEAST_ITEMS_PER_PROCESS // 4)

    return results()
