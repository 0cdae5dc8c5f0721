"""`/session`, `/cache` and `/context`: where the tokens and the money go."""

from collections.abc import Iterable, Iterator
from typing import get_args

from ama.application.events import QuotaUpdate
from ama.application.session.stats import CacheStats, SessionStats, WarmingStats
from ama.common.commands.app import App, one_of
from ama.common.presenter import WARMING_STOPS, request_count
from ama.domain.errors import UsageError
from ama.domain.phrase import joined, phrase, plural, translatable, with_commas
from ama.domain.report.context import ContextPart, PartKind
from ama.domain.settings import WarmingMode
from ama.domain.units import dollars, duration, percent, seconds_until, tokens
from ama.domain.usage import QuotaWindow

LabelAndText = tuple[str, str]

_WARMING: dict[WarmingMode, str] = {
    "off": phrase("never"),
    "streaming": phrase("while tools run"),
    "idle": phrase("also after a run, where that is likely to pay"),
    "auto": phrase("also through pauses; spends while you are away"),
}
_NOT_REPORTED = {
    "unknown": phrase("no cache read or write has been reported yet"),
    "silent": phrase("not reported by this endpoint"),
}
_MISSES = translatable(
    {
        "idle": "{count} idle",
        "prefix_changed": "{count} prefix changed",
        "model_changed": "{count} model changed",
        "subtask": "{count} subtask",
        "evicted": "{count} evicted",
    }
)
_KINDS: dict[PartKind, str] = translatable(
    {
        "instructions": "Instructions: {name}",
        "tools": "Tool definitions",
        "summary": "Summary",
        "prompts": "Your prompts",
        "notes": "Notes to the model",
        "replies": "Replies",
        "thinking": "Earlier thinking",
        "results": "Results of {name}",
    }
)


def cache_choices(app: App, typed: str) -> Iterable[str]:
    warm = (f"warm {mode}" for mode in get_args(WarmingMode))
    return warm if typed.startswith("warm ") else ("warm", "fingerprint")


async def session(app: App, _: str) -> None:
    stats, now = app.session.stats(), app.services.clock.now()
    rows = [
        (phrase("Session"), " · ".join(filter(None, (app.session.state().name, stats.session_id)))),
        (phrase("File"), stats.session_file or phrase("not saved")),
        (phrase("Model"), str(app.session.model.ref)),
        *_usage_rows(stats),
        *_cache_rows(stats.cache, now),
        *_shared_rows(stats),
    ]
    for span, window in quota_windows(app.session.state().quota):
        used = phrase("{span}: {percent:.0f}% used", span=span, percent=window.used_percent)
        if window.resets_at:
            wait = duration(seconds_until(window.resets_at, now))
            used = phrase("{used}, resets in {time}", used=used, time=wait)
        rows.append((phrase("Quota"), used))
    app.printer.table(rows)


async def cache(app: App, typed: str) -> None:
    session = app.session
    match typed.split():
        case []:
            app.printer.table(_cache_rows(session.stats().cache, app.services.clock.now()))
        case ["warm", *words]:
            current = session.state().cache.warming.mode
            if mode := await one_of(app.ui, phrase("Warming"), _WARMING, " ".join(words), current):
                session.set_warming(mode)
                told = phrase(
                    "Warming is {mode} until you leave ama: {when}.", mode=mode, when=_WARMING[mode]
                )
                app.printer.notice(told)
        case ["fingerprint"] if hashes := session.cache_fingerprint():
            app.printer.table(hashes.items())
        case ["fingerprint"]:
            app.printer.notice(phrase("Nothing has been sent yet, so there is no prefix."))
        case _:
            raise UsageError(phrase("Use /cache, /cache warm MODE or /cache fingerprint."))


def _usage_rows(stats: SessionStats) -> Iterator[LabelAndText]:
    said = (
        plural("{count:,} prompt", "{count:,} prompts", stats.user_messages),
        plural("{count:,} reply", "{count:,} replies", stats.assistant_messages),
        plural("{count:,} tool call", "{count:,} tool calls", stats.tool_calls),
    )
    yield phrase("Messages"), with_commas(said)
    used, window = tokens(stats.context_tokens), tokens(stats.context_window)
    yield phrase("Context"), phrase("{used} of {window} tokens", used=used, window=window)
    counts = phrase(
        "{input} in, {read} cache read, {written} cache write, {output} out",
        input=tokens(stats.tokens.input),
        read=tokens(stats.tokens.cache_read),
        written=tokens(stats.tokens.cache_write),
        output=tokens(stats.tokens.output),
    )
    yield phrase("Tokens"), counts
    cost = dollars(stats.cost, estimated=stats.estimated_requests > 0)
    if stats.estimated_requests:
        estimated = request_count(stats.estimated_requests)
        cost = phrase("{cost}, with {requests} estimated", cost=cost, requests=estimated)
    yield phrase("Cost"), cost


def _cache_rows(cache: CacheStats, now: float) -> Iterator[LabelAndText]:
    last, overall = percent(cache.last_hit_rate), percent(cache.hit_rate)
    rates = phrase("{last} of the last request, {overall} of all", last=last, overall=overall)
    if cache.hit_rate is None:
        rates = phrase("no request in this session has used it yet")
    yield phrase("Cache"), _NOT_REPORTED.get(cache.reporting, rates)
    if (left_s := cache_left_s(cache, now)) is not None:
        expires = phrase("in {time}" if left_s else "it has expired", time=duration(left_s))
        yield phrase("Expires"), expires
    if cache.misses.count:
        causes = (phrase(_MISSES[cause], count=n) for cause, n in cache.misses.by_reason.items())
        lost = phrase(
            "{tokens} tokens ({cost}): {causes}",
            tokens=tokens(cache.re_billed_tokens),
            cost=dollars(cache.re_billed_usd),
            causes=with_commas(causes),
        )
        yield phrase("Re-billed"), lost
    yield phrase("Warming"), _warming(cache.warming, now)


def _warming(warming: WarmingStats, now: float) -> str:
    parts: list[str] = [warming.mode]
    if warming.next_warm_at is not None:
        wait = duration(seconds_until(warming.next_warm_at, now))
        parts.append(phrase("next in {time}", time=wait))
    elif warming.reason and warming.mode != "off":
        parts.append(phrase("not now: {reason}", reason=phrase(WARMING_STOPS[warming.reason])))
    if warming.sent:
        cost = dollars(warming.cost_usd)
        parts.append(phrase("{count} sent for {cost}", count=warming.sent, cost=cost))
    return joined(parts, " · ")


def _shared_rows(stats: SessionStats) -> Iterator[LabelAndText]:
    if tasks := stats.cache.subagents:
        spent = phrase(
            "{count} for {cost}, cache {rate}, {tokens} re-billed",
            count=tasks.count,
            cost=dollars(tasks.cost),
            rate=percent(tasks.hit_rate),
            tokens=tokens(tasks.re_billed_tokens),
        )
        yield phrase("Sub-tasks"), spent
    if plan := stats.subscription:
        used = phrase(
            "{requests} on {providers}, not in the cost",
            requests=request_count(plan.requests),
            providers=with_commas(plan.by_provider),
        )
        yield phrase("Subscription"), used


def cache_left_s(cache: CacheStats, now: float) -> float | None:
    """None where the cache's lifetime, or whether there is a cache, is unknown."""
    if cache.reporting != "reported" or cache.expires_at is None:
        return None
    return seconds_until(cache.expires_at, now)


def quota_windows(quota: QuotaUpdate | None) -> list[tuple[str, QuotaWindow]]:
    windows = filter(None, (quota.primary, quota.secondary)) if quota else ()
    return [(duration(60 * w.window_minutes) if w.window_minutes else "quota", w) for w in windows]


async def context(app: App, _: str) -> None:
    usage = app.session.context_usage()
    if not usage.parts:
        app.printer.notice(phrase("Nothing has been sent yet, so the context is empty."))
        return

    def figures(size: int, usd: float | None) -> str:
        return phrase(
            "{tokens:>6} tokens {share:>5.0%}  {cost} a turn",
            tokens=tokens(size),
            share=size / usage.tokens,
            cost=dollars(usd),
        )

    rows = [(_label(part), figures(part.tokens, part.cost_per_turn)) for part in usage.parts]
    rows.append((phrase("Total"), figures(usage.tokens, usage.cost_per_turn)))
    if usage.cost_uncached != usage.cost_per_turn:
        cost = phrase("{cost} for that turn", cost=dollars(usage.cost_uncached))
        rows.append((phrase("After a cache miss"), cost))
    if usage.context_window:
        window = phrase("{tokens} tokens", tokens=tokens(usage.context_window))
        rows.append((phrase("Window"), window))
    if usage.compacts_at:
        limit = phrase("at {tokens} tokens", tokens=tokens(usage.compacts_at))
        rows.append((phrase("Compaction"), limit))
    app.printer.table(rows)


def _label(part: ContextPart) -> str:
    return phrase(_KINDS[part.kind], name=part.name)
