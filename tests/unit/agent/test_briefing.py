"""What the model is told of plan mode, and when a reply counts as a plan."""

import pytest

from ama.application.session.inbox import Prompt
from ama.domain.conversation.messages import ToolCall, text_of
from ama.domain.conversation.progress import is_waiting
from ama.domain.errors import UsageError
from tests.support.agent import World, calls, fails, says
from tests.unit.agent.test_compaction import SUMMARY, reads, world_with


def mode_notes(request):
    texts = (text_of(message.content) for message in request.messages if message.role == "user")
    return [text.partition(":")[0] for text in texts if text.startswith("Plan mode")]


async def test_a_change_of_mode_during_a_run_is_told_before_the_next_request():
    world = World(calls(("read", {"seconds": 60})), says("the plan"), says())
    run = await world.start()
    world.session.set_permission_mode("plan")
    assert world.session.proposed_plan() is None
    await world.clock.advance(60)
    await run
    assert world.session.proposed_plan() == "the plan"
    await world.session.prompt(Prompt(world.session.approve_plan("default")))

    first, second, third = world.sent()
    assert mode_notes(first) == []
    assert mode_notes(third) == ["Plan mode is on", "Plan mode is off"]
    assert third.messages[: len(second.messages)] == second.messages
    assert second.messages[: len(first.messages)] == first.messages


async def test_a_mode_that_is_only_passed_through_is_not_told():
    world = World(says())
    session = await world.open()
    session.set_permission_mode("plan")
    session.set_permission_mode("default")
    await session.prompt(Prompt("go"))
    assert mode_notes(world.sent()[0]) == []


async def test_plan_mode_is_told_again_once_its_note_has_left_the_context():
    world = World(says(), says(), says(), mode="plan")
    await world.run()
    await world.session.prompt(Prompt("more"))
    opening = next(e for e in world.session.state().history.branch() if hasattr(e.item, "sections"))
    await world.session.go_to(opening.id)
    await world.session.prompt(Prompt("again"))
    assert [mode_notes(request) for request in world.sent()] == [["Plan mode is on"]] * 3


async def test_the_request_that_follows_a_summary_still_tells_of_plan_mode():
    world = world_with(*reads(4), fails("overflow"), SUMMARY, says("the plan"), mode="plan")
    await world.run()
    assert world.sent("summary")
    assert mode_notes(world.sent()[-1]) == ["Plan mode is on"]
    assert world.session.proposed_plan() == "the plan"


async def test_a_failed_run_leaves_no_plan_to_approve():
    world = World(says("the plan"), fails("auth"), mode="plan")
    await world.run()
    with pytest.raises(UsageError, match="another mode"):
        world.session.approve_plan("plan")
    await world.session.prompt(Prompt("change it"))
    with pytest.raises(UsageError, match="no plan"):
        world.session.approve_plan("default")
    assert world.session.state().policy.mode == "plan"


@pytest.mark.parametrize("waited", [True, False])
def test_only_a_real_wait_for_a_job_may_be_repeated(waited):
    call = ToolCall("id", "bash", {"job": 1, "timeoutMs": 5000})
    assert is_waiting(call, {"job": 1, "waited": waited}) is waited
