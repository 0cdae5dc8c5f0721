import pytest

from ama.application.session.inbox import Prompt
from ama.domain.conversation.messages import text_of
from ama.domain.errors import SessionError
from ama.domain.settings import Limits, TaskSettings
from tests.support.agent import MAIN, World, cached, calls, fails, model, says

TASK = ("task", {"description": "look", "prompt": "Find it."})


def extends(later, earlier):
    same_head = (later.system, later.tools) == (earlier.system, earlier.tools)
    return same_head and later.messages[: len(earlier.messages)] == earlier.messages


async def test_changed_instructions_are_appended_across_a_resume():
    world = World()
    world.agents_md = "Use tabs."
    await world.run()
    await world.session.close()
    world.agents_md = "Use spaces."
    await world.clock.advance(86_400)
    await world.run(how="latest")
    first, second = world.sent()
    assert extends(second, first)
    assert "Use spaces." in second.messages[-1].update_text


async def test_a_tool_that_is_switched_off_stays_listed_and_is_refused():
    world = World(says(), calls("bash"), says())
    await world.run()
    world.session.set_active_tools(["read"])
    await world.session.prompt(Prompt("on"))
    assert extends(world.sent()[-1], world.sent()[0])
    assert "switched off" in world.results()[0]
    assert world.tool_log == []


async def test_a_late_tool_is_named_as_the_cause_of_the_miss():
    world = World(*[says(usage=cached(write=30_000))] * 2)
    await world.run(tools=("read",))
    await world.session.close()
    await world.run(how="latest", tools=("read", "bash"))
    (miss,) = world.of_type("cache_miss")
    assert (miss.reason, miss.detail, miss.where) == ("prefix_changed", "tools", "tool bash")


async def test_a_resume_restores_the_model_and_thinking_level():
    world = World(models=(MAIN, model("other")))
    await world.run(model="fake/other", thinking="high")
    await world.session.close()
    await world.run(how="latest")
    assert (world.sent()[-1].model.id, world.sent()[-1].thinking) == ("other", "high")


async def test_a_fork_has_its_own_id_and_its_ancestors_prefix_and_cache_key():
    world = World()
    await world.run()
    root = world.session
    for _ in range(2):
        await (await world.open("fork_saved", world.session.id)).prompt(Prompt("on"))
    assert world.session.id != root.id
    assert {request.cache_key for request in world.sent()} == {root.id}
    assert extends(world.sent()[-1], world.sent()[0])


async def test_there_is_nothing_to_continue_in_a_new_folder():
    with pytest.raises(SessionError, match="no saved session"):
        await World().open("latest")


async def test_going_back_can_carry_a_summary_of_the_branch_left():
    world = World(says("one"), says("two"), says("## Goal\nTried two."), says())
    await world.run("first")
    await world.session.prompt(Prompt("second"))
    target = world.session.state().history.branch()[-2]
    assert await world.session.go_to(target.id, summarize=True) == "second"
    await world.session.prompt(Prompt("third"))
    first, one, summary, third = (text_of(m.content) for m in world.sent()[-1].messages)
    assert (first, one, third) == ("first", "one", "third")
    assert "Tried two." in summary


async def test_undo_takes_back_the_last_turn_with_its_subtasks():
    world = World(says(), calls(TASK), calls("write"), says(), says(), says())
    await world.run("first")
    await world.session.prompt(Prompt("second"))
    assert (await world.session.undo()).prompt == "second"
    await world.session.prompt(Prompt("third"))
    assert len(world.sent()[-1].messages) == 3


async def test_a_subtask_starts_from_the_parents_prefix_and_counts_in_its_totals():
    usage = cached(full=1000)
    world = World(calls(TASK, usage=usage), says("Found.", usage=usage), says(usage=usage))
    await world.run()
    parent, child, _ = world.sent()
    assert (child.system, child.tools, child.cache_key) == (
        parent.system,
        parent.tools,
        parent.cache_key,
    )
    assert len(child.messages) == 1
    assert world.results() == ["Found."]
    stats = world.session.stats()
    assert (stats.tokens.input, stats.cache.subagents.count) == (3000, 1)
    assert stats.cost == pytest.approx(3 * (1000 * 2 + 10) / 1e6)


async def test_subtasks_run_at_once_and_end_with_an_abort():
    slow = calls(("read", {"seconds": 60}))
    world = World(calls(TASK, TASK), slow, slow)
    await world.start()
    assert len(world.tool_log) == 2
    await world.session.abort()
    await world.clock.advance(60)
    assert len(world.tool_log) == 2
    assert world.session.stats().cache.subagents.count == 2


async def test_a_subtask_cannot_nest_and_is_under_the_parents_permissions():
    world = World(calls(TASK), calls(TASK, "write"), says(), says(), mode="plan")
    result = await world.run()
    nested, write = (text_of(m.content) for m in world.sent()[2].messages[-2:])
    assert "cannot start another" in nested
    assert write.startswith("Denied")
    assert [denied.tool_name for denied in result.denied] == ["write"]


async def test_a_subtask_spends_the_parents_budget():
    costly = calls("read", usage=cached(full=150_000))
    world = World(calls(TASK), *[costly] * 9, limits=Limits(max_cost_usd=0.5))
    assert (await world.run()).limit.kind == "cost"
    assert len(world.sent()) == 3


async def test_a_subtask_may_use_a_listed_model():
    world = World(
        calls(("task", {"prompt": "x", "model": "fake/small"})),
        models=(MAIN, model("small")),
        task=TaskSettings(("fake/small",)),
    )
    await world.run()
    assert "fake/small" in repr(world.sent()[0].tools)
    assert [request.model.id for request in world.sent()] == ["main", "small", "main"]


async def test_a_subtasks_retries_and_fallbacks_reach_the_user_as_warnings():
    script = calls(TASK), fails("server"), fails("overloaded"), says(), says()
    world = World(*script, models=(MAIN, model("spare")), fallback_models=("fake/spare",))
    await world.run()
    retry, move = (event.message for event in world.of_type("notification"))
    assert retry.startswith("In a sub-task: Retry 1 of")
    assert move.startswith("In a sub-task: Moving from fake/main to fake/spare")
    assert world.of_type("auto_retry_start", "model_fallback") == []
