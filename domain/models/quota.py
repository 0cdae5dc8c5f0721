from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class QuotaWindow:
    used_percent: float
    resets_at: int | None = None
    """Epoch milliseconds."""
    window_minutes: int | None = None


@dataclass(frozen=True, slots=True)
class Quota:
    """How much of a subscription is spent."""

    provider: str
    plan_type: str | None = None
    primary: QuotaWindow | None = None
    secondary: QuotaWindow | None = None
