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
from ama.domain.cache.miss import explain, worth_announcing
from ama.domain.cache.record import Miss
from ama.domain.notice import Level, Notice
from ama.domain.units import dollars, duration, tokens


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
        case ContextPressure(percent, _, left, None) if cache_notices:
            return "info", Notice("context_filling", {"percent": percent, "tokens": left})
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


def _miss_of(event: CacheMiss) -> Miss:
    size, cost = event.missed_tokens, event.missed_cost
    return Miss(size, event.reason, event.idle_ms, cost, change=event.change, fix=event.fix)


def notice_of(event: Event, *, cache_notices: bool) -> Notification | None:
    match event:
        case Notification():
            return event
        case AutoRetryStart() | ModelFallback():
            return Notification("warn", setback_text(event))
        case LimitReached("turns", _, limit):
            return Notification("warn", f"Stopped at the limit of {limit} turns.")
        case LimitReached("repeats", count):
            circle = f"the model made the same call {count} times with the same result"
            return Notification("warn", f"Stopped: {circle}. Tell it how to go on.")
        case LimitReached("cost", spent, limit):
            return Notification(
                "warn", f"Stopped at {dollars(spent)}; the limit is {dollars(limit)}."
            )
        case CompactionEnd(result=result) if result:
            sizes = f"{tokens(result.tokens_before)} to about {tokens(result.tokens_after)}"
            return Notification("info", f"Compacted the conversation from {sizes} tokens.")
        case CompactionEnd(error=error) if error:
            return Notification("warn", f"Compaction failed, and nothing was lost. {error}")
    return _cache_notice(event) if cache_notices else None


def setback_text(event: AutoRetryStart | ModelFallback) -> str:
    if isinstance(event, AutoRetryStart):
        wait = duration(event.delay_ms / 1000)
        return f"Retry {event.attempt} of {event.max_attempts} in {wait}. {event.error_message}"
    reread = f"it re-reads {tokens(event.reread_tokens)} tokens ({dollars(event.reread_cost)})"
    return f"Moving from {event.from_} to {event.to}; {reread}. Why: {event.reason}"


def _cache_notice(event: Event) -> Notification | None:
    if isinstance(event, CacheMiss):
        miss = Miss(
            event.missed_tokens,
            event.reason,
            event.idle_ms,
            event.missed_cost,
            where=event.where,
            advice=event.advice,
        )
        if worth_announcing(miss):
            return Notification("warn", f"Cache miss, {explain(miss)}")
    if isinstance(event, ContextPressure):
        turns = event.estimated_turns_left
        left = "" if turns is None else f", about {turns} turns"
        room = f"{tokens(event.remaining_tokens)} tokens left{left}"
        return Notification("info", f"The context is {event.percent:.0f}% full: {room}.")
    return None
