"""The status bar: the model on the left; the context, the cache and the money on the right."""

import math
from collections.abc import Iterator, Sequence

from rich.text import Text

from ama.application.session.session import Session
from ama.application.session.stats import CacheStats, SessionStats
from ama.common.commands.figures import cache_left_s, quota_windows
from ama.domain.cache.record import CacheRecord
from ama.domain.text import one_line
from ama.domain.units import dollars, duration, tokens
from ama.terminal.view.printer import Printer, safe

_SEPARATOR = " · "
_PLAINLY_A_HIT = 0.9
_MODE_STYLES = {"plan": "cyan", "auto": "green", "full-auto": "red"}


def status_rows(printer: Printer, session: Session, now: float) -> tuple[list[str], float | None]:
    """The rows, and in how many seconds the countdown in them moves on."""
    stats = session.stats()
    left_s = cache_left_s(stats.cache, now)
    choice, figures = list(_choice(session)), list(_figures(stats, session, left_s))
    left, right = _joined(choice), _joined(figures)
    if (room := printer.width - left.cell_len - right.cell_len) >= 3:
        lines = [Text.assemble(left, " " * room, right)]
    else:
        lines = [*_flowed(choice, printer.width), *_flowed(figures, printer.width)]
    return list(map(printer.clipped, lines)), (left_s % 60 or 60) if left_s else None


def _choice(session: Session) -> Iterator[Text]:
    yield safe(one_line(str(session.model.ref)), "dim")
    state = session.state()
    if (control := state.thinking_control) != "none":
        level = state.thinking
        yield Text(f"thinking {level if control == 'level' or level == 'off' else 'on'}", "dim")
    if state.lacks_sandbox:
        yield Text("auto-edit (no sandbox)", "yellow")
    elif (mode := state.policy.mode) != "default":
        yield Text("auto (sandboxed)" if mode == "auto" else mode, _MODE_STYLES.get(mode, "yellow"))
    if running := sum(job.status == "running" for job in session.jobs()):
        yield Text(f"jobs {running}", "cyan")


def _figures(stats: SessionStats, session: Session, left_s: float | None) -> Iterator[Text]:
    cache = stats.cache
    if (stats.context_percent or 0) >= 1:
        yield _share("ctx", stats.context_percent)
    else:
        yield Text(f"ctx {tokens(stats.context_tokens)}/{tokens(stats.context_window)}", "dim")
    yield _cache(cache, session.state().cache.last, left_s)
    if session.model.subscription and not stats.cost:
        yield Text("subscription", "dim")
    else:
        is_unpriced = session.model.prices is None and not stats.tokens.total
        yield Text(
            dollars(None if is_unpriced else stats.cost, estimated=stats.estimated_requests > 0)
        )
    if cache.re_billed_tokens and cache.re_billed_usd != 0:
        yield Text(f"rebill {dollars(cache.re_billed_usd)}", "yellow")
    if session.model.subscription:
        for span, window in quota_windows(session.state().quota):
            yield _share(span, window.used_percent)


def _share(name: str, percent: float | None) -> Text:
    if percent is None:
        return Text(f"{name} ?", "dim")
    style = "red" if percent >= 90 else "yellow" if percent >= 70 else "dim"
    return Text(f"{name} {percent:.0f}%", style)


def _cache(cache: CacheStats, last: CacheRecord | None, left_s: float | None) -> Text:
    if cache.reporting == "silent":
        return Text("cache not reported", "dim")
    rate = cache.last_hit_rate
    if rate is None:
        return Text("cache —", "dim")
    words, style = _last_request(rate, last)
    text = Text.assemble((words, "dim" if left_s == 0 else style))
    if cache.warming.state == "scheduled":
        text.append(" ♨", "yellow")
    if left_s == 0:
        text.append(" expired", "yellow")
    elif left_s:
        left = duration(60 * math.ceil(left_s / 60)) if left_s > 60 else "<1m"
        text.append(f" {left} left", "dim" if left_s > 60 else "yellow")
    return text


def _last_request(rate: float, record: CacheRecord | None) -> tuple[str, str]:
    """Words and their style. A low share is no miss if the rest of the request was new."""
    if rate >= _PLAINLY_A_HIT:
        return f"cache {rate:.0%}", "green"
    if record is None:
        return f"cache {rate:.0%}", "dim"
    if record.miss:
        return f"cache miss ({rate:.0%} read)", "yellow"
    return (f"cache hit ({1 - rate:.0%} new)", "green") if rate else ("cache new", "dim")


def _joined(parts: Sequence[Text]) -> Text:
    return Text.assemble((_SEPARATOR, "dim")).join(parts)


def _flowed(parts: Sequence[Text], width: int) -> list[Text]:
    rows: list[list[Text]] = []
    for part in parts:
        if rows and _joined([*rows[-1], part]).cell_len <= width:
            rows[-1].append(part)
        else:
            rows.append([part])
    return list(map(_joined, rows))
