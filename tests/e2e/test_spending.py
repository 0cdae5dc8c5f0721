"""What ama says was spent, against a relay that bills as the vendors do."""

import json

import pytest

from ama.domain.units import dollars
from tests.support.live import CHANNELS, SONNET, Live, work
from tests.support.relay import Call, Fault, Reply

LARGE = "abc " * 30_000


@pytest.mark.parametrize("fault", [Fault.cut_in_text(), Fault.no_finish()], ids=["cut", "ended"])
@pytest.mark.parametrize("channel", CHANNELS)
async def test_a_broken_stream_is_counted_on_every_protocol(ama, channel, fault):
    async with Live(ama, skip_s=10) as live:
        await live.open(model=f"relay/{SONNET}@{channel}")
        live.relay.script(fault, Reply("Done."))
        await live.prompt(LARGE)
        billed = sum(request.usage.prompt for request in live.relay.requests)
        used = live.session.stats().tokens
        assert used.total - used.output == pytest.approx(billed, rel=0.05)


async def test_every_report_of_a_session_shows_the_same_figures(ama):
    async with Live(ama, skip_s=10) as live:
        session = await live.open(model=f"relay/{SONNET}@chat")
        task = Reply(calls=[Call("task", {"description": "look", "prompt": LARGE})])
        live.relay.script(Reply("One."), task, work(5, 10), Reply("Found."), Fault.cut_in_text())
        await live.prompt(LARGE)
        await live.prompt()
        await live.close()
    live_stats = session.stats()
    shown = json.loads(ama("sessions", "show", session.id, "--cache", "--json").stdout)["stats"]
    for total in (shown["total"], json.loads(ama("stats", "--json").stdout)["total"]):
        assert total["requests"] == len(live.relay.requests)
        assert total["pricedUsd"] == pytest.approx(live_stats.cost)
        columns = total["cacheRead"] + total["cacheWrite"] + total["input"]
        assert total["hitRate"] == total["cacheRead"] / columns
        assert total["hitRate"] == live_stats.cache.hit_rate == live_stats.cache_hit_rate
        assert total["estimatedRequests"] == live_stats.estimated_requests == 1
    table = ama("sessions", "show", session.id, "--cache").stdout
    assert "a sub-task: 2 requests" in table
    assert f"Spent     ~{dollars(live_stats.cost)} on 6 requests, 1 estimated" in table
