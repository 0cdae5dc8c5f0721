"""Every request that may have been billed is counted, and goes only where the user chose."""

import asyncio
import random
from dataclasses import replace

import pytest

from ama.application.session.inbox import Prompt
from ama.domain.errors import ModelError
from ama.domain.models.failure import CallFailed
from ama.domain.settings import CacheSettings, Limits
from ama.domain.usage import Cost, Usage
from tests.support.agent import MAIN, RATES, World, cached, calls, fails, model, says

LARGE = "abc " * 100_000
NO_COUNTS = {"input": 0, "output": 0}
CUT = {"text": "abc " * 50, "usage": NO_COUNTS, "error": {"kind": "disconnect"}}
LOCAL = model("local", provider="home")


def task(**arguments):
    return "task", {"description": "look", "prompt": "Find it.", **arguments}


async def test_an_abort_before_any_count_is_estimated_as_uncached():
    world = World(says(delayMs=60_000))
    await world.start(LARGE)
    await world.session.abort()
    stats = world.session.stats()
    assert stats.cost == pytest.approx(0.2, rel=0.01)
    assert stats.estimated_requests == 1


async def test_a_cut_reply_is_estimated_at_the_last_hit_rate():
    world = World(says(usage=cached(read=75_000, full=25_000)), CUT, says(usage=cached(full=1)))
    await world.run(LARGE)
    before = world.session.stats().cost
    await world.session.prompt(Prompt("on"))
    expected = RATES.cost(Usage(25_000, 50, 75_000)).total
    assert world.session.stats().cost - before == pytest.approx(expected, rel=0.001)


async def test_output_that_came_after_the_last_count_is_added():
    world = World({**CUT, "usage": cached(full=1000)}, says(usage=cached(full=1000)))
    await world.run()
    assert world.session.stats().tokens.output == 50 + 1


async def test_a_refusal_or_a_failure_to_connect_costs_nothing():
    world = World(fails("server"), fails("network"), fails("auth"))
    await world.run(LARGE)
    assert world.session.stats().cost == 0


async def test_retries_stop_at_the_cost_limit():
    world = World(*[CUT] * 4, limits=Limits(max_cost_usd=0.3))
    result = await world.run(LARGE)
    assert len(world.sent()) == 2
    assert (result.limit.kind, result.error) == ("cost", None)


async def test_a_summary_that_sends_no_usage_is_counted():
    summary = says("## Goal\nShip it.", usage=NO_COUNTS)
    world = World(says(LARGE), says(), {**CUT, "text": "## Goal"}, summary)
    await world.run()
    await world.session.prompt(Prompt("on"))
    before = world.session.stats().cost
    await world.session.compact()
    assert world.session.stats().cost > before
    assert world.session.stats().estimated_requests == 2


async def test_a_fork_counts_only_its_own_requests():
    world = World(says(usage=cached(full=9000)), says(usage=cached(full=1000)))
    await world.run()
    await world.clock.advance(1)
    fork = await world.open("fork_saved", world.session.id)
    await fork.prompt(Prompt("on"))
    await fork.close()
    resumed = await world.open("resume", fork.id)
    assert fork.stats().tokens.input == resumed.stats().tokens.input == 1000


async def test_four_subtasks_run_at_once():
    slow = says(delayMs=60_000)
    world = World(calls(*[task()] * 6), *[slow] * 6, says())
    run = await world.start()
    assert len(world.sent()) == 1 + 4
    await world.clock.advance(120)
    await run
    assert world.results() == ["ok"] * 6


async def test_a_running_subtask_counts_in_the_totals_and_counts_once_when_it_ends():
    look = {**calls(("read", {"path": "a"})), "usage": {"input": 0, "output": 1000}}
    replies = {**calls(task()), "usage": NO_COUNTS}, look, says(delayMs=60_000, usage=NO_COUNTS)
    world = World(*replies, says(usage=NO_COUNTS))
    run = await world.start()
    assert 1000 <= world.session.stats().tokens.output < 1100
    await world.clock.advance(120)
    await run
    assert 1000 <= world.session.stats().tokens.output < 1100


async def test_requests_in_flight_count_against_the_cost_limit():
    costly = says(usage={"input": 10, "output": 8000}, delayMs=60_000)
    world = World(calls(*[task()] * 20), *[costly] * 20, limits=Limits(max_cost_usd=0.10))
    run = await world.start()
    await world.clock.advance(1200)
    assert (await run).limit.kind == "cost"
    assert 0.10 <= world.session.stats().cost < 0.10 + 0.081


@pytest.mark.parametrize("mode", ["plan", "default", "full-auto"])
async def test_a_subtask_on_a_model_that_the_user_did_not_choose_is_not_run_unasked(mode):
    world = World(calls(task(model="fake/main")), says(), models=(LOCAL, MAIN), mode=mode)
    result = await world.run()
    assert {request.model.id for request in world.sent()} == {"local"}
    assert "task.models" in result.denied[0].reason


async def test_approving_a_subtasks_model_covers_that_call_alone():
    asked = []

    async def approve(request):
        asked.append(request)
        return "allow_always"

    other = calls(task(model="fake/main"))
    world = World(other, says(), other, says(), says(), models=(LOCAL, MAIN))
    await world.run(approver=approve)
    assert (len(asked), world.granted) == (2, [])
    assert "fake/main" in asked[0].preview.lines[0]
    assert [request.model.id for request in world.sent()].count("main") == 2


async def test_a_session_whose_model_is_gone_is_not_sent_to_whoever_has_a_key():
    world = World(models=(LOCAL, MAIN))
    await world.run()
    await world.session.close()
    del world.models["home/local"]
    with pytest.raises(ModelError, match="--model"):
        await world.open("latest")
    world.settings = replace(world.settings, default_model="fake/main")
    assert (await world.open("latest")).model is MAIN


async def test_a_subscription_with_no_reset_time_is_tried_again():
    world = World(models=(model("plan", subscription=True), MAIN), fallback_models=("fake/main",))
    send, asked = world.gateway.send, []

    async def refuse_twice(request, credential, reply):
        asked.append(request.model.id)
        if request.model.subscription and asked.count("plan") <= 2:
            raise CallFailed("out_of_credit", "The quota is spent.")
        await send(request, credential, reply)

    world.gateway.send = refuse_twice
    await world.run()
    for wait_s in (0, 60, 600):
        await world.clock.advance(wait_s)
        await world.session.prompt(Prompt("on"))
    assert asked == ["plan", "main", "plan", "main", "main", "plan"]


class FlakyVendor:
    """Answers, cuts and refuses at random, and keeps its own account of each request."""

    def __init__(self, seed, clock):
        self.random, self.clock = random.Random(seed), clock
        self.costs, self.unreported, self.hit_rate = [], 0, 0.0

    async def send(self, request, credential, reply):
        outcome = self.random.choices(["whole", "no usage", "cut", "refused"], [7, 1, 2, 1])[0]
        if outcome == "refused":
            raise CallFailed("server", "Down.", status=500)
        position, size = len(self.costs), request.prompt_tokens
        self.costs.append(None)
        output = 0
        try:
            reply.start()
            await self.clock.sleep(self.random.uniform(11, 25))
            if request.purpose != "warm":
                output = self.random.randint(1, 2000)
                reply.write("text", "abc " * output)
            if outcome == "cut":
                raise CallFailed("network", "Cut.", may_be_billed=True)
            if outcome == "whole":
                read = int(size * self.random.uniform(0.5, 1))
                reply.usage = Usage(size - read, output, read, cache_reported=True)
                if output:
                    self._call_tools(request, reply)
            reply.finish("stop")
        finally:
            usage = reply.usage
            if usage.prompt_tokens:
                self.hit_rate = usage.cache_read / size
            else:
                read = round(size * self.hit_rate)
                usage = Usage(size - read, output, read)
                self.unreported += 1
            self.costs[position] = RATES.cost(usage).total

    def _call_tools(self, request, reply):
        choices = [[], [("read", '{"seconds": 700}')], [("task", '{"prompt": "Look."}')] * 6]
        is_subtask = request.prompt_tokens < 90_000
        for name, arguments in self.random.choices(choices, [1, 1, 0 if is_subtask else 2])[0]:
            reply.append(reply.open("toolcall", "", name), arguments)


@pytest.mark.parametrize("seed", range(70))
async def test_the_total_follows_the_vendors_and_the_limit_is_passed_by_one_request(seed):
    chance = random.Random(seed)
    limit = chance.uniform(0.2, 1.2)
    world = World(
        models=[model("main", max_tokens=2000, context_window=10**6)],
        limits=Limits(max_cost_usd=limit),
        cache=CacheSettings(warming="idle", min_savings_usd=0, warm_subagents=True),
    )
    world.gateway = vendor = FlakyVendor(seed, world.clock)
    session = await world.open()
    for text in (LARGE, "on", "and on"):
        run = asyncio.ensure_future(session.prompt(Prompt(text)))
        await world.clock.advance(chance.choice([15, 40, 290, 2000]))
        await session.abort()
        await run
    await session.close()
    stats = session.stats()
    assert stats.cost == pytest.approx(sum(vendor.costs))
    assert stats.estimated_requests == vendor.unreported
    assert sum(vendor.costs[:-1]) < limit


async def test_an_estimate_follows_what_a_relay_last_charged():
    world = World(says(), CUT, fails("auth"), models=[model("main", prices=None)])
    send = world.gateway.send

    async def charge(request, credential, reply):
        await send(request, credential, reply)
        reply.usage = replace(reply.usage, cost=Cost(total=0.5))

    world.gateway.send = charge
    await world.run(LARGE)
    await world.session.prompt(Prompt("on"))
    assert world.session.stats().cost == pytest.approx(1.0, rel=0.01)
