from dataclasses import astuple

import pytest

from ama.adapters.wire.retrier import TenacityRetrier
from ama.application.session.inbox import Prompt
from ama.domain.models.failure import CallFailed, Remedy
from ama.domain.notice import Notice
from ama.domain.settings import Limits, RetrySettings
from tests.support.agent import MAIN, World, cached, calls, fails, model, says

MODELS = (MAIN, model("second"), model("third"))
FALLBACKS = ("fake/second", "fake/third")


def raising(world, *failures):
    """Have the gateway raise these first; None lets a request through."""
    queue, send = list(failures), world.gateway.send

    async def failing(request, credential, reply):
        if queue and (failure := queue.pop(0)):
            world.gateway.requests.append(request)
            raise failure
        await send(request, credential, reply)

    world.gateway.send = failing


def asked(world):
    return [request.model.id for request in world.sent()]


async def test_passing_faults_are_retried_in_view_after_2_4_and_8_seconds():
    world = World(fails("rate_limit"), fails("server"), fails("network"), says("at last"))
    assert (await world.run()).text == "at last"
    assert [e.delay_ms for e in world.of_type("auto_retry_start")] == [2000, 4000, 8000]
    assert astuple(world.of_type("auto_retry_end")[0])[:2] == (True, 3)
    assert len({len(request.messages) for request in world.sent()}) == 1


async def test_retries_are_bounded():
    world = World(*[fails("server")] * 9)
    assert (await world.run()).error.code == "server"
    assert len(world.sent()) == 4


async def test_a_call_in_a_dropped_stream_never_runs():
    world = World({**calls("write"), **fails("disconnect")}, says())
    await world.run()
    assert world.tool_log == []


async def waits_before_giving_up(failure):
    waits = []

    async def attempt():
        raise failure

    async def sleep(delay_s):
        waits.append(delay_s)

    with pytest.raises(CallFailed):
        await TenacityRetrier(jitter=lambda: 1)(
            attempt, RetrySettings(), wants_retry=bool, before_sleep=lambda *_: None, sleep=sleep
        )
    return waits


@pytest.mark.parametrize(("asked_s", "waits"), [(7, [7] * 3), (120, [120] * 3), (86_400, [])])
async def test_the_servers_wait_is_obeyed_unless_it_is_endless(asked_s, waits):
    failure = CallFailed("rate_limit", "", retry_after_s=asked_s)
    assert await waits_before_giving_up(failure) == waits


async def test_jitter_takes_off_up_to_a_quarter():
    assert await waits_before_giving_up(CallFailed("server", "")) == [1.5, 3, 6]


async def test_a_wait_can_be_given_up():
    world = World(fails("server"), retry=RetrySettings(base_delay_ms=30_000))
    run = await world.start()
    assert world.session.abort_retry()
    assert (await run).error.code == "server"
    assert not world.session.abort_retry()


async def test_a_remedy_resends_quietly_and_holds_for_later_requests():
    remedy = Remedy("omit", "prompt_cache_key", advice=Notice("thinking_refused"))
    world = World(calls("read"), says())
    raising(world, CallFailed("bad_request", "no", remedy=remedy))
    await world.run()
    assert [request.remedies for request in world.sent()] == [set(), {remedy}, {remedy}]
    assert [event.code for event in world.of_type("notification")] == ["thinking_refused"]
    assert len(world.of_type("turn_end")) == 2


async def test_a_sessions_remedy_survives_a_resume():
    remedy = Remedy("forget", "123", per_session=True)
    world = World(says(), says())
    raising(world, CallFailed("bad_request", "no", remedy=remedy))
    await world.run()
    await world.session.close()
    await world.run(how="latest")
    assert world.sent()[-1].remedies == {remedy}


async def test_overload_moves_on_at_once_says_the_cost_and_stays():
    script = (says(usage=cached(write=50_000)), fails("overloaded"), says(), says())
    world = World(*script, models=MODELS, fallback_models=FALLBACKS)
    await world.run()
    await world.session.prompt(Prompt("b"))
    await world.session.prompt(Prompt("c"))
    assert asked(world) == ["main", "main", "second", "second"]
    (move,) = world.of_type("model_fallback")
    assert "overload" in move.reason
    assert move.reread_cost == pytest.approx(50_000 * 2.4 / 1e6, rel=0.01)


async def test_spent_retries_move_down_the_list_past_a_model_without_a_key():
    world = World(*[fails("server")] * 4, says(), models=MODELS, fallback_models=FALLBACKS)
    world.keyless.add("second")
    assert (await world.run()).error is None
    assert asked(world) == ["main"] * 4 + ["third"]


@pytest.mark.parametrize("kind", ["custom", "auth"])
async def test_a_bad_request_or_key_does_not_move(kind):
    world = World(fails(kind), models=MODELS, fallback_models=FALLBACKS)
    assert (await world.run()).error
    assert asked(world) == ["main"]


async def test_when_every_model_is_spent_the_run_fails_without_looping():
    world = World(models=MODELS, fallback_models=FALLBACKS)
    raising(world, *[CallFailed("out_of_credit", "spent")] * 9)
    assert (await world.run()).error.code == "out_of_credit"
    assert asked(world) == ["main", "second", "third"]


async def test_it_goes_back_at_the_first_prompt_after_the_reset_even_across_a_resume():
    world = World(models=MODELS, fallback_models=FALLBACKS)
    raising(world, CallFailed("out_of_credit", "spent", retry_after_s=3600))
    await world.run()
    for wait_s in (1800, 1801):
        await world.session.close()
        await world.clock.advance(wait_s)
        await world.run(how="latest")
    assert asked(world) == ["main", "second", "second", "main"]


async def test_a_cost_limit_rules_out_an_unpriced_fallback():
    models = (MAIN, model("second", prices=None), model("third"))
    limits = Limits(max_cost_usd=5)
    world = World(fails("overloaded"), models=models, fallback_models=FALLBACKS, limits=limits)
    await world.run()
    assert asked(world) == ["main", "third"]
