"""`ama stats`: where the money went."""

from collections.abc import Iterator

from ama.cli.views.figures import bar, cell, lost, spent, wrapped
from ama.common.columns import ljust, rjust
from ama.common.language import tr, translate
from ama.common.presenter import request_count
from ama.domain.phrase import plural, translatable, with_commas
from ama.domain.report.replay import WhatIf
from ama.domain.report.stats import Stats
from ama.domain.units import dollars, percent, tokens

_CAUSES = translatable(
    {
        "idle": "expired in a gap",
        "prefix_changed": "prefix changed",
        "model_changed": "model changed",
        "subtask": "dropped in a sub-task",
        "evicted": "dropped by the server",
    }
)
_GROUPINGS = translatable({"day": "By day", "model": "By model", "project": "By project"})
_NAME = 26
_BAR = 18


def stats_lines(stats: Stats) -> Iterator[str]:
    yield from _fact(tr("Sessions"), f"{stats.sessions:,}")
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
        bill = tr("{cost} on {requests}", cost=spent(total), requests=request_count(paid))
        if total.unpriced_requests:
            bill = tr("{bill}, {count:,} with no price", bill=bill, count=total.unpriced_requests)
        if total.estimated_requests:
            bill = tr("{bill}, {count:,} estimated", bill=bill, count=total.estimated_requests)
        yield from _fact(tr("Spent"), bill)
    if total.subscription_requests:
        requests = request_count(total.subscription_requests)
        used = tokens(total.subscription_tokens)
        yield from _fact(
            tr("Plan"),
            tr("{requests} and {used} tokens on a subscription", requests=requests, used=used),
        )
    if total.hit_rate is None:
        yield from _fact(tr("Hit rate"), tr("— (the cache was not reported)"))
        return
    hits = tr(
        "{rate}: {read} read of {total} prompt tokens",
        rate=percent(total.hit_rate),
        read=tokens(total.cache_read),
        total=tokens(total.prompt_tokens),
    )
    yield from _fact(tr("Hit rate"), hits)
    misses = sum(loss.misses for loss in stats.lost.values())
    missed = tokens(sum(loss.missed_tokens for loss in stats.lost.values()))
    loss = plural(
        "{cost} to {count:,} miss ({tokens} tokens)",
        "{cost} to {count:,} misses ({tokens} tokens)",
        misses,
        cost=lost(*stats.lost.values()),
        tokens=missed,
    )
    yield from _fact(tr("Lost"), loss if stats.lost else tr("nothing: no misses"))
    warmings = tr(
        "{requests} for {cost}", requests=request_count(warming.requests), cost=spent(warming)
    )
    yield from _saving(tr("Warming"), stats.saved.warming_usd, warmings)
    yield from _saving(tr("Retention"), stats.saved.retention_usd, tr("its dearer writes"))
    yield from _saving(
        tr("Pruning"), stats.saved.pruning_usd, tr("its rewrites and what was read back")
    )


def _saving(measure: str, net_usd: float | None, costs: str) -> list[str]:
    if net_usd is None:
        return []
    amount = dollars(abs(net_usd))
    if net_usd < 0:
        net = tr("cost {amount} more than it saved, counting {costs}", amount=amount, costs=costs)
    else:
        net = tr("saved {amount}, counting {costs}", amount=amount, costs=costs)
    return _fact(measure, net)


def verdict_lines(what_if: WhatIf) -> Iterator[str]:
    best = what_if.cheapest
    if best.current:
        yield from _fact(tr("Settings"), tr("yours are the cheapest for these requests"))
    if not what_if.is_worth_a_change:
        return
    saving = dollars(what_if.saving_usd)
    yield from _fact(
        tr("Settings"),
        tr("this line in config.json would cost {saving} less than yours:", saving=saving),
    )
    yield from _fact("", best.config)


def _fact(label: str, text: str) -> list[str]:
    return wrapped(text, ljust(label, 10))


def _row(name: str, drawn: str, money: str, *figures: str) -> str:
    rest = "".join(f" {rjust(figure, 7)}" for figure in figures)
    return f"{ljust(name, _NAME)} {drawn:<{_BAR}}{rjust(money, 11)}{rest}".rstrip()


def _groups(stats: Stats) -> Iterator[str]:
    yield ""
    yield _row(tr(_GROUPINGS[stats.by]), "", tr("spent"), tr("calls"), tr("prompt"), tr("hits"))
    dearest = max((spend.priced_usd for spend in stats.groups.values()), default=0.0)
    for name, spend in stats.groups.items():
        used = tokens(spend.prompt_tokens)
        drawn = bar(spend.priced_usd, dearest, _BAR)
        figures = (spent(spend), f"{spend.requests:,}", used, percent(spend.hit_rate))
        yield _row(cell(name, _NAME, keep_end=True), drawn, *figures)


def _losses(stats: Stats) -> Iterator[str]:
    yield ""
    yield _row(tr("Misses by cause"), "", tr("lost"), tr("misses"), tr("tokens"))
    dearest = max(loss.priced_usd for loss in stats.lost.values())
    for cause, loss in stats.lost.items():
        drawn = bar(loss.priced_usd, dearest, _BAR)
        yield _row(
            tr(_CAUSES[cause]), drawn, lost(loss), f"{loss.misses:,}", tokens(loss.missed_tokens)
        )


def _what_if(what_if: WhatIf) -> Iterator[str]:
    yield ""
    yield tr(
        "Prompts and warming of {requests}, replayed", requests=request_count(what_if.requests)
    )
    yield _row(tr("retention  warming"), "", tr("cost"))
    dearest = max(what_if.billed_usd, *(outcome.prompt_usd for outcome in what_if.outcomes))
    yield _row(tr("as billed"), bar(what_if.billed_usd, dearest, _BAR), dollars(what_if.billed_usd))
    for outcome in what_if.outcomes:
        name = f"{outcome.retention or 'auto':<11}{outcome.warming}"
        applies = {tr("yours"): outcome.current, tr("cheapest"): outcome is what_if.cheapest}
        marks = [mark for mark in applies if applies[mark]]
        row = _row(name, bar(outcome.prompt_usd, dearest, _BAR), dollars(outcome.prompt_usd))
        yield f"{row}  ← {translate(with_commas(marks))}" if marks else row
