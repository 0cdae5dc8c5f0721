"""What happens when the user acts in the middle of something."""

import asyncio
from dataclasses import astuple

import pytest

from ama.application.session.inbox import Prompt
from ama.domain.conversation.messages import text_of
from ama.domain.errors import SessionError
from ama.domain.resources.hooks import Hook, HookExit
from ama.domain.settings import CacheSettings, Limits
from tests.support.agent import MAIN, World, cached, calls, fails, model, says

SUMMARY = says("## Goal\nShip it.", delayMs=60_000)
SIZE = 50_000


def said(session):
    items = (entry.item for entry in session.state().history.branch())
    return [text_of(item.content) for item in items if getattr(item, "role", "") == "user"]


def with_hooks(world, *events):
    world.loaded_hooks += [Hook(event, None, "ok", 1000, "hooks.json") for event in events]
    world.hook_exits["ok"] = [HookExit(0, "", "")]
    return world


async def test_an_abort_at_any_step_loses_no_message_and_leaves_the_session_usable():
    for steps in range(1000):
        task = ("task", {"description": "d", "prompt": "p"})
        world = World(fails("server"), calls("read", task, "write"), calls("read"))
        with_hooks(world, "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
        session = await world.open()
        run = session.start(Prompt("go"))
        session.send(Prompt("steer"), "steer")
        session.send(Prompt("later"), "followUp")
        for _ in range(steps):
            await asyncio.sleep(0)
        if run.done():
            break
        await session.abort()
        assert (session.is_busy, len(world.of_type("agent_settled"))) == (False, 1)
        assert len(world.of_type("tool_execution_start")) <= len(
            world.of_type("tool_execution_end")
        )
        assert (await session.prompt(Prompt("again"))).stop_reason == "stop"
        assert [said(session).count(text) for text in ("steer", "later")] == [1, 1], steps
        assert not any("interrupted and left no result" in text for text in world.results())
    assert run.result().stop_reason == "stop"
    assert steps > 20


@pytest.mark.parametrize("queue", ["steer", "followUp"])
async def test_a_message_that_a_limit_keeps_from_the_model_stays_queued(queue):
    world = World(says(delayMs=60_000), limits=Limits(max_turns=1))
    run = await world.start()
    world.session.send(Prompt("and this"), queue)
    await world.clock.advance(60)
    assert (await run).limit.kind == "turns"
    assert "and this" in sum(astuple(world.session.state().queued)[:2], ())


async def test_a_refused_message_is_dropped_without_a_request_or_an_end_to_the_others():
    world = World(says(delayMs=60_000))
    run = await world.start()
    world.session.send(Prompt("/skill:none"), "steer")
    world.session.send(Prompt("/skill:none"), "followUp")
    world.session.send(Prompt("fine"), "followUp")
    await world.clock.advance(60)
    assert (await run).error is None
    assert (said(world.session), len(world.sent())) == (["go", "fine"], 2)
    assert not world.session._parts.inbox


async def test_a_run_that_is_cancelled_before_it_begins_frees_the_session():
    session = await World().open()
    run = session.start(Prompt("go"))
    run.cancel()
    await asyncio.wait([run])
    assert not session.is_busy


async def test_a_run_that_crashes_still_settles():
    world = World()
    session = await world.open()
    world.standing_documents = lambda may_send: 1 / 0
    with pytest.raises(ZeroDivisionError):
        await session.prompt(Prompt("go"))
    assert world.of_type("agent_settled")[0].warning


async def test_what_is_sent_during_a_compaction_runs_after_it():
    world = World(says("x" * 4000), says(), SUMMARY)
    await world.run()
    await world.session.prompt(Prompt("two"))
    compacting = asyncio.create_task(world.session.compact())
    await world.settle()
    world.session.send(Prompt("meanwhile"), "followUp")
    await world.clock.advance(60)
    await compacting
    await world.session.idle()
    assert world.session.last_reply_text == "meanwhile"


async def test_a_model_that_was_left_in_mid_request_is_not_warmed():
    slow = calls(("bash", {"seconds": 900}), usage=cached(write=SIZE), delayMs=60_000)
    world = World(slow, models=[MAIN, model("other")])
    await world.start()
    world.session.set_model("fake/other")
    await world.clock.advance(600)
    assert world.sent("warm") == []


async def test_a_failure_of_a_model_that_was_left_goes_to_the_one_chosen():
    models = [MAIN, model("chosen"), model("spare")]
    busy = {**fails("overloaded"), "delayMs": 60_000}
    world = World(busy, models=models, fallback_models=("fake/spare",))
    run = await world.start()
    world.session.set_model("fake/chosen")
    await world.clock.advance(60)
    await run
    assert [request.model.id for request in world.sent()] == ["main", "chosen"]


async def test_a_warming_that_the_next_request_overtakes_is_still_counted():
    slow_warming = says("", usage=cached(read=SIZE), delayMs=20_000)
    world = World(calls(("bash", {"seconds": 281}), usage=cached(write=SIZE)), slow_warming)
    run = await world.start()
    await world.clock.advance(300)
    await run
    assert world.session.stats().cache.warming.cost_usd == pytest.approx(0.00501)


async def test_closing_ends_a_warming_in_flight():
    slow_warming = says("", delayMs=20_000)
    world = World(says(usage=cached(write=SIZE)), slow_warming, cache=CacheSettings("auto"))
    await world.run()
    await world.clock.advance(275)
    await world.session.close()
    assert (len(world.sent("warm")), asyncio.all_tasks()) == (1, {asyncio.current_task()})


async def test_a_reply_that_cannot_be_written_is_kept_and_counted():
    world = World(says("dear", usage=cached(write=SIZE), delayMs=60_000))
    run = await world.start()

    def disk_full(entry):
        raise SessionError("No space.")

    world.session._parts.transcript.log.append = disk_full
    await world.clock.advance(60)
    assert (await run).error.message == "No space."
    assert world.session.last_reply_text == "dear"
    assert world.session.stats().tokens.cache_write == SIZE
