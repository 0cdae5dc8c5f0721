from dataclasses import replace
from datetime import UTC, timedelta, timezone

import pytest

from ama.application.reports.spending import ReportSpend
from ama.domain.cache.record import Miss
from ama.domain.errors import SessionError, UsageError
from ama.domain.report.bill import REPLY, WARMING, BilledRequest, SessionBill
from ama.domain.settings import CacheSettings
from ama.domain.usage import Usage
from ama.testing.clock import FakeClock
from tests.support.sessions import NOON_MS, header, reply, warming

# What 100,000 tokens cost, and one warming of them.
SIZE, READ, WRITE, WRITE_LONG, FULL, WARM = 100_000, 0.03, 0.375, 0.6, 0.3, 0.030015
DAY_S = 86_400


class Archive:
    def __init__(self, bills):
        self.bills = bills

    def paths(self, cwd=None):
        return list(reversed(range(len(self.bills))))

    def modified_at(self, path):
        return 2 * NOON_MS

    def bill(self, path):
        if self.bills[path] is None:
            raise SessionError(f"{path} is damaged", code="session_corrupt")
        return self.bills[path]


class Kept(dict):
    put = dict.__setitem__

    def load(self):
        pass

    def save(self):
        pass


def sent(at_s=0, **fields):
    said = reply(at_s, **fields)
    return BilledRequest(f"{fields}", REPLY, said.timestamp, said.model, said.usage, said.cache)


def warmed(at_s):
    return BilledRequest("w", WARMING, NOON_MS + at_s * 1000, "sonnet", warming(SIZE).usage)


def expired(at_s, **fields):
    return sent(at_s, write=SIZE, miss=Miss(SIZE, "idle", at_s * 1000, WRITE - READ), **fields)


def bill(*requests, subtask=False, **fields):
    return SessionBill(header(**fields), requests, subtask)


def stats(*bills, by="day", since=None, zone=UTC, kept=None, **settings):
    clock = FakeClock(NOON_MS / 1000 + 3 * DAY_S)
    kept = Kept() if kept is None else kept
    return ReportSpend(Archive(bills), kept, CacheSettings(**settings), clock, zone)(by, since)


def replayed(*bills, **settings):
    outcomes = stats(*bills, **settings).what_if.outcomes
    return {(outcome.retention, outcome.warming): outcome.prompt_usd for outcome in outcomes}


START = sent(write=SIZE)


def test_what_a_fork_copied_counts_once_and_where_it_was_spent():
    fork = bill(START, sent(5, read=SIZE), cwd="/fork", parent="p")
    result = stats(bill(START), fork, by="project")
    assert {name: spend.requests for name, spend in result.groups.items()} == {
        "/srv/shop": 1,
        "/fork": 1,
    }
    assert result.what_if.billed_usd == pytest.approx(WRITE + READ)
    assert stats(fork).total.requests == 2


def test_subscription_and_unpriced_requests_are_not_free_dollars():
    plan = replace(sent(1), usage=Usage(500, 10, billing="subscription"))
    total = stats(bill(START, plan, sent(2, full=9, rates=None))).total
    assert (total.subscription_requests, total.subscription_tokens) == (1, 510)
    assert (total.unpriced_requests, total.priced_usd) == (1, pytest.approx(WRITE + 0.0015))


def test_the_hit_rate_is_all_that_was_read_over_all_prompt_tokens():
    quiet = [sent(1, full=SIZE, state="silent"), sent(2, full=SIZE, state="unknown")]
    assert stats(bill(*quiet)).total.hit_rate is None
    assert stats(bill(*quiet, START, warmed(3), sent(4, read=SIZE))).total.hit_rate == 2 / 5


def test_days_begin_in_the_users_zone_and_since_takes_a_date_or_an_age():
    days = bill(START, sent(2 * DAY_S + 60, full=9))
    assert list(stats(days, zone=timezone(timedelta(hours=13))).groups) == [
        "2026-10-06",
        "2026-10-08",
    ]
    assert list(stats(days, since="2026-10-06").groups) == ["2026-10-07"]
    assert list(stats(days, since="1d").groups) == ["2026-10-07"]
    with pytest.raises(UsageError, match="7d"):
        stats(days, since="yesterday")


def test_a_damaged_file_is_named_and_the_rest_is_counted():
    result = stats(None, bill(START, expired(900)))
    assert (result.skipped, result.sessions) == (("0 is damaged",), 1)
    assert result.lost["idle"].priced_usd == pytest.approx(WRITE - READ)


@pytest.mark.parametrize(("at_s", "saved"), [(400, WRITE - READ), (290, 0)])
def test_warming_saves_only_when_the_cache_would_have_expired(at_s, saved):
    result = stats(bill(START, warmed(270), sent(at_s, read=SIZE)))
    assert (result.warming.priced_usd, result.warming_saved_usd) == pytest.approx((WARM, saved))


@pytest.mark.parametrize(
    "recorded",
    [
        [START, expired(600)],
        [START, warmed(270), warmed(540), sent(600, read=SIZE)],
        [sent(write=SIZE, retention="long"), sent(600, read=SIZE, retention="long")],
        [sent(full=SIZE, retention="none"), sent(600, full=SIZE, retention="none")],
    ],
    ids=["off", "streaming", "long", "none"],
)
def test_a_slow_tool_replays_the_same_whichever_setting_recorded_it(recorded):
    costs = replayed(bill(*recorded))
    assert costs["short", "off"] == pytest.approx(2 * WRITE)
    assert costs["short", "streaming"] == pytest.approx(WRITE + 2 * WARM + READ)
    assert costs["long", "off"] == pytest.approx(WRITE_LONG + READ)
    assert costs["none", "off"] == pytest.approx(2 * FULL)


def test_auto_warms_a_pause_up_to_half_a_miss_then_turns_to_long_retention():
    day = bill(START, expired(2400, after_pause=True), expired(4800, after_pause=True))
    costs = replayed(day)
    assert costs["short", "streaming"] == pytest.approx(3 * WRITE)
    assert costs["short", "auto"] == pytest.approx(3 * WRITE + 10 * WARM)
    assert costs[None, "auto"] == pytest.approx(WRITE + 5 * WARM + WRITE_LONG + READ)
    assert stats(day).what_if.cheapest.config == '"cache": {"retention": "long", "warming": "off"}'


def test_auto_is_not_charged_for_a_miss_that_earlier_sessions_taught_it_to_avoid():
    day = bill(
        sent(write=SIZE, retention="long"),
        sent(2400, read=SIZE, retention="long", after_pause=True),
    )
    assert replayed(day)[None, "streaming"] == pytest.approx(WRITE_LONG + READ)
    assert replayed(day, retention="long")[None, "streaming"] == pytest.approx(WRITE + WRITE_LONG)


def test_no_change_is_advised_where_it_gains_nothing():
    assert stats(bill(START, sent(9, read=SIZE)), warming="idle").what_if.cheapest.current


def test_no_setting_is_credited_with_a_miss_that_time_did_not_cause():
    changed = sent(600, write=SIZE, miss=Miss(SIZE, "prefix_changed", 600_000))
    assert replayed(bill(START, changed))["long", "off"] == pytest.approx(2 * WRITE_LONG)


def test_sub_tasks_warm_only_when_told_to():
    task = bill(START, expired(400), subtask=True)
    assert replayed(task)["short", "streaming"] == pytest.approx(2 * WRITE)
    assert replayed(task, warm_subagents=True)["short", "streaming"] == pytest.approx(
        WRITE + WARM + READ
    )


def test_long_retention_is_not_offered_where_no_endpoint_has_it():
    costs = replayed(bill(sent(write=SIZE, long_ttl_s=None), expired(600, long_ttl_s=None)))
    assert {retention for retention, _ in costs} == {"short", "none"}


def test_an_implicit_cache_has_no_write_premium_and_cannot_be_switched_off():
    costs = replayed(bill(sent(full=SIZE), sent(9, read=SIZE)))
    assert list(costs.values()) == pytest.approx([FULL + READ] * len(costs))


def test_a_relays_markup_carries_into_the_replay():
    def doubled(request):
        cost = request.usage.cost.rescaled_to(2 * request.usage.cost.total)
        return replace(request, usage=replace(request.usage, cost=cost))

    costs = replayed(bill(doubled(START), doubled(expired(400))))
    assert costs["short", "streaming"] == pytest.approx(2 * (WRITE + WARM + READ))


def test_no_mode_is_credited_with_a_gap_that_none_could_warm():
    costs = replayed(bill(START, expired(400, after_pause=True, unwarmable="closed")))
    assert costs["short", "auto"] == pytest.approx(2 * WRITE)
    assert costs["long", "off"] == pytest.approx(WRITE_LONG + READ)


def test_a_summary_costs_the_same_under_every_setting():
    summary = replace(sent(9, read=SIZE), kind="summary", cache=None)
    with_it, without = replayed(bill(START, summary)), replayed(bill(START))
    assert with_it == pytest.approx({key: usd + READ for key, usd in without.items()})


PARENT = bill(sent(write=SIZE), expired(11 * 3600))
FORK = bill(*PARENT.requests, sent(11 * 3600 + 5, read=SIZE))


def test_kept_totals_spare_reading_the_sessions_again():
    kept = Kept()
    first = stats(PARENT, FORK, kept=kept)

    assert stats(None, None, kept=kept) == first


@pytest.mark.parametrize(
    "other_run",
    [
        {"by": "model"},
        {"by": "project"},
        {"since": "70h"},
        {"zone": timezone(timedelta(hours=8))},
        {"bills": (None, FORK)},
    ],
)
def test_totals_kept_by_another_kind_of_run_change_no_figure(other_run):
    def run(bills=(PARENT, FORK), kept=None, **options):
        if kept and bills[0] is None:
            del kept[0]
        return stats(*bills, kept=kept, **options)

    kept = Kept()
    run(kept=kept)
    assert run(kept=kept, **other_run) == run(**other_run)

    kept = Kept()
    run(kept=kept, **other_run)
    assert run(kept=kept) == run()
