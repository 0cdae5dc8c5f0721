"""`/session` and `/cache`: where the tokens and the money went."""

from collections.abc import Iterable, Iterator
from typing import get_args

from ama.application.events import QuotaUpdate
from ama.application.session.stats import CacheStats, SessionStats, WarmingStats
from ama.common.commands.app import App, one_of
from ama.common.presenter import WARMING_STOPS
from ama.domain.errors import UsageError
from ama.domain.models.quota import QuotaWindow
from ama.domain.settings import WarmingMode
from ama.domain.units import counted, dollars, duration, percent, seconds_until, tokens

LabelAndText = tuple[str, str]

_WARMING: dict[WarmingMode, str] = {
    "off": "never",
    "streaming": "while tools run",
    "idle": "also after a run, where that is likely to pay",
    "auto": "also through pauses; spends while you are away",
}
_NOT_REPORTED = {
    "unknown": "no cache read or write has been reported yet",
    "silent": "not reported by this endpoint",
}


def cache_choices(app: App, typed: str) -> Iterable[str]:
    warm = (f"warm {mode}" for mode in get_args(WarmingMode))
    return warm if typed.startswith("warm ") else ("warm", "fingerprint")


async def session(app: App, _: str) -> None:
    stats, now = app.session.stats(), app.services.clock.now()
    rows = [
        ("Session", " · ".join(filter(None, (app.session.state().name, stats.session_id)))),
        ("File", stats.session_file or "not saved"),
        ("Model", str(app.session.model.ref)),
        *_usage_rows(stats),
        *_cache_rows(stats.cache, now),
        *_shared_rows(stats),
    ]
    for span, window in quota_windows(app.session.state().quota):
        at = window.resets_at
        resets = f", resets in {duration(seconds_until(at, now))}" if at else ""
        rows.append(("Quota", f"{span}: {window.used_percent:.0f}% used{resets}"))
    app.printer.table(rows)


async def cache(app: App, typed: str) -> None:
    session = app.session
    match typed.split():
        case []:
            app.printer.table(_cache_rows(session.stats().cache, app.services.clock.now()))
        case ["warm", *words]:
            current = session.state().cache.warming.mode
            if mode := await one_of(app.ui, "Warming", _WARMING, " ".join(words), current):
                session.set_warming(mode)
                app.printer.notice(f"Warming is {mode} until you leave ama: {_WARMING[mode]}.")
        case ["fingerprint"] if hashes := session.cache_fingerprint():
            app.printer.table(hashes.items())
        case ["fingerprint"]:
            app.printer.notice("Nothing has been sent yet, so there is no prefix.")
        case _:
            raise UsageError("Use /cache, /cache warm MODE or /cache fingerprint.")


def _usage_rows(stats: SessionStats) -> Iterator[LabelAndText]:
    used = stats.tokens
    said = (
        counted(stats.user_messages, "prompt"),
        counted(stats.assistant_messages, "reply", "replies"),
        counted(stats.tool_calls, "tool call"),
    )
    yield "Messages", ", ".join(said)
    yield "Context", f"{tokens(stats.context_tokens)} of {tokens(stats.context_window)} tokens"
    cached = f"{tokens(used.cache_read)} cache read, {tokens(used.cache_write)} cache write"
    yield "Tokens", f"{tokens(used.input)} in, {cached}, {tokens(used.output)} out"
    cost = dollars(stats.cost, estimated=stats.estimated_requests > 0)
    if stats.estimated_requests:
        cost += f", with {counted(stats.estimated_requests, 'request')} estimated"
    yield "Cost", cost


def _cache_rows(cache: CacheStats, now: float) -> Iterator[LabelAndText]:
    rates = f"{percent(cache.last_hit_rate)} of the last request, {percent(cache.hit_rate)} of all"
    if cache.hit_rate is None:
        rates = "no request in this session has used it yet"
    yield "Cache", _NOT_REPORTED.get(cache.reporting, rates)
    if (left_s := cache_left_s(cache, now)) is not None:
        yield "Expires", f"in {duration(left_s)}" if left_s else "it has expired"
    if cache.misses.count:
        causes = (f"{n} {cause.replace('_', ' ')}" for cause, n in cache.misses.by_reason.items())
        lost = f"{tokens(cache.re_billed_tokens)} tokens ({dollars(cache.re_billed_usd)})"
        yield "Re-billed", f"{lost}: {', '.join(causes)}"
    yield "Warming", _warming(cache.warming, now)


def _warming(warming: WarmingStats, now: float) -> str:
    parts: list[str] = [warming.mode]
    if warming.next_warm_at is not None:
        parts.append(f"next in {duration(seconds_until(warming.next_warm_at, now))}")
    elif warming.reason and warming.mode != "off":
        parts.append(f"not now: {WARMING_STOPS[warming.reason]}")
    if warming.sent:
        parts.append(f"{warming.sent} sent for {dollars(warming.cost_usd)}")
    return " · ".join(parts)


def _shared_rows(stats: SessionStats) -> Iterator[LabelAndText]:
    if tasks := stats.cache.subagents:
        cached = f"cache {percent(tasks.hit_rate)}, {tokens(tasks.re_billed_tokens)} re-billed"
        yield "Sub-tasks", f"{tasks.count} for {dollars(tasks.cost)}, {cached}"
    if plan := stats.subscription:
        providers = ", ".join(plan.by_provider)
        yield "Subscription", f"{counted(plan.requests, 'request')} on {providers}, not in the cost"


def cache_left_s(cache: CacheStats, now: float) -> float | None:
    """None where the cache's lifetime, or whether there is a cache, is unknown."""
    if cache.reporting != "reported" or cache.expires_at is None:
        return None
    return seconds_until(cache.expires_at, now)


def quota_windows(quota: QuotaUpdate | None) -> list[tuple[str, QuotaWindow]]:
    windows = filter(None, (quota.primary, quota.secondary)) if quota else ()
    return [(duration(60 * w.window_minutes) if w.window_minutes else "quota", w) for w in windows]
