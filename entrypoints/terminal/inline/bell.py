"""The bell that calls back a user who has left the keyboard."""

import asyncio
from collections.abc import Callable

AWAY_S = 5.0


class Bell:
    """Rings once the keyboard has rested for a while, and only once until the next key."""

    def __init__(self, ring: Callable[[], None]) -> None:
        self._ring = ring
        self._key_pressed_at = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def ring_if_away(self) -> None:
        if self._timer is None:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_at(self._key_pressed_at + AWAY_S, self._ring)

    def reset(self) -> None:
        """The user is here, so a ring that is still to come is dropped."""
        if self._timer:
            self._timer.cancel()
        self._timer, self._key_pressed_at = None, asyncio.get_running_loop().time()
