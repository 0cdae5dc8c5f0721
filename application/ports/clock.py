from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Epoch seconds."""

    async def sleep(self, seconds: float) -> None: ...


def now_ms(clock: Clock) -> int:
    return round(clock.now() * 1000)
