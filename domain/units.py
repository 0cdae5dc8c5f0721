"""Figures as people read them. Unknown is `?`, never 0."""

MB = 1024 * 1024


def dollars(usd: float | None, *, estimated: bool = False) -> str:
    if usd is None:
        return "$?"
    amount = f"${usd:,.2f}" if usd == 0 or abs(usd) >= 0.1 else f"${usd:.4f}"
    return f"~{amount}" if estimated and usd else amount


def tokens(count: int | None) -> str:
    if count is None:
        return "?"
    if count < 1000:
        return str(count)
    scaled, unit = (count / 1e6, "M") if count >= 999_500 else (count / 1e3, "k")
    return f"{scaled:.0f}{unit}" if scaled >= 100 else f"{scaled:.3g}{unit}"


def percent(share: float | None) -> str:
    return "—" if share is None else f"{share:.0%}" if share < 0.99 else f"{share:.1%}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "m"), (rest, "s")]
    lead = next((i for i, (amount, _) in enumerate(parts) if amount), 3)
    return " ".join(f"{n}{unit}" for n, unit in parts[lead : lead + 2] if n) or "0s"


def seconds_until(epoch_ms: int, now_s: float) -> float:
    """The time left until that moment; 0 once it has passed."""
    return max(0.0, epoch_ms / 1000 - now_s)
