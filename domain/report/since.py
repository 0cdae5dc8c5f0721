import re
from datetime import datetime, tzinfo

from ama.domain.errors import UsageError

_UNIT_MS = {"h": 3_600_000, "d": 86_400_000, "w": 604_800_000}


def parse_since(text: str, now_ms: int, zone: tzinfo | None = None) -> int:
    """Epoch milliseconds for an age such as `7d`, or for a date, local unless it says otherwise."""
    if age := re.fullmatch(r"(\d{1,6})([hdw])", text):
        return now_ms - int(age[1]) * _UNIT_MS[age[2]]
    try:
        moment = datetime.fromisoformat(text)
        return round(moment.replace(tzinfo=moment.tzinfo or zone).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            f"--since {text!r} is no date or age. Write it like 2026-10-01, 12h, 7d or 4w."
        ) from None
