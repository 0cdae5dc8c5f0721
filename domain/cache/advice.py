from ama.domain.cache.record import CacheRecord
from ama.domain.cache.warming import REASONS, Phase, warms_in, within_time_limit
from ama.domain.settings import WarmingMode


def advice_for_expiry(
    record: CacheRecord, gap_s: float, mode: WarmingMode, not_warmed_because: str | None
) -> str:
    """The setting that would have kept the cache alive through this gap."""
    phase: Phase = "idle" if record.after_pause else "streaming"
    warmable = record.short_ttl_s is not None and within_time_limit(phase, gap_s)
    blocked = not_warmed_because in ("subscription", "thinking_budget", "no_price", "ttl_too_short")
    if warmable and not blocked:
        if record.after_pause and mode != "auto":
            return 'cache.warming "auto" would have kept it.'
        if not warms_in(mode, phase):
            return 'cache.warming "streaming" would have kept it.'
    if record.long_ttl_s and gap_s < record.long_ttl_s:
        if record.retention == "long":
            return "Long retention is now in use, and outlasts such a gap."
        return 'cache.retention "long" would have kept it.'
    if (warmable or record.short_ttl_s is None) and not_warmed_because:
        why = "no_ttl" if record.short_ttl_s is None and not blocked else not_warmed_because
        return f"It was not warmed: {REASONS[why]}."
    return "No setting keeps this cache for that long."
