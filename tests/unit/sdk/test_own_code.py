"""The caller's handlers, tools and validators, when they are slow, wrong or misplaced."""

import asyncio
import sys

import httpx
import pytest
from pydantic import BaseModel, field_validator

import ama
from ama.testing import FakeClient
from tests.support.replies import calling


async def later(value): ...


@pytest.mark.parametrize(
    ("mistake", "lesson"),
    [
        (lambda client, session: client.on("agent_end", None), "takes a function"),
        (lambda client, session: client.on("agent_ended", print), "Use agent_end"),
        (lambda client, session: client.add_tool("read"), "takes a function"),
        (lambda client, session: client.cache.on_payload(later), "async def"),
        (lambda client, session: client.cache.on_warming_decision("stop"), "takes a function"),
        (lambda client, session: session.subscribe(later), "async def"),
        (lambda client, session: session.steer(None), "takes text"),
        (lambda client, session: session.set_model(None), "provider/model"),
        (lambda client, session: session.set_thinking(None), "one of off"),
        (lambda client, session: session.set_permission_mode(None), "one of"),
        (lambda client, session: ama.tool("search"), "name='search'"),
        (lambda client, session: ama.Client(cwd="no/such/folder"), "folder that exists"),
        (lambda client, session: ama.Client(http_client=httpx.Client), "AsyncClient"),
    ],
)
async def test_a_mistake_is_named_where_it_is_made(mistake, lesson):
    async with FakeClient() as client, client.session() as session:
        with pytest.raises(ama.UsageError, match=lesson):
            mistake(client, session)


async def test_closing_waits_for_async_handlers():
    saved = []

    async def save(event):
        await asyncio.sleep(0.01)
        saved.append(event.type)

    async with FakeClient("a") as client:
        client.on("agent_settled", save)
        await client.run("x")
    assert saved == ["agent_settled"]


async def test_a_handler_cannot_end_the_program():
    async def leave(event):
        sys.exit(1)

    async with FakeClient("a") as client:
        client.on("agent_start", leave)
        client.on("agent_start", lambda event: sys.exit(2))
        assert (await client.run("x")).text == "a"
    assert ["SystemExit" in warning for warning in client.warnings] == [True, True]


async def test_a_payload_handler_that_returns_no_body_is_passed_over():
    client = FakeClient("a")
    client.cache.on_payload(str)
    await client.complete("x")
    assert client.requests[0].edit_payload({"model": "m"}) is None
    assert "not a dict" in client.warnings[0]


async def test_a_cancel_inside_a_tool_fails_the_call_and_not_the_run():
    async def fetch():
        (job := asyncio.get_running_loop().create_future()).cancel()
        await job

    client = FakeClient(calling("fetch"), "Done.")
    assert (await client.run("x", tools=[fetch])).text == "Done."
    assert client.requests[-1].messages[-1].is_error


async def test_an_approval_that_raises_denies_and_warns():
    client = FakeClient(calling("pay"), "Done.")
    pay = ama.tool(lambda: "paid", name="pay", needs_approval=True)
    result = await client.run("x", tools=[pay], approve=lambda request: 1 / 0)
    assert [denied.tool_name for denied in result.denied] == ["pay"]
    assert "ZeroDivisionError" in client.warnings[0]


async def test_whatever_a_validator_raises_is_the_reason_given():
    class Order(BaseModel):
        item: str

        @field_validator("item")
        @classmethod
        def in_stock(cls, item):
            return {}[item]

    client = FakeClient(calling("final_answer", {"item": "tea"}))
    with pytest.raises(ama.InvalidOutput, match="KeyError"):
        await client.run("x", output_type=Order, output_retries=0)
