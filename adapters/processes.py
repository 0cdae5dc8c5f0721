"""Spreading the reading of many files over the machine's cores."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

R = TypeVar("R")

LEAST_BYTES_PER_PROCESS = 10_000_000
"""With less to read, a process takes longer to start than it saves."""
_OPENING_BYTES = 10_000
"""Opening a file takes about as long as reading this much of one."""
_MOST_PROCESSES = 4
_BATCHES_PER_PROCESS = 40
"""Enough that the processes end at about the same time."""


def map_files(work: Callable[[str], R], paths: Sequence[str]) -> Iterator[R]:
    """As `map`. The work and its results must be fit to pickle."""
    count = _processes_worth_starting(paths)
    if count < 2:
        return map(work, paths)
    from multiprocessing import Pool

    try:
        # Ctrl+C is left to this process, which then ends the others.
        pool = Pool(count, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    except (ImportError, OSError):  # Some containers have no semaphores.
        return map(work, paths)

    def results() -> Iterator[R]:
        with pool:
            yield from pool.imap(work, paths, 1 + len(paths) // (count * _BATCHES_PER_PROCESS))

    return results()


def _processes_worth_starting(paths: Sequence[str]) -> int:
    most, total_bytes = min(len(paths), os.cpu_count() or 1, _MOST_PROCESSES), 0
    for path in paths:
        with suppress(OSError):
            total_bytes += _OPENING_BYTES + os.path.getsize(path)
        if total_bytes >= most * LEAST_BYTES_PER_PROCESS:
            break
    return min(most, total_bytes // LEAST_BYTES_PER_PROCESS)
