from dataclasses import replace

import pytest

from ama.application.session.inbox import Prompt
from ama.application.session.options import Extensions
from ama.domain.models.model import Compat, PromptCache
from ama.domain.settings import CacheSettings, Limits
from ama.domain.usage import Prices
from tests.support.agent import MAIN, RATES, World, cached, calls, fails, model, says

SIZE = 50_000
HIT = says(".", usage=cached(read=SIZE))


def slow_tool(seconds, size=SIZE):
    return calls(("bash", {"seconds": seconds}), usage=cached(write=size))


def paused(mode, *later, models=(MAIN,)):
    first = says(usage=cached(write=SIZE))
    return World(first, *(later or [HIT] * 30), cache=CacheSettings(mode), models=models)


def warming(world):
    return world.session.stats().cache.warming


async def test_a_slow_tool_is_bridged_and_the_warmings_are_paid_for():
    world = World(slow_tool(600), HIT, HIT, says(usage=cached(read=SIZE, write=100)))
    started = world.clock.now()
    run = await world.start()
    await world.clock.advance(600)
    await run
    times = [e.next_warm_at / 1000 - started for e in world.of_type("cache_warm") if e.next_warm_at]
    assert times == [270, 540, 810]
    assert [request.messages for request in world.sent("warm")] == [world.sent()[0].messages] * 2
    assert warming(world).sent == 2
    assert warming(world).cost_usd == pytest.approx(2 * (SIZE * 0.1 + 10) / 1e6)
    assert warming(world).reason == "run_ended"
    assert world.of_type("cache_miss") == []


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"prompt_cache": PromptCache()}, "no_ttl"),
        ({"prompt_cache": PromptCache(10)}, "ttl_too_short"),
        ({"prices": None}, "no_price"),
        ({"subscription": True}, "subscription"),
        ({"api": "anthropic-messages"}, "thinking_budget"),
        ({"compat": Compat(cache_reporting="silent")}, "reporting_silent"),
    ],
)
async def test_the_stats_say_why_a_model_is_not_warmed(changes, reason):
    world = World(slow_tool(900), models=[model("m", **changes)])
    await world.start()
    await world.clock.advance(400)
    assert (world.sent("warm"), warming(world).reason) == ([], reason)


@pytest.mark.parametrize(
    ("settings", "size", "reason"),
    [
        ({"cache": CacheSettings("off")}, SIZE, "off"),
        ({"cache": CacheSettings(retention="none")}, SIZE, "retention_none"),
        ({"limits": Limits(max_cost_usd=0.01)}, SIZE, "budget"),
        ({}, 20_000, "below_min_savings"),
        ({}, 0, "reporting_unknown"),
    ],
)
async def test_the_stats_say_which_setting_or_sum_stands_in_the_way(settings, size, reason):
    world = World(slow_tool(900, size), **settings)
    await world.start()
    await world.clock.advance(400)
    assert (world.sent("warm"), warming(world).reason) == ([], reason)


@pytest.mark.parametrize(
    ("answers", "rates", "sent", "reason"),
    [
        ([HIT] * 20, RATES, 13, "max_duration"),
        ([HIT] * 20, replace(RATES, cache_read=0.5), 3, "max_cost"),
        ([says("", usage=cached(write=2000))] * 9, RATES, 1, "no_cache_hits"),
        ([fails("server")], RATES, 1, "error"),
    ],
)
async def test_warming_ends_at_its_limits(answers, rates, sent, reason):
    world = World(slow_tool(9000), *answers, models=[model("m", prices=Prices(rates))])
    await world.start()
    await world.clock.advance(8000)
    assert (len(world.sent("warm")), world.of_type("cache_warm")[-1].reason) == (sent, reason)


async def test_a_timer_that_fires_after_expiry_sends_nothing():
    world = World(slow_tool(900))
    await world.start()
    world.clock.jump(400)
    await world.clock.advance(0)
    assert (world.sent("warm"), warming(world).reason) == ([], "late")


async def test_a_lifetime_may_be_fractional():
    world = World(slow_tool(900), HIT, models=[model("m", prompt_cache=PromptCache(25.5))])
    started = world.clock.now()
    await world.start()
    assert warming(world).next_warm_at / 1000 - started == 15.5


@pytest.mark.parametrize(("mode", "sent"), [("streaming", 0), ("idle", 0), ("auto", 6)])
async def test_only_auto_warms_a_modest_prefix_through_a_pause(mode, sent):
    world = paused(mode)
    await world.run()
    await world.clock.advance(7200)
    assert len(world.sent("warm")) == sent


@pytest.mark.parametrize("change", ["model", "thinking", "close"])
async def test_a_change_that_voids_the_prefix_cancels_warming(change):
    world = paused("auto", models=(MAIN, model("other")))
    await world.run()
    if change == "model":
        world.session.set_model("fake/other")
    elif change == "thinking":
        world.session.set_thinking("high")
    else:
        await world.session.close()
    await world.clock.advance(600)
    assert world.sent("warm") == []


@pytest.mark.parametrize(("pause_s", "retention"), [(2400, "long"), (4000, "short")])
async def test_auto_turns_to_long_retention_after_losing_a_pause_of_under_an_hour(
    pause_s, retention
):
    long_lived = model("m", compat=Compat(supports_long_cache_retention=True))
    world = paused("auto", models=[long_lived])
    await world.run()
    await world.clock.advance(pause_s)
    await world.session.prompt(Prompt("back"))
    await world.session.prompt(Prompt("and on"))
    assert [request.retention for request in world.sent()] == ["short", retention, retention]


async def test_a_miss_after_a_pause_names_the_setting_that_avoids_it():
    world = paused("streaming", says(usage=cached(write=SIZE)))
    await world.run()
    await world.clock.advance(600)
    await world.session.prompt(Prompt("back"))
    assert 'cache.warming "auto"' in world.of_type("cache_miss")[0].advice


@pytest.mark.parametrize(
    ("decide", "size", "sent"),
    [(lambda o: "stop", SIZE, 0), (lambda o: "warm", 2000, 1), (lambda o: 1 / 0, SIZE, 1)],
)
async def test_a_host_may_veto_or_force_and_a_broken_one_changes_nothing(decide, size, sent):
    world = World(slow_tool(900, size), HIT)
    await world.start(extensions=Extensions(warming_deciders=[decide]))
    await world.clock.advance(300)
    assert len(world.sent("warm")) == sent


def advice(world):
    return world.of_type("cache_miss")[0].advice


async def test_warming_is_not_advised_for_a_session_that_was_closed():
    world = paused("streaming", says(usage=cached(write=SIZE)))
    await world.run()
    await world.session.close()
    await world.clock.advance(600)
    await (await world.open("latest")).prompt(Prompt("back"))
    assert advice(world) == "It was not warmed: the session was not open."


@pytest.mark.parametrize(
    ("size", "expected"),
    [(SIZE, 'cache.warming "streaming" would have'), (5000, "No setting keeps")],
)
async def test_a_mode_is_advised_only_if_it_would_have_warmed(size, expected):
    world = World(slow_tool(600, size), says(usage=cached(write=size)), cache=CacheSettings("off"))
    await world.start()
    await world.clock.advance(600)
    assert advice(world).startswith(expected)


async def test_a_retry_does_not_forget_why_nothing_was_warmed():
    world = World(slow_tool(600, 5000), fails("server"), says(usage=cached(write=5000)))
    await world.start()
    await world.clock.advance(700)
    assert "cache.minSavingsUsd" in advice(world)


async def test_a_subtask_is_told_of_its_own_setting():
    task = calls(("task", {"description": "d", "prompt": "p"}))
    world = World(task, slow_tool(600), says(usage=cached(write=SIZE)))
    run = await world.start()
    await world.clock.advance(600)
    await run
    child_id = world.of_type("tool_execution_end")[0].result.details["sessionId"]
    child = await world.open("resume", child_id)
    assert "cache.warmSubagents" in child.state().cache.last.miss.advice
