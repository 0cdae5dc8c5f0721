"""What the reports say was saved, beside the bill for the same work without that measure."""

import re

import pytest

from ama.cli.views.stats import fact_lines
from tests.support.live import SONNET, Live, relay_config, work
from tests.support.relay import Call, Reply

NOTHING = {"warming": "off", "retention": "short", "prunes": False}


def fetching_every(count):
    """A model that reads back one of so many pruned results."""
    noted = {}

    def respond(request):
        for result in request.tool_results:
            copy = re.search(r"the text is in (.+)]$", result.text)
            if copy and result.id not in noted:
                noted[result.id] = len(noted) % count == 0 and copy[1]
        for call_id, path in noted.items():
            if path:
                noted[call_id] = None
                return Reply(calls=[Call("read", {"path": path})])
        return None

    return respond


async def spend(ama, chosen, *, prompts=4, pause_s=20, step_s=0, window=None, fetch=0, **relay):
    """The relay's bill for some work, and ama's report on it."""
    steps = []
    model = fetching_every(fetch) if fetch else lambda request: None

    def respond(request):
        return None if request.is_warming else model(request) or steps.pop(0)

    async with Live(ama, responder=respond, **relay) as live:
        channel = "chat" if relay.get("cache") else "messages"
        name = "gpt-5.4" if channel == "chat" else SONNET
        row = {"id": name, "channels": [channel], "contextWindow": window or 1_000_000}
        row["cost"] = {"input": 2, "output": 10, "cacheRead": 0.1, "cacheWrite": 2.5}
        config = relay_config(live.relay, row) | {
            "cache": {"warming": chosen["warming"], "retention": chosen["retention"]},
            "compaction": {"prune": {"toSaveMoney": chosen["prunes"]}},
        }
        session = await live.open(config=config)
        for number in range(prompts):
            await live.clock.advance(pause_s if number else 0)
            steps += [work(tokens=4000 + 4 * number + n) for n in range(3)]
            steps += [work(step_s, 4003 + 4 * number), Reply("Done.")]
            assert (await live.prompt(step_s=step_s / 7)).error is None
        path = session.file
        await live.close()
        return live.relay.bill.total_usd, live.wiring.reports.report_cache()(path).stats


@pytest.mark.parametrize(
    ("measure", "setting", "day", "pays"),
    [
        ("warming", {"warming": "streaming"}, {"step_s": 700}, True),
        ("warming", {"warming": "auto"}, {"pause_s": 5000}, False),
        ("retention", {"retention": "auto"}, {"pause_s": 900}, True),
        ("retention", {"retention": "long"}, {"pause_s": 20}, False),
        ("retention", {"retention": "auto"}, {"pause_s": 900, "long_ttl_s": 300}, False),
        ("pruning", {"prunes": True}, {"prompts": 8, "pause_s": 900}, True),
        ("pruning", {"prunes": True}, {"prompts": 8, "pause_s": 900, "cache": "implicit"}, True),
        ("pruning", {"prunes": True}, {"prompts": 12}, None),
    ],
)
async def test_a_saving_or_a_loss_is_the_difference_in_the_bill(ama, measure, setting, day, pays):
    without_usd, plain = await spend(ama, NOTHING, **day)
    with_usd, stats = await spend(ama, NOTHING | setting, **day)
    claimed_usd = getattr(stats.saved, f"{measure}_usd")
    assert claimed_usd == pytest.approx(without_usd - with_usd, rel=0.01, abs=0.001)
    assert pays in (None, claimed_usd > 0)
    [line] = [line for line in fact_lines(stats) if line.lower().startswith(measure)]
    assert ("more than it saved" in line) == (claimed_usd < 0)
    assert getattr(plain.saved, f"{measure}_usd") is None


async def test_long_retention_gets_no_credit_for_what_pruning_would_have_made_up(ama):
    pruned = NOTHING | {"prunes": True, "warming": "streaming"}
    day = {"prompts": 10, "pause_s": 900, "step_s": 400}
    without_usd, _ = await spend(ama, pruned, **day)
    with_usd, stats = await spend(ama, pruned | {"retention": "auto"}, **day)
    assert 0.8 <= stats.saved.retention_usd / (without_usd - with_usd) <= 1.01


async def test_long_retention_gets_no_credit_for_what_warming_would_have_kept(ama):
    warmed = NOTHING | {"warming": "streaming"}
    without_usd, _ = await spend(ama, warmed, step_s=700)
    with_usd, stats = await spend(ama, warmed | {"retention": "long"}, step_s=700)
    assert stats.saved.retention_usd == pytest.approx(without_usd - with_usd, abs=0.001)


@pytest.mark.parametrize(
    ("day", "least_share"),
    [
        ({"fetch": 4}, 0.99),
        ({"window": 200_000}, 0.9),
        ({"window": 200_000, "pause_s": 20, "prompts": 12}, 0.99),
    ],
)
async def test_pruning_claims_no_more_than_it_saved_where_the_work_would_have_differed(
    ama, day, least_share
):
    day = {"prompts": 10, "pause_s": 900, **day}
    without_usd, _ = await spend(ama, NOTHING, **day)
    with_usd, stats = await spend(ama, NOTHING | {"prunes": True}, **day)
    saved_usd = without_usd - with_usd
    assert least_share * saved_usd <= stats.saved.pruning_usd <= 1.01 * saved_usd
