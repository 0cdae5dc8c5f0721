from ama.domain.cache.gap import Gap
from ama.domain.cache.record import CacheRecord
from ama.domain.cache.warming import REASONS
from ama.domain.settings import WarmingMode


def advice_for_expiry(
    gap: Gap,
    record: CacheRecord,
    mode: WarmingMode,
    min_savings_usd: float,
    not_warmed_because: str | None,
    *,
    is_subtask: bool = False,
) -> str:
    """The setting that would have kept the cache alive until the request of this `record`."""
    was_long = gap.record.retention == "long"
    better: WarmingMode = "auto" if gap.phase == "idle" else "streaming"
    would_help = mode == "off" or (gap.phase == "idle" and mode != "auto")
    if would_help and gap.cross(better, min_savings_usd, long=was_long).is_live:
        setting = "cache.warmSubagents true" if is_subtask else f'cache.warming "{better}"'
        return f"{setting} would have kept it."
    if not was_long and record.long_ttl_s and gap.seconds < record.long_ttl_s:
        if record.retention == "long":
            return "Long retention is now in use, and outlasts such a gap."
        return 'cache.retention "long" would have kept it.'
    why = record.unwarmable or ("no_ttl" if record.short_ttl_s is None else not_warmed_because)
    # A reason that lies in the mode is no reason, as no mode would have done.
    if why and why not in ("off", "run_ended", "waiting_for_user", "max_duration"):
        return f"It was not warmed: {REASONS[why]}."
    return "No setting keeps this cache for that long."
