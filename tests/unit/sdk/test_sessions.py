import asyncio
import datetime
import threading
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

import ama
from ama.testing import FakeClient
from tests.support.replies import calling

ROOMY = {"compaction": {"enabled": False}}
HANG = {"steps": [{"text": "so far"}, {"delayMs": 600_000}]}


class City(BaseModel):
    name: str
    people: int


def results_in(request):
    return [(m.content[0].text, m.is_error) for m in request.messages if m.role == "toolResult"]


async def test_by_default_the_model_gets_no_tool_and_no_word_of_the_project(tmp_path):
    (tmp_path / "AGENTS.md").write_text("Use tabs.")
    client = FakeClient("a", "b", cwd=tmp_path)
    await client.run("x")
    await client.run("x", coding_agent=True, builtin_tools=["read"])
    plain, coding = client.requests
    assert (plain.system, plain.tools, client.sessions.paths) == ("", (), [])
    assert ("Use tabs." in coding.system, [tool.name for tool in coding.tools]) == (True, ["read"])


async def test_functions_get_checked_arguments_and_their_faults_go_to_the_model():
    threads = []

    def shift(json: datetime.date, days: Annotated[int, Field(description="Ahead.")] = 1):
        """Move a date."""
        threads.append(threading.current_thread())
        return {"date": json + datetime.timedelta(days)}

    async def fail() -> str:
        raise ValueError("no luck")

    script = (
        calling("shift", {"json": "2026-12-31"}),
        calling("shift", {"json": "soon"}),
        calling("fail"),
    )
    client = FakeClient(*script, "Done.")
    assert (await client.run("x", tools=[shift, fail])).text == "Done."
    good, invalid, failed = results_in(client.requests[-1])
    assert (good, failed) == (('{"date":"2027-01-01"}', False), ("ValueError: no luck", True))
    assert invalid[0].startswith("Invalid arguments. json:")
    assert len(threads) == 1
    assert threads != [threading.current_thread()]
    spec = next(tool for tool in client.requests[0].tools if tool.name == "shift")
    assert (spec.description, spec.parameters["required"]) == ("Move a date.", ["json"])
    days = {"default": 1, "description": "Ahead.", "type": "integer"}
    assert spec.parameters["properties"]["days"] == days


async def exits():
    raise SystemExit


def runs_dry():
    next(iter(()))


@pytest.mark.parametrize("function", [exits, runs_dry])
async def test_a_tool_cannot_take_the_event_loop_down(function):
    client = FakeClient(calling(function.__name__), "Done.")
    assert (await client.run("x", tools=[function])).text == "Done."
    assert [is_error for _, is_error in results_in(client.requests[1])] == [True]


async def approves(request):
    return request.input == {"amount": 5}


@pytest.mark.parametrize(
    ("options", "paid"),
    [
        ({}, []),
        ({"approve": lambda _: "no"}, []),
        ({"approve": lambda _: 1 / 0}, []),
        ({"approve": lambda _: True}, [5]),
        ({"approve": approves}, [5]),
        ({"permission_mode": "full-auto"}, [5]),
    ],
)
async def test_a_marked_tool_runs_only_when_approved(options, paid):
    class Till(list):
        @ama.tool(needs_approval=True)
        def pay(self, amount: int) -> None:
            self.append(amount)

    till = Till()
    await FakeClient(calling("pay", {"amount": 5}), "ok").run("x", tools=[till.pay], **options)
    assert till == paid


@pytest.mark.parametrize(
    ("options", "requests"), [({"max_turns": 2}, 2), ({"max_cost": 0.5}, 1)], ids=["turns", "cost"]
)
async def test_a_hit_budget_is_no_success(options, requests):
    client = FakeClient(
        *[calling("again", usage={"output": 499_999, "input": 2})] * 3, config=ROOMY
    )
    with pytest.raises(ama.BudgetExceeded) as raised:
        await client.run("x", **options)
    assert (raised.value.code, len(client.requests)) == ("limit_reached", requests)
    assert raised.value.partial.cost == pytest.approx(requests)


@pytest.mark.parametrize(
    "miss",
    ["Paris.", calling("final_answer", {"name": "Paris"}), calling("final_answer", '{"name":')],
    ids=["text", "invalid", "broken"],
)
async def test_an_output_is_retried_a_bounded_number_of_times(miss):
    hit = calling("final_answer", {"name": "Paris", "people": 2})
    result = await FakeClient(miss, miss, hit).run("x", output_type=City)
    assert result.output == City(name="Paris", people=2)

    client = FakeClient(miss, miss, hit)
    with pytest.raises(ama.InvalidOutput, match="output_invalid"):
        await client.run("x", output_type=City, output_retries=1)
    assert len(client.requests) == 2


async def test_a_reminder_that_the_budget_stopped_does_not_reach_the_next_prompt():
    async with FakeClient("Paris.", "Plain").session(max_turns=1) as session:
        with pytest.raises(ama.BudgetExceeded):
            await session.prompt("x", output_type=City)
        assert (await session.prompt("y")).text == "Plain"


async def test_each_prompt_has_its_own_output_type():
    client = FakeClient(calling("final_answer", {"value": [1]}), '{"name":"A","people":1}', "Plain")
    async with client.session() as session:
        assert (await session.prompt("x", output_type=list[int])).output == [1]
        assert (await session.prompt("x", output_type=City)).output.name == "A"
        assert (await session.prompt("x")).output == "Plain"


async def test_steering_comes_before_a_follow_up_and_the_result_covers_both():
    client = FakeClient(*({"text": text, "usage": {"output": 1}} for text in "abcd"))
    async with client.session() as session:
        await session.prompt("zero")

        def queue(event):
            if event.type == "message_update":
                unsubscribe()
                session.follow_up("later")
                session.steer("now")

        unsubscribe = session.subscribe(queue)
        result = await session.prompt("first")
        asked = [m.content[0].text for m in session.messages if m.role == "user"]
        assert asked == ["zero", "first", "now", "later"]
        assert (result.text, result.usage.output, session.stats().tokens.output) == ("d", 3, 4)


async def test_a_session_goes_on_after_each_way_of_stopping():
    client = FakeClient(HANG, HANG, HANG, {"error": {"kind": "auth"}}, "Still here.")
    async with client.session() as session:
        with pytest.raises(ama.Aborted) as raised:  # noqa: PT012
            async for _ in session.stream("abort").text():
                with pytest.raises(ama.Busy):
                    await session.prompt("too soon")
                await session.abort()
        assert raised.value.partial.text == "so far"
        async with session.stream("leave") as stream:
            await anext(stream.text())
        waiting = asyncio.create_task(session.prompt("cancel"))
        await client.clock.advance(1)
        waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting
        with pytest.raises(ama.CallFailed, match="auth"):
            await session.prompt("fail")
        assert (await session.prompt("and now?")).text == "Still here."


async def test_a_session_switches_model_forks_compacts_and_resumes():
    script = "A" * 4000, "B", "Forked", "## Goal\nTour.", "Resumed"
    client = FakeClient(*script, config={"compaction": {"keepRecentTokens": 1}})
    async with client.session(save=True) as session:
        await session.prompt("one")
        point = session.entries[-1].id
        session.set_model("fake/reasoning")
        session.set_thinking("high")
        await session.prompt("two")
        async with session.fork(point) as fork:
            await fork.prompt("other")
        assert (await session.compact()).summary.startswith("## Goal")
    forked = client.requests[2]
    assert (forked.model.id, forked.thinking, len(forked.messages)) == ("reasoning", "high", 3)
    assert forked.cache_key == client.requests[0].cache_key
    async with client.session(resume=session.id) as resumed:
        await resumed.prompt("three")
    assert "Tour." in client.requests[-1].messages[0].content[0].text


async def test_handlers_hear_events_and_one_that_fails_is_reported_once():
    client, heard = FakeClient("a"), []

    async def fail(event):
        raise ValueError

    client.on("*", fail)
    client.on("session_start", heard.append)
    await client.run("x")
    await client.clock.advance(0)
    assert ([event.reason for event in heard], len(client.warnings)) == (["startup"], 1)


@pytest.mark.parametrize(("answer", "warmings"), [("warm", 1), ("stop", 0)])
async def test_a_handler_decides_on_warming(answer, warmings):
    usage, config = {"input": 10, "cacheWrite": 50_000}, {"cache": {"warming": "idle"}}
    client, offers = FakeClient({"text": "ok", "usage": usage}, "", config=config), []
    client.cache.on_warming_decision(lambda offer: offers.append(offer) or answer)
    async with client.session(model="anthropic/claude-sonnet-5-5", thinking="off") as session:
        await session.prompt("x")
        await client.clock.advance(280)
    assert [offer.phase for offer in offers] == ["idle"]
    assert [request.purpose for request in client.requests[1:]] == ["warm"] * warmings


@pytest.mark.parametrize("read", [aiter, ama.Stream.text])
async def test_the_session_goes_on_right_after_a_break_but_not_during_a_stream(read):
    async with FakeClient(HANG, "Next.", config=ROOMY).session() as session:
        async for piece in read(session.stream("x")):
            if piece == "so far" or piece.type == "message_update":
                with pytest.raises(ama.Busy):
                    await session.prompt("too early")
                break
        assert (await session.prompt("y")).text == "Next."


@pytest.mark.parametrize("queue", ["steer", "follow_up"])
async def test_a_closed_session_refuses_a_queued_message(queue):
    async with FakeClient().session() as session:
        pass
    with pytest.raises(ama.UsageError, match="session_closed"):
        getattr(session, queue)("too late")
