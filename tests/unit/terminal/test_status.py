from types import SimpleNamespace as Stub

import pytest

from ama.application.events import QuotaUpdate
from ama.domain.models.model import Model
from ama.domain.usage import QuotaWindow
from ama.terminal.view.printer import Printer
from ama.terminal.view.status import status_rows

NOW = 1000.0
HIT, MISS = Stub(miss=None), Stub(miss=Stub())


def status(*, percent=34.0, cost=0.5, estimated=0, subscription=False, warming="inactive", **cache):
    jobs = [Stub(status=each) for each in cache.pop("jobs", ())]
    last, window = cache.pop("last", None), cache.pop("window", 1_000_000)
    usual = {"reporting": "reported", "last_hit_rate": 0.83, "expires_at": None}
    cache = {**usual, "re_billed_tokens": 0, "re_billed_usd": 0, **cache}
    figures = Stub(
        context_percent=percent,
        context_tokens=4200,
        context_window=window,
        cost=cost,
        estimated_requests=estimated,
        tokens=Stub(total=1),
        cache=Stub(warming=Stub(state=warming), **cache),
    )
    quota = QuotaUpdate("p", "plus", QuotaWindow(12, window_minutes=300), None)
    session = Stub(
        stats=lambda: figures,
        jobs=lambda: jobs,
        model=Model("p", "m", "fake", "", channel="chat", subscription=subscription),
        state=lambda: Stub(
            policy=Stub(mode="default"),
            quota=quota,
            lacks_sandbox=False,
            thinking_control="none",
            cache=Stub(last=last),
        ),
    )
    (row,), stale_in_s = status_rows(
        Printer(Stub(width=100, is_inline=False), colours=False), session, NOW
    )
    return row.removeprefix("p/m@chat").strip(), stale_in_s


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ({}, "ctx 34% · cache 83% · $0.50"),
        ({"estimated": 1}, "ctx 34% · cache 83% · ~$0.50"),
        ({"reporting": "silent", "cost": None}, "ctx 34% · cache not reported · $?"),
        ({"last_hit_rate": None, "percent": None, "window": None}, "ctx 4.2k/? · cache — · $0.50"),
        ({"percent": 0.4}, "ctx 4.2k/1M · cache 83% · $0.50"),
        ({"last_hit_rate": 0.18, "last": HIT}, "ctx 34% · cache hit (82% new) · $0.50"),
        ({"last_hit_rate": 0.18, "last": MISS}, "ctx 34% · cache miss (18% read) · $0.50"),
        ({"last_hit_rate": 0.0, "last": HIT}, "ctx 34% · cache new · $0.50"),
        ({"last_hit_rate": 0.98, "last": HIT}, "ctx 34% · cache 98% · $0.50"),
        ({"expires_at": 999_000}, "ctx 34% · cache 83% expired · $0.50"),
        ({"subscription": True, "cost": 0}, "ctx 34% · cache 83% · subscription · 5h 12%"),
        (
            {"re_billed_tokens": 9, "re_billed_usd": 0.11},
            "ctx 34% · cache 83% · $0.50 · rebill $0.11",
        ),
    ],
)
def test_a_bar_with_no_countdown_needs_no_timer(state, expected):
    assert status(**state) == (expected, None)


def test_only_running_jobs_are_counted():
    assert status(jobs=["running", "exited", "running"])[0].startswith("· jobs 2 ")


def test_the_countdown_wakes_only_when_its_minute_changes():
    row, stale_in_s = status(expires_at=1_200_000, warming="scheduled")
    assert (row, stale_in_s) == ("ctx 34% · cache 83% ♨ 4m left · $0.50", 20)
