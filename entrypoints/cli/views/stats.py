"""`ama stats`: where the money went."""

from collections.abc import Iterator

from ama.cli.views.figures import bar, cell, lost, spent, wrapped
from ama.domain.report.replay import WhatIf
from ama.domain.report.stats import Stats
from ama.domain.units import counted, dollars, percent, tokens

_CAUSES = {
    "idle": "expired in a gap",
    "prefix_changed": "prefix changed",
    "model_changed": "model changed",
    "subtask": "dropped in a sub-task",
    "evicted": "dropped by the server",
}
_NAME = 26
_BAR = 18


def stats_lines(stats: Stats) -> Iterator[str]:
    yield from _fact("Sessions", f"{stats.sessions:,}")
    yield from fact_lines(stats)
    yield from _groups(stats)
    if stats.lost:
        yield from _losses(stats)
    if stats.what_if:
        yield from _what_if(stats.what_if)
        yield ""
        yield from verdict_lines(stats.what_if)


def fact_lines(stats: Stats) -> Iterator[str]:
    total, warming = stats.total, stats.warming
    if paid := total.requests - total.subscription_requests:
        parts = [f"{spent(total)} on {counted(paid, 'request')}"]
        if total.unpriced_requests:
            parts.append(f"{total.unpriced_requests:,} with no price")
        if total.estimated_requests:
            parts.append(f"{total.estimated_requests:,} estimated")
        yield from _fact("Spent", ", ".join(parts))
    if total.subscription_requests:
        requests = counted(total.subscription_requests, "request")
        used = tokens(total.subscription_tokens)
        yield from _fact("Plan", f"{requests} and {used} tokens on a subscription")
    if total.hit_rate is None:
        yield from _fact("Hit rate", "— (the cache was not reported)")
        return
    read = f"{tokens(total.cache_read)} read of {tokens(total.prompt_tokens)} prompt tokens"
    yield from _fact("Hit rate", f"{percent(total.hit_rate)}: {read}")
    misses = counted(sum(loss.misses for loss in stats.lost.values()), "miss", "misses")
    missed = tokens(sum(loss.missed_tokens for loss in stats.lost.values()))
    loss = f"{lost(*stats.lost.values())} to {misses} ({missed} tokens)"
    yield from _fact("Lost", loss if stats.lost else "nothing: no misses")
    warmings = f"{counted(warming.requests, 'request')} for {spent(warming)}"
    yield from _saving("Warming", stats.saved.warming_usd, warmings)
    yield from _saving("Retention", stats.saved.retention_usd, "its dearer writes")
    yield from _saving("Pruning", stats.saved.pruning_usd, "its rewrites and what was read back")


def _saving(measure: str, net_usd: float | None, costs: str) -> list[str]:
    if net_usd is None:
        return []
    if net_usd < 0:
        return _fact(measure, f"cost {dollars(-net_usd)} more than it saved, counting {costs}")
    return _fact(measure, f"saved {dollars(net_usd)}, counting {costs}")


def verdict_lines(what_if: WhatIf) -> Iterator[str]:
    best = what_if.cheapest
    if best.current:
        yield from _fact("Settings", "yours are the cheapest for these requests")
        return
    current = next(outcome for outcome in what_if.outcomes if outcome.current)
    saving = dollars(current.prompt_usd - best.prompt_usd)
    yield from _fact("Settings", f"this line in config.json would cost {saving} less than yours:")
    yield from _fact("", best.config)


def _fact(label: str, text: str) -> list[str]:
    return wrapped(text, label.ljust(10))


def _row(name: str, drawn: str, money: str, *figures: str) -> str:
    rest = "".join(f" {figure:>7}" for figure in figures)
    return f"{name:<{_NAME}} {drawn:<{_BAR}}{money:>11}{rest}".rstrip()


def _groups(stats: Stats) -> Iterator[str]:
    yield ""
    yield _row(f"By {stats.by}", "", "spent", "calls", "prompt", "hits")
    dearest = max((spend.priced_usd for spend in stats.groups.values()), default=0.0)
    for name, spend in stats.groups.items():
        used = tokens(spend.prompt_tokens)
        drawn = bar(spend.priced_usd, dearest, _BAR)
        figures = (spent(spend), f"{spend.requests:,}", used, percent(spend.hit_rate))
        # Already as wide as it shows, which `str.ljust` cannot judge for wide characters.
        yield cell(name, _NAME, keep_end=True) + _row("", drawn, *figures)[_NAME:]


def _losses(stats: Stats) -> Iterator[str]:
    yield ""
    yield _row("Misses by cause", "", "lost", "misses", "tokens")
    dearest = max(loss.priced_usd for loss in stats.lost.values())
    for cause, loss in stats.lost.items():
        drawn = bar(loss.priced_usd, dearest, _BAR)
        yield _row(
            _CAUSES[cause], drawn, lost(loss), f"{loss.misses:,}", tokens(loss.missed_tokens)
        )


def _what_if(what_if: WhatIf) -> Iterator[str]:
    yield ""
    yield f"Prompts and warming of {counted(what_if.requests, 'request')}, replayed"
    yield _row("retention  warming", "", "cost")
    dearest = max(what_if.billed_usd, *(outcome.prompt_usd for outcome in what_if.outcomes))
    yield _row("as billed", bar(what_if.billed_usd, dearest, _BAR), dollars(what_if.billed_usd))
    for outcome in what_if.outcomes:
        name = f"{outcome.retention or 'auto':<11}{outcome.warming}"
        applies = {"yours": outcome.current, "cheapest": outcome is what_if.cheapest}
        marks = [mark for mark in applies if applies[mark]]
        row = _row(name, bar(outcome.prompt_usd, dearest, _BAR), dollars(outcome.prompt_usd))
        yield f"{row}  ← {', '.join(marks)}" if marks else row
