from ama.domain.value import value


@value
class QuotaWindow:
    used_percent: float
    resets_at: int | None = None
    """Epoch milliseconds."""
    window_minutes: int | None = None


@value
class Quota:
    """How much of a subscription is spent."""

    provider: str
    plan_type: str | None = None
    primary: QuotaWindow | None = None
    secondary: QuotaWindow | None = None
