"""Which events a person should hear of, as notices. A face has the presenter word them."""

from ama.application.events import (
    AutoRetryStart,
    CacheMiss,
    CompactionEnd,
    ContextPressure,
    Event,
    LimitReached,
    ModelFallback,
    Notification,
)
from ama.application.ports.tools import JobState
from ama.domain.cache.record import Miss, worth_announcing
from ama.domain.notice import Level, Notice
from ama.domain.text import one_line


def announcement(event: Event, *, cache_notices: bool) -> tuple[Level, Notice] | None:
    match event:
        case Notification():
            return event.level, Notice(event.code, event.fields)
        case AutoRetryStart() | ModelFallback():
            return "warn", setback_notice(event)
        case LimitReached("turns", _, limit):
            return "warn", Notice("turn_limit", {"limit": limit})
        case LimitReached("repeats", count):
            return "warn", Notice("repeat_limit", {"count": count})
        case LimitReached("cost", spent, limit):
            return "warn", Notice("cost_limit", {"spent": spent, "limit": limit})
        case CompactionEnd(result=result) if result:
            before, after = result.tokens_before, result.tokens_after
            return "info", Notice("compacted", {"before": before, "after": after})
        case CompactionEnd(error=error) if error:
            return "warn", Notice("compaction_failed", {"error": error})
        case CacheMiss() if cache_notices and worth_announcing(miss := _miss_of(event)):
            return "warn", Notice("cache_miss", {"miss": miss})
        case ContextPressure(percent, _, left, None | 0) if cache_notices:
            return "info", Notice("context_filling", {"percent": percent, "tokens": left})
        case ContextPressure(percent, _, left, 1) if cache_notices:
            return "info", Notice("context_filling_one_turn", {"percent": percent, "tokens": left})
        case ContextPressure(percent, _, left, turns) if cache_notices:
            room = {"percent": percent, "tokens": left, "turns": turns}
            return "info", Notice("context_filling_turns", room)
    return None


def setback_notice(event: AutoRetryStart | ModelFallback) -> Notice:
    if isinstance(event, AutoRetryStart):
        return Notice(
            "retry",
            {
                "attempt": event.attempt,
                "attempts": event.max_attempts,
                "seconds": event.delay_ms / 1000,
                "error": event.error_message,
            },
        )
    return Notice(
        "fallback",
        {
            "source": str(event.from_),
            "target": str(event.to),
            "tokens": event.reread_tokens,
            "cost": event.reread_cost,
            "reason": Notice(event.code) if event.code == "model_may_be_back" else event.reason,
        },
    )


def job_notice(job: JobState) -> Notice:
    command = one_line(job.command[:200])
    if job.status == "stopped":
        return Notice("job_stopped", {"id": job.id, "command": command})
    return Notice("job_exited", {"id": job.id, "command": command, "exitCode": job.exit_code})


def _miss_of(event: CacheMiss) -> Miss:
    size, cost = event.missed_tokens, event.missed_cost
    return Miss(size, event.reason, event.idle_ms, cost, change=event.change, fix=event.fix)
