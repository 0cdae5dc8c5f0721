"""What one session adds to `ama stats`. It is small, so it can be kept between runs."""

from collections import defaultdict
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from ama.domain.cache.record import MissCause
from ama.domain.report.bill import WARMING, BilledRequest, Loss, SessionBill, Spend
from ama.domain.report.replay import Replay, replay
from ama.domain.report.savings import Savings, savings_of
from ama.domain.report.steps import steps_of
from ama.domain.settings import CacheSettings
from ama.domain.value import value


@dataclass(slots=True)
class DaySpend:
    """The requests to one model on one day. Times are epoch milliseconds."""

    model: str
    first_at: int
    last_at: int
    spend: Spend


@value
class SessionTotals:
    cwd: str
    is_subtask: bool
    counted: Sequence[str]
    """The keys of the requests that the figures cover."""
    left_out: Sequence[str]
    """The keys of the others, such as those that a fork copied."""
    days: Sequence[DaySpend]
    lost: Mapping[MissCause, Loss]
    warming: Spend
    warming_saved_usd: float
    saved: Savings
    replay: Replay


def day_of(epoch_ms: int, zone: tzinfo | None) -> date:
    return datetime.fromtimestamp(epoch_ms / 1000, zone).date()


def totals_of(
    bill: SessionBill,
    settings: CacheSettings,
    zone: tzinfo | None,
    since_ms: int = 0,
    seen: Container[str] = (),
) -> SessionTotals:
    """Count each request once, unless it is older than `since_ms` or its key is in `seen`."""
    counted: dict[str, BilledRequest] = {}
    counts, left_out = [], []
    for request in bill.requests:
        key = request.key
        is_new = request.sent_at >= since_ms and key not in seen and key not in counted
        counts.append(is_new)
        if is_new:
            counted[key] = request
        else:
            left_out.append(key)
    requests = counted.values()
    lost = defaultdict[MissCause, Loss](Loss)
    for request in requests:
        if request.cache and (miss := request.cache.miss):
            lost[miss.reason].add(miss, request.usage)
    steps = list(steps_of(bill.requests, counts))
    return SessionTotals(
        bill.header.cwd,
        bill.is_subtask,
        counted=list(counted),
        left_out=left_out,
        days=_days(requests, zone),
        lost=lost,
        warming=Spend.of(request for request in requests if request.kind == WARMING),
        warming_saved_usd=sum(step.saved_by_warming_usd for step in steps),
        saved=savings_of(steps, settings),
        replay=replay(steps, settings, is_subtask=bill.is_subtask),
    )


def _days(requests: Collection[BilledRequest], zone: tzinfo | None) -> list[DaySpend]:
    groups = defaultdict[tuple[date, str], list[BilledRequest]](list)
    only_day = _only_day([request.sent_at for request in requests], zone)
    for request in requests:
        groups[only_day or day_of(request.sent_at, zone), request.model].append(request)
    days = []
    for (_, model), group in groups.items():
        times = [request.sent_at for request in group]
        days.append(DaySpend(model, min(times), max(times), Spend.of(group)))
    return days


def _only_day(times: Sequence[int], zone: tzinfo | None) -> date | None:
    """Most sessions lie within one day, which spares working out the date of each request."""
    if times and (first := day_of(min(times), zone)) == day_of(max(times), zone):
        return first
    return None
