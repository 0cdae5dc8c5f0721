"""`ama sessions show --cache`: a bar for each request, showing what it read from the cache."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ama.application.reports.spending import CacheReport
from ama.cli.views.figures import WIDTH, local_time, spent, wrapped
from ama.cli.views.stats import fact_lines, verdict_lines
from ama.common.columns import ljust, rjust
from ama.common.language import tr
from ama.common.presenter import explain_miss, request_count
from ama.domain.phrase import phrase, translatable
from ama.domain.report.bill import REPLY, WARMING, BilledRequest, Spend
from ama.domain.units import duration, tokens
from ama.domain.usage import Usage

_INKS = "░▓█"
_HEADINGS = translatable(
    ("#", "gap", "░ read  ▓ written  █ full price", "read", "written", "full", "cost")
)
_BAR = 33
_NOTE = " " * 14


def cache_lines(report: CacheReport) -> Iterator[str]:
    header, requests, stats = report.header, report.requests, report.stats
    yield from wrapped(tr("Session {id} · {time}", id=header.id, time=local_time(header.timestamp)))
    if not requests:
        yield tr("It has sent no request.")
        return
    yield from wrapped(requests[0].model)
    yield ""
    yield _row(*map(tr, _HEADINGS))
    yield "─" * WIDTH
    yield from _requests(requests)
    for subtask in report.subtasks:
        yield _row(
            "",
            "",
            tr("↳ a sub-task: {requests}", requests=request_count(len(subtask))),
            *_figures(subtask),
        )
    yield "─" * WIDTH
    total = stats.total
    counts = map(_count, (total.cache_read, total.cache_write, total.input))
    yield _row("", "", "", *counts, spent(total))
    yield from fact_lines(stats)
    if stats.what_if:
        yield from verdict_lines(stats.what_if)
    for reason in stats.skipped:
        yield from wrapped(phrase("A sub-task is left out: {reason}", reason=reason))


def _requests(requests: Sequence[BilledRequest]) -> Iterator[str]:
    largest = max(request.usage.prompt_tokens for request in requests)
    number, before = 0, requests[0]
    for is_warming, run in groupby(requests, key=lambda request: request.kind == WARMING):
        if is_warming:
            yield _warmings(list(run))
            continue
        for request in run:
            number += 1
            if request.model != before.model:
                yield from wrapped(request.model, f"{_NOTE}→ ")
            gap = duration(max(0, request.sent_at - before.sent_at) / 1000) if number > 1 else ""
            drawn = _stacked_bar(request.usage, largest)
            yield _row(str(number), gap, drawn, *_figures([request]))
            if note := _note(request, before if number > 1 else None):
                yield from wrapped(note, f"{_NOTE}└ ")
            before = request


def _warmings(run: list[BilledRequest]) -> str:
    return _row(
        "", "", tr("↻ kept warm by {requests}", requests=request_count(len(run))), *_figures(run)
    )


def _note(request: BilledRequest, before: BilledRequest | None) -> str | None:
    record = request.cache
    if request.kind != REPLY:
        return tr("A {kind} request.", kind=request.kind)
    if request.usage.estimated and not (record and record.miss):
        return tr("Estimated, because the server did not report all of it.")
    if record is None:
        return None
    if record.miss:
        return tr("Miss: {cause}", cause=explain_miss(record.miss))
    if record.state == "silent" and not (
        before and before.cache and before.cache.state == "silent"
    ):
        return tr("This endpoint does not report its cache, so misses cannot be seen.")
    return (
        tr("A new start, no miss: the context was rewritten.") if record.reset and before else None
    )


def _stacked_bar(usage: Usage, largest: int) -> str:
    parts = [max(0, part) for part in (usage.cache_read, usage.cache_write, usage.input)]
    scale = _BAR / max(largest, sum(parts), 1)
    # A part that is worth a fifth of a cell gets a whole one, out of the longest part.
    cells = [max(round(part * scale), part * scale >= 0.2) for part in parts]
    longest = cells.index(max(cells))
    cells[longest] = max(1, cells[longest] + round(sum(parts) * scale) - sum(cells))
    return "".join(ink * count for ink, count in zip(_INKS, cells, strict=True))


def _figures(requests: Sequence[BilledRequest]) -> list[str]:
    spend = Spend.of(requests)
    return [*map(_count, (spend.cache_read, spend.cache_write, spend.input)), spent(spend)]


def _count(count: int) -> str:
    return tokens(count) if count else "·"


def _row(number: str, gap: str, drawn: str, *figures: str) -> str:
    start = f"{number:>4}{rjust(gap, 8)}  {ljust(drawn, _BAR)}"
    return (start + "".join(map(rjust, figures, (7, 9, 7, 10)))).rstrip()
