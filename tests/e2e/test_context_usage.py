"""What `/context` says, beside what the relay counts and bills."""

import pytest

from tests.support.live import Live, relay_config, work
from tests.support.relay import Reply


async def test_the_parts_add_up_and_foretell_the_next_turn_s_bill(ama):
    async with Live(ama) as live:
        live.relay.script(work(tokens=6000), Reply("Done."))
        session = await live.open()
        assert session.context_usage().parts == ()
        await live.prompt("word " * 2400)
        usage, last = session.context_usage(), live.relay.requests[-1].usage
        assert sum(part.tokens for part in usage.parts) == usage.tokens == last.prompt + last.output
        results, prompts = usage.parts[:2]
        assert (results.kind, results.name, prompts.kind) == ("results", "work", "prompts")
        assert (results.tokens, prompts.tokens) == pytest.approx((6000, 3000), rel=0.05)
        assert sum(part.cost_per_turn for part in usage.parts) == pytest.approx(usage.cost_per_turn)

        await live.prompt("a")
        assert live.relay.requests[-1].bill.input_usd == pytest.approx(usage.cost_per_turn, 0.02)
        live.relay.evict()
        await live.prompt("b")
        assert live.relay.requests[-1].bill.input_usd == pytest.approx(usage.cost_uncached, 0.02)


async def test_an_endpoint_without_a_cache_costs_the_full_rate(ama):
    async with Live(ama, cache="none") as live:
        session = await live.open()
        for _ in range(5):
            await live.prompt("word " * 2000)
        usage = session.context_usage()
        assert usage.cost_per_turn == pytest.approx(live.relay.requests[-1].bill.input_usd, 0.01)


async def test_an_unknown_price_is_not_shown_as_free(ama):
    async with Live(ama) as live:
        session = await live.open(config=relay_config(live.relay, "unheard-of"))
        await live.prompt()
        usage = session.context_usage()
        assert {usage.cost_per_turn, *(part.cost_per_turn for part in usage.parts)} == {None}
