import pytest

from ama.application.saved_choices import AutoWarmingOffer
from ama.application.session.inbox import Prompt
from ama.domain.errors import Busy, ModelError, SessionError
from ama.domain.permissions.action import Action
from ama.testing.config import InMemoryConfigEditor
from tests.support.agent import MAIN, World, calls, model, says

SWITCHES = {
    "new": lambda runtime, saved: runtime.new(),
    "fork": lambda runtime, saved: runtime.fork(),
    "resume": lambda runtime, saved: runtime.resume(saved),
}


async def allow_for_session(request):
    return "allow_session"


async def saved_session(world):
    async with await world.runtime() as earlier:
        await earlier.session.prompt(Prompt("earlier"))
    return earlier.session.id


def verdict_on_writing(runtime):
    return runtime.session.state().policy.judge(Action("write", "write")).decision


@pytest.mark.parametrize("how", SWITCHES)
async def test_preferences_and_listeners_move_to_the_next_session(how):
    world = World(says(), says())
    saved = await saved_session(world)
    runtime = await world.runtime()
    first, untouched = runtime.session, runtime.session.state().preferences
    first.set_permission_mode("plan")
    first.set_active_tools(["write"])
    first.set_queue_mode("steer", "all")
    first.set_queue_mode("followUp", "all")
    first.set_auto_compaction(False)
    first.set_auto_retry(False)
    first.set_warming("auto")
    chosen = first.state().preferences
    assert [k for k, v in vars(chosen).items() if v == vars(untouched)[k]] == ["allow_rules"]

    world.events.clear()
    await SWITCHES[how](runtime, saved)

    assert runtime.session.id != first.id
    assert runtime.session.state().preferences == chosen
    assert [event.reason for event in world.of_type("session_start")] == [how]


async def test_a_listener_that_left_does_not_come_back_with_a_switch():
    runtime, heard = await World().runtime(), []
    leave = runtime.subscribe(heard.append)
    await runtime.new()
    leave()
    await runtime.new()
    assert [event.type for event in heard] == ["session_start"]


async def test_approvals_reach_a_copy_but_not_the_next_session():
    world = World(calls("write"), says(), calls("write"), says(), mode="default")
    runtime = await world.runtime(approver=allow_for_session)
    await runtime.session.prompt(Prompt("go"))
    assert verdict_on_writing(await runtime.copy()) == "allow"

    await runtime.new()
    assert verdict_on_writing(runtime) == "ask"
    await runtime.session.prompt(Prompt("again"))
    asked = [event.request_id for event in world.of_type("permission_request")]
    assert asked == ["approval-1", "approval-2"]


async def test_a_switch_that_fails_leaves_the_session_as_it_was():
    world = World(calls(("bash", {"seconds": 60})), says())
    runtime = await world.runtime()
    session = runtime.session
    with pytest.raises(SessionError):
        await runtime.resume("no-such-session")
    run = session.start(Prompt("go"))
    with pytest.raises(Busy):
        await runtime.new()
    await world.clock.advance(60)
    assert (runtime.session, (await run).text) == (session, "ok")


async def test_a_model_without_a_key_is_refused():
    world = World(models=(MAIN, model("locked")))
    world.keyless.add("locked")
    session = (await world.runtime()).session
    with pytest.raises(ModelError, match="No key"):
        session.set_model("fake/locked")
    assert session.model == MAIN


async def test_a_fork_that_is_never_saved_keeps_the_cache_key():
    world = World(says(), says())
    runtime = await world.runtime(save=False)
    await runtime.session.prompt(Prompt("one"))
    world.store.header = lambda path: None
    await runtime.fork()
    await runtime.session.prompt(Prompt("two"))
    first, second = world.sent()
    assert first.cache_key == second.cache_key != runtime.session.id


async def test_a_yes_to_auto_warming_holds_in_the_next_session():
    runtime = await World().runtime()
    AutoWarmingOffer(runtime, InMemoryConfigEditor()).answer(agreed=True)
    await runtime.new()
    assert runtime.session.stats().cache.warming.mode == "auto"
