"""What `auto` retention does where the test relay cannot play the endpoint."""

from dataclasses import replace

import pytest

from ama.application.session.inbox import Prompt
from ama.domain.models.model import Compat, Sibling
from tests.support.agent import World, cached, calls, model, says

SIZE = 50_000
WRITE = says(usage=cached(write=SIZE))
OFFICIAL = model("m", compat=Compat(supports_long_cache_retention=True))


async def after_pauses(world, count):
    await world.run()
    for _ in range(count):
        await world.clock.advance(900)
        await world.session.prompt(Prompt("back"))
    return [request.retention for request in world.sent()]


async def test_a_write_of_unstated_lifetime_is_priced_as_it_was_asked_for():
    world = World(WRITE, WRITE, models=[OFFICIAL])
    assert await after_pauses(world, 1) == ["short", "long"]
    assert world.session.stats().cost == pytest.approx(SIZE * (2.5 + 4) / 1e6, rel=0.001)


async def test_an_endpoint_that_offers_long_is_given_up_at_the_second_miss_in_a_row():
    world = World(*[WRITE] * 5, models=[OFFICIAL])
    assert await after_pauses(world, 4) == ["short", "long", "long", "long", "short"]


@pytest.mark.parametrize("changes", [{"prices": None}, {"subscription": True}])
async def test_a_model_that_is_not_paid_by_the_token_stays_short(changes):
    world = World(WRITE, WRITE, models=[replace(OFFICIAL, **changes)])
    assert await after_pauses(world, 1) == ["short", "short"]


async def test_a_new_model_goes_by_the_prices_of_its_sibling():
    new = replace(OFFICIAL, prices=None, sibling=Sibling("older", OFFICIAL.prices))
    assert await after_pauses(World(WRITE, WRITE, models=[new]), 1) == ["short", "long"]


async def test_a_subtask_never_waits_for_a_prompt_and_so_stays_short():
    task = calls(("task", {"description": "d", "prompt": "p"}), usage=cached(write=SIZE))
    world = World(WRITE, task, WRITE, says(usage=cached(read=SIZE)), models=[OFFICIAL])
    assert await after_pauses(world, 1) == ["short", "long", "short", "long"]
