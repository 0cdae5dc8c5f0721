from dataclasses import replace

import pytest

from ama.common.presenter import word
from ama.domain.cache.endpoint import Endpoints
from ama.domain.cache.ledger import Ledger
from ama.domain.cache.prefix import Prefix
from ama.domain.cache.record import is_miss
from ama.domain.conversation.messages import Text, ToolSpec, UserMessage
from ama.domain.models.model import PromptCache
from ama.domain.usage import Cost, Usage
from tests.support.agent import MAIN, model

FIRST, SECOND = UserMessage((Text("a"),)), UserMessage((Text("b"),))
PREFIX = Prefix(MAIN.ref, {"preamble": "p", "cwd": "c"}, (), (FIRST,), {"thinkingLevel": "low"})
WRITE = Usage(cache_write=50_000)


def primed(on=MAIN):
    ledger = Ledger(Endpoints())
    ledger.record(PREFIX, on, WRITE, 0)
    return ledger


def test_a_miss_costs_what_was_paid_less_a_read():
    usage = Usage(cache_read=10_000, cache_write=42_000)
    miss = primed().record(PREFIX, MAIN, usage, 60).miss
    assert (miss.missed_tokens, miss.reason, miss.idle_ms) == (40_000, "evicted", 60_000)
    assert miss.missed_cost == pytest.approx(40_000 * (2.5 - 0.1) / 1e6)


def test_a_relays_reported_cost_scales_the_loss():
    usage = replace(WRITE, cost=Cost(total=50_000 * 2.5 / 1e6 / 2))
    assert primed().record(PREFIX, MAIN, usage, 60).miss.missed_cost == pytest.approx(0.06)


@pytest.mark.parametrize(
    ("changes", "where"),
    [
        ({"sections": {"preamble": "p", "cwd": "d"}}, "system section cwd"),
        ({"sections": {}, "tools": (ToolSpec("ls", "", {}),)}, "tool ls"),
        ({"settings": {"thinkingLevel": "high"}}, "setting thinkingLevel"),
        ({"messages": (SECOND,)}, "message 1 (user)"),
    ],
)
def test_a_changed_prefix_outranks_idleness_and_says_where(changes, where):
    miss = primed().record(replace(PREFIX, **changes), MAIN, WRITE, 9000).miss
    assert (miss.reason, word(miss.change)) == ("prefix_changed", where)


def test_a_model_switch_is_a_miss_before_the_new_endpoint_has_reported():
    other = model("other")
    record = primed().record(replace(PREFIX, model=other.ref), other, Usage(input=50_000), 9000)
    assert record.miss.reason == "model_changed"


@pytest.mark.parametrize(
    ("ttl_s", "gap_s", "cause"),
    [(300, 301, "idle"), (300, 299, "evicted"), (None, 599, "evicted"), (None, 601, "idle")],
)
def test_idleness_is_judged_by_the_lifetime_or_ten_minutes(ttl_s, gap_s, cause):
    on = replace(MAIN, prompt_cache=PromptCache(ttl_s))
    assert primed(on).record(PREFIX, on, WRITE, gap_s).miss.reason == cause


@pytest.mark.parametrize(("spans", "cause"), [([(5, 95)], "subtask"), ([(0, 50)] * 2, "evicted")])
def test_subtasks_are_blamed_when_they_fill_the_gap(spans, cause):
    ledger = primed()
    for span in spans:
        ledger.note_subtask(*span)
    assert ledger.record(PREFIX, MAIN, WRITE, 100).miss.reason == cause


def test_a_reset_point_is_no_miss():
    assert primed().record(PREFIX, MAIN, WRITE, 60, reset=True).miss is None


@pytest.mark.parametrize(
    ("missed", "prefix", "counts"),
    [
        (1023, 2000, False),
        (2900, 10_000, False),
        (3100, 10_000, True),
        (9900, 100_000, False),
        (10_100, 100_000, True),
        (20_000, 900_000, True),
    ],
)
def test_the_threshold_tightens_as_the_prefix_grows(missed, prefix, counts):
    assert is_miss(missed, prefix, noise_floor=1024) is counts


def test_a_block_size_is_learned_from_two_different_reads_and_raises_the_noise_floor():
    endpoint = Endpoints().of(MAIN)
    seen = []
    for read in (4096, 4096, 6144):
        endpoint.observe(Usage(cache_read=read), should_have_hit=True)
        seen.append(endpoint.granularity)
    assert (seen, endpoint.noise_floor) == ([None, None, 2048], 2048)


def test_three_comparable_empty_reports_make_an_endpoint_silent_until_it_reports():
    ledger = Ledger(Endpoints())
    times = (0, 10, 1000, 1010, 1020)
    records = [ledger.record(PREFIX, MAIN, Usage(input=50_000), at) for at in times]
    assert [record.state for record in records] == ["unknown"] * 4 + ["silent"]
    assert not any(record.miss for record in records)
    assert ledger.record(PREFIX, MAIN, Usage(cache_read=50_000), 1030).state == "reported"
    assert ledger.endpoints.of(replace(MAIN, channel="other")).state == "unknown"


def test_a_reported_five_minute_write_tells_the_lifetime():
    unknown = replace(MAIN, prompt_cache=PromptCache())
    record = Ledger(Endpoints()).record(PREFIX, unknown, replace(WRITE, cache_write_1h=0), 0)
    assert record.short_ttl_s == 300
