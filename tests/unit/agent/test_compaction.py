from operator import attrgetter

import pytest

from ama.application.session.inbox import Prompt
from ama.domain.conversation.entries import BranchSummary, Custom
from ama.domain.conversation.messages import text_of
from ama.domain.conversation.tally import TASK_REPORT
from ama.domain.errors import AmaError
from ama.domain.settings import CacheSettings, CompactionSettings, RetrySettings
from tests.support.agent import World, cached, calls, fails, model, says

SUMMARY = says("## Goal\nShip it.")
ROOM = 100_000
WINDOWED = [model("m", context_window=ROOM + 16_384)]
NO_PRUNING = CompactionSettings(prune_exclude=("read",))


def reads(count, tokens=5000):
    """Turns that each add a result, on an endpoint that reports its cache."""
    return [
        calls(("read", {"tokens": tokens, "path": f"f{n}.py"}), usage=cached(n * tokens, 2000))
        for n in range(count)
    ]


def world_with(*script, **settings):
    return World(*script, **{"models": WINDOWED, "cache": CacheSettings("off"), **settings})


def pruned(world):
    return sum(text.startswith("[pruned") for text in world.results())


async def test_a_live_cache_with_room_is_left_alone():
    world = world_with(*reads(18), says(usage=cached(90_000)))
    await world.run()
    assert (pruned(world), world.sent("summary")) == (0, [])


async def test_a_cold_cache_is_pruned_oldest_first_and_is_no_miss():
    world = world_with(*reads(16), says(usage=cached(80_000)), says(usage=cached(write=50_000)))
    await world.run()
    await world.clock.advance(600)
    await world.session.prompt(Prompt("back"))
    stubs = [text.startswith("[pruned") for text in world.results()]
    assert stubs == [True] * 6 + [False] * 10
    assert world.of_type("cache_miss") == []


async def test_a_full_window_is_pruned_when_that_is_enough():
    world = world_with(*reads(20), says())
    await world.run()
    assert pruned(world) > 0
    assert world.sent("summary") == []


async def test_a_summary_continues_the_last_request_and_is_not_preceded_by_pruning():
    talk = says("x" * 300_000, usage=cached(write=101_000))
    world = world_with(*reads(12, 3000), talk, SUMMARY, says())
    await world.run()
    await world.session.prompt(Prompt("on"))
    before, (summary,), after = world.sent()[-2], world.sent("summary"), world.sent()[-1]
    assert summary.messages[: len(before.messages)] == before.messages
    settings = attrgetter("system", "tools", "thinking")
    assert settings(summary) == settings(before)
    assert "[pruned" not in repr(summary.messages)
    opening = text_of(after.messages[0].content)
    assert "Ship it." in opening
    assert "<read-files>\nf0.py" in opening


async def test_what_is_kept_never_starts_at_a_tool_result():
    world = world_with(*reads(20), SUMMARY, says(), compaction=NO_PRUNING)
    await world.run()
    roles = [message.role for message in world.sent()[-1].messages]
    assert roles == ["user", *["assistant", "toolResult"] * 3]
    assert world.sent("summary")[0].messages[:-1] == world.sent()[-2].messages


@pytest.mark.parametrize(
    "flawed", [says(""), calls("read"), says("## Goal", stopReason="length"), fails("custom")]
)
async def test_a_flawed_continuation_falls_back_to_a_standalone_request(flawed):
    world = world_with(*reads(20), flawed, SUMMARY, says("done"), compaction=NO_PRUNING)
    assert (await world.run()).text == "done"
    standalone = world.sent("summary")[1]
    assert (standalone.retention, standalone.tools, len(standalone.messages)) == ("none", (), 1)
    assert len(world.tool_log) == 40


async def test_on_a_cold_cache_the_summary_is_standalone():
    world = world_with(*reads(4), says(usage=cached(20_000)), SUMMARY)
    await world.run()
    await world.clock.advance(600)
    await world.session.compact("the tests")
    (summary,) = world.sent("summary")
    assert summary.retention == "none"
    assert "the tests" in text_of(summary.messages[-1].content)


async def test_overflow_compacts_and_retries_even_without_a_known_window():
    script = (*reads(4), fails("overflow"), fails("overflow"), SUMMARY, says("done"))
    world = world_with(*script, models=[model("m", context_window=None)])
    assert (await world.run()).text == "done"
    first, halved = (len(text_of(r.messages[0].content)) for r in world.sent("summary"))
    assert halved < 0.6 * first


async def test_a_second_overflow_cuts_tool_output_instead_of_paying_for_another_summary():
    world = world_with(*reads(4), fails("overflow"), SUMMARY, fails("overflow"), says("done"))
    assert (await world.run()).text == "done"
    assert len(world.sent("summary")) == 1
    assert "Cut to fit" in world.results()[-1]


async def test_a_failed_compaction_loses_nothing():
    world = world_with(*reads(4), says(), says("no"), says("still no"))
    await world.run()
    before = world.session._parts.transcript.context.messages_for(world.session.model)
    with pytest.raises(AmaError, match="not a summary"):
        await world.session.compact()
    assert world.session._parts.transcript.context.messages_for(world.session.model) == before


async def test_after_three_failures_no_more_summaries_are_paid_for():
    crowded = calls("read", usage=cached(105_000))
    attempt = (fails("server"), fails("server"), crowded)
    script = (*reads(20), *attempt * 3, crowded, crowded, says("done"))
    world = world_with(*script, compaction=NO_PRUNING, retry=RetrySettings(enabled=False))
    assert (await world.run()).text == "done"
    assert len(world.of_type("compaction_start")) == 3


async def test_a_resumed_session_sends_what_the_compacted_one_would():
    world = world_with(*reads(20), SUMMARY, says(), says(), compaction=NO_PRUNING)
    await world.run()
    await world.session.close()
    await world.run(how="latest")
    before, after = world.sent()[-2:]
    assert (after.system, after.messages[:-2]) == (before.system, before.messages)


def summarized_text(world):
    return " ".join(text_of(m.content) for m in world.sent("summary")[-1].messages)


async def test_after_going_back_the_summary_is_of_this_branch_not_the_cached_one():
    world = world_with(says("kept " * 900), says("two"), says("undone"), says(), SUMMARY)
    await world.run()
    for text in ("second", "third", "fourth"):
        await world.session.prompt(Prompt(text))
    await world.session.undo()
    await world.session.undo()
    await world.session.compact()
    assert "kept" in summarized_text(world)
    assert "undone" not in summarized_text(world)


async def test_a_summary_covers_what_no_request_ever_delivered():
    world = world_with(says("one"), fails("auth"), SUMMARY)
    await world.run()
    await world.session.prompt(Prompt("undelivered " * 900))
    await world.session.compact()
    assert "undelivered" in summarized_text(world)


async def test_after_a_change_of_thinking_the_cache_is_cold_for_a_summary():
    world = world_with(says("x" * 4000), says(), SUMMARY)
    await world.run()
    await world.session.prompt(Prompt("on"))
    world.session.set_thinking("high")
    await world.session.compact()
    assert [request.retention for request in world.sent("summary")] == ["none"]


async def test_a_dropped_attempt_does_not_bring_back_the_size_from_before_a_summary():
    dropped = {**fails("disconnect"), "usage": cached(write=900)}
    full = says(usage=cached(write=101_000))
    world = world_with(says("x" * 4000), full, SUMMARY, dropped, fails("auth"))
    await world.run()
    await world.session.prompt(Prompt("two"))
    await world.session.prompt(Prompt("three"))
    assert world.session.stats().context_tokens < 2000


@pytest.mark.parametrize("odd", [7, "text", [7, {}], {"changes": [7, {}], "readFiles": [{}]}])
async def test_odd_data_in_saved_entries_is_passed_over(odd):
    world = world_with(says("x" * 4000), says(), SUMMARY)
    await world.run()
    world.session._parts.transcript.append(BranchSummary("a", "s" * 4000, details=odd))
    await world.session.prompt(Prompt("on"))
    world.session._parts.transcript.append(Custom(TASK_REPORT, odd))
    await world.session.compact()
    assert (await world.session.undo(world.session.plan_undo().id)).prompt == "on"
