from dataclasses import astuple

import pytest

from ama.application.session.inbox import Prompt
from ama.domain.conversation.messages import Image, text_of
from ama.domain.errors import Busy, UsageError
from ama.domain.secrets import MASK
from ama.domain.settings import Limits, ToolSettings
from tests.support.agent import World, cached, calls, fails, model, says


def user_texts(request):
    return [text_of(m.content) for m in request.messages if m.role == "user"]


async def test_tools_run_until_the_model_is_done():
    world = World(calls(("read", {"says": "a"})), calls(("bash", {"says": "b"})), says("Fixed."))
    result = await world.run()
    assert (result.stop_reason, result.text, result.error) == ("stop", "Fixed.", None)
    assert [m.role for m in world.sent()[-1].messages] == ["user", *["assistant", "toolResult"] * 2]
    assert world.results() == ["a", "b"]


async def test_a_first_prompt_gives_its_events_in_the_documented_order():
    world = World(says())
    await world.run()
    message = ["message_start", "entry_appended", "message_end"]
    assert [e.type for e in world.events if e.type != "message_update"] == [
        "session_start",
        *["entry_appended"] * 3,
        *("before_agent_start", "agent_start", "turn_start", *message, *message),
        *("turn_end", "agent_end", "agent_before_settle", "agent_settled"),
    ]


async def test_reads_run_together_and_anything_else_alone_in_order():
    slow, quick = ("read", {"seconds": 60, "says": "slow"}), ("read", {"says": "quick"})
    world = World(calls(slow, quick, ("write", {"says": "w"})), says())
    run = await world.start()
    assert [(step, said) for step, _, said in world.tool_log] == [
        ("start", "slow"),
        ("start", "quick"),
        ("end", "quick"),
    ]
    await world.clock.advance(60)
    await run
    assert world.results() == ["slow", "quick", "w"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (calls("nope"), "does not exist"),
        (calls(("read", '{"path": ')), "not a valid JSON"),
        (calls("write", stopReason="length"), "output limit"),
    ],
)
async def test_a_call_that_cannot_run_becomes_an_error_for_the_model(reply, expected):
    world = World(reply, says())
    assert (await world.run()).error is None
    assert expected in world.results()[0]
    assert world.tool_log == []


async def test_a_tool_or_listener_that_raises_does_not_end_the_run():
    world = World(calls(("read", {"raises": "boom"})), says("went on"))
    session = await world.open()
    session.subscribe(lambda event: 1 / 0)
    assert (await session.prompt(Prompt("go"))).text == "went on"
    assert world.results() == ["RuntimeError: boom"]
    assert len(world.of_type("notification")) == 1


@pytest.mark.parametrize("reason", ["length", "refusal"])
async def test_an_unfinished_reply_is_no_success(reason):
    result = await World(says("half", stopReason=reason)).run()
    assert (result.text, result.error.code) == ("half", f"reply_{reason}")


async def test_replies_that_keep_being_cut_off_end_the_run():
    world = World(*[calls("write", stopReason="length")] * 9)
    assert (await world.run()).error.code == "reply_length"
    assert len(world.sent()) == 3


async def test_secrets_are_masked_in_prompts_results_replies_and_errors():
    key = "sk-0123456789abcdef"
    world = World(calls(("read", {"tokens": 0})), says(key), fails("auth", message=key))
    world.secrets.add(key)
    world.agents_md = key
    first = await world.run(f"use {key}")
    second = await world.session.prompt(Prompt("again"))
    assert first.text == MASK
    assert MASK in str(second.error)
    assert key not in repr(world.events)


async def test_a_long_result_keeps_its_head_and_tail():
    reply = calls(("read", {"says": "h" * 500 + "t" * 500}))
    world = World(reply, says(), tools=ToolSettings(max_tool_result_chars=100))
    await world.run()
    head, _, tail = world.results()[0].split("\n")
    assert (head, tail) == ("h" * 70, "t" * 30)


async def test_an_abort_answers_every_open_call_and_keeps_finished_results():
    reply = calls(("read", {"seconds": 60}), ("read", {"says": "kept"}), "write")
    world = World(reply, says("resumed"))
    run = await world.start()
    await world.session.abort()
    assert (await run).stop_reason == "aborted"
    assert world.results() == ["aborted by user", "kept", "aborted by user"]
    assert (await world.session.prompt(Prompt("on"))).text == "resumed"


async def test_an_abort_during_a_reply_saves_it_but_never_sends_it():
    world = World({"steps": [{"text": "so far"}, {"delayMs": 60_000}]}, says())
    await world.start()
    await world.session.abort()
    await world.session.prompt(Prompt("on"))
    aborted = world.of_type("turn_end")[0].message
    assert (aborted.stop_reason, aborted.text) == ("aborted", "so far")
    assert {m.role for m in world.sent()[-1].messages} == {"user"}


async def test_a_steer_goes_in_before_the_next_request_and_a_follow_up_after_the_run():
    world = World(calls(("bash", {"seconds": 60})), says("first"), says("second"))
    run = await world.start()
    with pytest.raises(Busy):
        world.session.start(Prompt("now"))
    world.session.send(Prompt("later"), "followUp")
    world.session.send(Prompt("turn left"), "steer")
    await world.clock.advance(60)
    assert (await run).text == "second"
    assert [user_texts(request)[-1] for request in world.sent()] == ["go", "turn left", "later"]
    assert len(world.of_type("agent_settled")) == 1


async def test_an_interrupt_sends_the_queued_steers_with_its_message():
    world = World(calls(("bash", {"seconds": 60})), says())
    await world.start()
    world.session.send(Prompt("one"), "steer")
    await (await world.session.interrupt(Prompt("two")))
    assert user_texts(world.sent()[-1])[-2:] == ["one", "two"]


async def test_the_turn_limit_stops_the_run_before_the_next_request():
    world = World(*[calls("read")] * 5, limits=Limits(max_turns=2))
    assert astuple((await world.run()).limit)[:3] == ("turns", 2, 2)
    assert len(world.sent()) == 2


async def test_the_cost_limit_holds_across_prompts():
    world = World(*[calls("read", usage=cached(full=300_000))] * 5, limits=Limits(max_cost_usd=1))
    world.models = {"fake/big": model("big", context_window=None)}
    assert (await world.run()).limit.kind == "cost"
    assert (await world.session.prompt(Prompt("more"))).limit.kind == "cost"
    assert len(world.sent()) == 2


async def test_a_cost_limit_on_an_unpriced_model_is_refused():
    world = World(models=[model("free", prices=None)], limits=Limits(max_cost_usd=1))
    with pytest.raises(UsageError, match="no prices"):
        await world.open()


async def test_an_unpriced_session_has_no_cost_rather_than_zero():
    world = World(says(), models=[model("free", prices=None)])
    await world.run()
    assert world.session.stats().cost is None


async def test_a_missing_key_saves_nothing():
    world = World()
    world.keyless.add("main")
    assert (await world.run()).error.code == "key_missing"
    assert world.store.paths == []


async def test_a_text_only_model_refuses_an_image_before_sending():
    world = World()
    session = await world.open()
    with pytest.raises(UsageError, match="image"):
        session.start(Prompt("see", (Image("AAAA", "image/png"),)))
    assert world.sent() == []


async def test_the_output_limit_leaves_room_for_the_prompt():
    world = World(says(), models=[model("even", context_window=10_000, max_tokens=10_000)])
    await world.run("word " * 4000)
    assert 3000 < world.sent()[0].max_tokens < 5000
