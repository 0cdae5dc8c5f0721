import asyncio
import math
from time import monotonic

from ama.adapters.clock import Alarm
from ama.adapters.wire.routes import is_local
from ama.domain.phrase import phrase
from ama.domain.settings import RequestSettings

LOCAL_PATIENCE = 6
"""A local server may load the model and read the whole prompt before its first token."""
HELD_CALL_PATIENCE = 6
"""Some servers send only keep-alives until a tool call's argument is whole, such as a long file."""
FLEX_PATIENCE_MS = 900_000
"""Vendors may queue a flex request for a quarter of an hour."""
LINGER_S = 0.25
"""After the terminal event, the wait for the body's end, which lets the connection be reused."""


class Watchdog:
    """Ends a request that stalls. Progress costs one assignment: the timer checks when it fires."""

    def __init__(
        self, limits: RequestSettings, host: str, timeout: asyncio.Timeout, *, is_flex: bool
    ) -> None:
        first_ms = limits.first_output_timeout_ms
        if first_ms is None:
            first_ms = limits.idle_timeout_ms * (LOCAL_PATIENCE if is_local(host) else 1)
            if is_flex and first_ms:
                first_ms = max(first_ms, FLEX_PATIENCE_MS)
        self._first_s = first_ms / 1000 or math.inf
        self._idle_s = limits.idle_timeout_ms / 1000 or math.inf
        self._timeout = timeout
        self._sent_at = monotonic()
        self._timer: Alarm | None = None
        self.output_at: float | None = None
        """When content last arrived, by `time.monotonic`."""
        self.held_at = -math.inf
        """When anything last arrived while a tool call was unfinished."""

    def watch(self) -> None:
        if self.output_at is None:
            left_s = self._sent_at + self._first_s - monotonic()
        else:
            left_s = self.output_at + self._allowed_gap_s(self.output_at) - monotonic()
        if left_s <= 0:
            self._timeout.reschedule(0)
        elif (wait_s := min(left_s, self._idle_s)) < math.inf:
            self._timer = Alarm(wait_s, self.watch)

    def _allowed_gap_s(self, output_at: float) -> float:
        held_s = max(0.0, self.held_at - output_at)
        return min(held_s + self._idle_s, HELD_CALL_PATIENCE * self._idle_s)

    def linger(self, seconds: float = LINGER_S) -> None:
        self.stop()
        if self._timeout.when() is None:
            self._timeout.reschedule(asyncio.get_running_loop().time() + seconds)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def complaint(self, url: str) -> str:
        if self.output_at is None:
            return phrase(
                "{url} gave no output within {seconds:g} s. "
                "Try again, or raise request.firstOutputTimeoutMs.",
                url=url,
                seconds=self._first_s,
            )
        return phrase(
            "{url} went silent for {seconds:g} s. Try again, or raise request.idleTimeoutMs.",
            url=url,
            seconds=self._allowed_gap_s(self.output_at),
        )
