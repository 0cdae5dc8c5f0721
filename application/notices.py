"""The events that people should hear of, in words. Every face says the same."""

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
from ama.domain.units import dollars, duration, tokens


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
