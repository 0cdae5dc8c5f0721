"""A session's figures. Field names are those of the RPC protocol, in snake case."""

from collections.abc import Mapping

from ama.application.cache.keeper import CacheKeeper
from ama.application.cache.view import CacheSnapshot, WarmingStatus
from ama.application.loop.context_watch import ContextWatch
from ama.application.session.transcript import Transcript
from ama.domain.cache.record import CacheState
from ama.domain.cache.warming import Phase
from ama.domain.conversation.tally import Tally, hit_rate_of
from ama.domain.settings import WarmingMode
from ama.domain.value import value


@value
class Tokens:
    """Token counts. `input` leaves out what was read from the cache or written to it."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    total: int


@value
class Misses:
    count: int
    by_reason: Mapping[str, int]


@value
class SubtaskStats:
    """The part of a session's totals that its sub-tasks used."""

    count: int
    hit_rate: float | None
    re_billed_tokens: int
    cost: float | None


@value
class SubscriptionStats:
    requests: int
    by_provider: Mapping[str, Mapping[str, int]]


@value
class WarmingStats:
    mode: WarmingMode
    state: str
    phase: Phase | None
    next_warm_at: int | None
    reason: str | None
    sent: int
    cost_usd: float
    expected_savings_usd: float | None


@value
class CacheStats:
    """How well the prompt cache has worked, and its state now."""

    reporting: CacheState
    last_hit_rate: float | None
    hit_rate: float | None
    re_billed_tokens: int
    re_billed_usd: float | None
    misses: Misses
    granularity: int | None
    expires_at: int | None
    """Epoch milliseconds, where the lifetime is known."""
    context_remaining_tokens: int | None
    estimated_turns_left: int | None
    subagents: SubtaskStats | None
    warming: WarmingStats


@value
class SessionStats:
    """A session's totals, with its warmings, summaries and sub-tasks. A fork starts from zero."""

    session_id: str
    session_file: str | None
    user_messages: int
    assistant_messages: int
    tool_calls: int
    tool_results: int
    tokens: Tokens
    cost: float | None
    estimated_requests: int
    """How many requests are counted by estimate, because the server did not report them."""
    context_tokens: int
    context_window: int | None
    context_percent: float | None
    cache_hit_rate: float
    subscription: SubscriptionStats | None
    cache: CacheStats


def session_stats(transcript: Transcript, cache: CacheKeeper, watch: ContextWatch) -> SessionStats:
    tally = transcript.tally
    fresh, output, read, written = map(tally.total, ("input", "output", "cacheRead", "cacheWrite"))
    prompt = fresh + read + written
    plans = {provider: dict(counts) for provider, counts in tally.subscriptions.items()}
    plan_requests = sum(counts["requests"] for counts in plans.values())
    return SessionStats(
        session_id=transcript.header.id,
        session_file=transcript.log.path,
        user_messages=tally.messages["user"],
        assistant_messages=tally.messages["assistant"],
        tool_calls=tally.messages["toolCall"],
        tool_results=tally.messages["toolResult"],
        tokens=Tokens(fresh, output, read, written, prompt + output),
        cost=tally.cost_usd,
        estimated_requests=tally.total("estimated"),
        context_tokens=transcript.context.tokens,
        context_window=watch.choice.model.context_window,
        context_percent=watch.percent,
        cache_hit_rate=read / prompt if prompt else 0.0,
        subscription=SubscriptionStats(plan_requests, plans) if plans else None,
        cache=_cache_stats(tally, cache.view.snapshot(watch.choice.model), watch),
    )


def _cache_stats(tally: Tally, cache: CacheSnapshot, watch: ContextWatch) -> CacheStats:
    return CacheStats(
        reporting=cache.reporting,
        last_hit_rate=tally.last_hit_rate if cache.reporting == "reported" else None,
        hit_rate=hit_rate_of(tally.own + tally.subtasks),
        re_billed_tokens=tally.total("reBilledTokens"),
        re_billed_usd=None if tally.total("unpricedMisses") else float(tally.total("reBilledUsd")),
        misses=Misses(tally.misses.total(), dict(tally.misses)),
        granularity=cache.granularity,
        expires_at=cache.expires_at,
        context_remaining_tokens=watch.remaining_tokens,
        estimated_turns_left=watch.turns_left,
        subagents=_subtask_stats(tally),
        warming=_warming_stats(tally, cache.warming),
    )


def _subtask_stats(tally: Tally) -> SubtaskStats | None:
    counts = tally.subtasks
    cost = None if counts["unpriced"] else float(counts["usd"])
    stats = SubtaskStats(counts["count"], hit_rate_of(counts), counts["reBilledTokens"], cost)
    return stats if counts["count"] else None


def _warming_stats(tally: Tally, status: WarmingStatus) -> WarmingStats:
    return WarmingStats(
        mode=status.mode,
        state=status.state,
        phase=status.phase,
        next_warm_at=status.next_warm_at,
        reason=status.reason,
        sent=tally.total("warmings"),
        cost_usd=float(tally.total("warmingUsd")),
        expected_savings_usd=status.expected_savings_usd,
    )
