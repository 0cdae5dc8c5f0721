import pickle

import pytest

import ama
from ama.testing import FakeClient

SERVER_ERROR = {"error": {"kind": "server"}}


async def test_a_call_gives_text_usage_and_cost():
    client = FakeClient({"text": "Hi.", "usage": {"input": 1000, "output": 500}})
    reply = await client.complete("hello", system="Be brief.", max_tokens=9)
    assert (reply.text, reply.usage.total, reply.cost) == ("Hi.", 1500, pytest.approx(0.002))
    assert (client.requests[0].system, client.requests[0].max_tokens) == ("Be brief.", 9)


async def test_an_unpriced_model_costs_none():
    row = {"baseUrl": "http://127.0.0.1:9/v1", "api": "openai-completions"}
    client = FakeClient("a", "b", config={"providers": {"mine": row}})
    assert (await client.complete("x", model="mine/unheard-of")).cost is None
    assert (await client.run("x", model="mine/unheard-of")).cost is None
    with pytest.raises(ama.UsageError, match="model_unpriced"):
        await client.run("x", model="mine/unheard-of", max_cost=1)


async def test_a_history_is_repaired_before_it_is_sent():
    def look() -> None:
        raise AssertionError("A bare call runs no tool.")

    client = FakeClient({"steps": [{"toolCall": {"name": "look"}}]}, "Seen.")
    first = await client.complete("go", tools=[look])
    assert [call.name for call in first.tool_calls] == ["look"]
    said = [{"role": role, "content": role} for role in ("system", "user", "assistant", "user")]
    await client.complete([*said, first.message])
    sent = client.requests[1]
    roles = ["user", "assistant", "user", "assistant", "toolResult"]
    assert (sent.system, [message.role for message in sent.messages]) == ("system", roles)


async def test_a_call_is_retried_and_pays_for_lost_attempts():
    cut = {"text": "Ha", "usage": {"input": 10, "output": 1}, "error": {"kind": "disconnect"}}
    reply = await FakeClient(cut, {"text": "Hi", "usage": {"input": 10}}).complete("x")
    assert (reply.text, reply.usage.input) == ("Hi", 20)


async def test_a_stream_is_retried_only_until_something_was_read():
    client = FakeClient(SERVER_ERROR, {"text": "Ha", "error": {"kind": "disconnect"}}, "Again")
    pieces = []
    with pytest.raises(ama.CallFailed, match="network"):  # noqa: PT012
        async for piece in client.stream("x").text():
            pieces.append(piece)
    assert (pieces, len(client.requests)) == (["Ha"], 2)


@pytest.mark.parametrize("reason", ["length", "refusal"])
@pytest.mark.parametrize("method", ["complete", "run"])
async def test_a_cut_off_reply_is_no_success(method, reason):
    client = FakeClient({"text": "Half", "stopReason": reason})
    with pytest.raises(ama.CutOff) as raised:
        await getattr(client, method)("x")
    assert (raised.value.code, raised.value.partial.text) == (f"reply_{reason}", "Half")


def twin() -> None: ...


@pytest.mark.parametrize(
    ("method", "prompt", "options", "lesson"),
    [
        ("complete", " ", {}, "empty"),
        ("complete", None, {}, "list of messages"),
        ("complete", {"role": "user", "content": "x"}, {}, "list of messages"),
        ("complete", [{"role": "tool", "content": "x"}], {}, "no message"),
        ("complete", "x", {"thinking": "deep"}, "one of off"),
        ("complete", "x", {"images": "a.png"}, "list of paths"),
        ("complete", "x", {"max_tokens": 1.5}, "whole number"),
        ("complete", "x", {"temperature": 0}, "samplingParams"),
        ("complete", "x", {"output_type": int}, "to run"),
        ("run", "", {}, "empty"),
        ("run", ["x"], {}, "prompt takes text"),
        ("run", "x", {"model": 3}, "provider/model"),
        ("run", "x", {"system": ["a"]}, "system takes text"),
        ("run", "x", {"images": [3]}, "list of paths"),
        ("run", "x", {"max_costs": 1}, "max_cost,"),
        ("run", "x", {"max_cost": float("nan")}, "above 0"),
        ("run", "x", {"max_cost": True}, "above 0"),
        ("run", "x", {"max_turns": True}, "from 1"),
        ("run", "x", {"max_turns": 0}, "from 1"),
        ("run", "x", {"output_retries": "2"}, "from 0"),
        ("run", "x", {"save": "no"}, "True or False"),
        ("run", "x", {"approve": True}, "a function"),
        ("run", "x", {"builtin_tools": "read"}, "list of names"),
        ("run", "x", {"tools": ["read"]}, "builtin_tools"),
        ("run", "x", {"tools": [lambda: 1]}, "name="),
        ("run", "x", {"tools": [print]}, "named parameters"),
        ("run", "x", {"tools": [twin, ama.tool(lambda: 1, name="twin")]}, "Two tools"),
        ("run", "x", {"output_type": FakeClient}, "pydantic model"),
        ("run", "x", {"output_type": {"type": "object"}}, "pydantic model"),
    ],
)
async def test_a_mistake_is_refused_before_anything_is_sent(method, prompt, options, lesson):
    client = FakeClient("unused")
    with pytest.raises(ama.UsageError, match=lesson):
        await getattr(client, method)(prompt, **options)
    assert client.requests == []


@pytest.mark.parametrize(
    "error",
    [ama.CallFailed("auth", "No.", status=401), ama.CutOff("Cut.", None, code="reply_length")],
)
def test_a_failure_can_travel_from_a_worker_process(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), vars(copy), copy.args) == (type(error), vars(error), error.args)


async def test_a_stream_that_was_left_has_no_result():
    client = FakeClient({"steps": [{"text": "a"}, {"delayMs": 600_000}]})
    async with client.stream("x") as stream:
        async for _ in stream.text():
            break
    with pytest.raises(ama.Aborted):
        await stream.result()


async def test_a_bare_call_without_usage_is_estimated():
    client = FakeClient({"text": "abc " * 10, "usage": {"input": 0, "output": 0}})
    reply = await client.complete("abc " * 1000)
    assert (reply.usage.total, reply.estimated_requests) == (1010, 1)
    assert reply.cost > 0


@pytest.mark.parametrize(
    ("method", "kind"), [("complete", ama.CallOptions), ("run", ama.RunOptions)]
)
async def test_every_option_refuses_a_wrong_type_and_takes_none(method, kind):
    ask = getattr(FakeClient("fine"), method)
    for name in kind.__annotations__:
        with pytest.raises(ama.UsageError, match=f"{name} takes "):
            await ask("x", **{name: object()})
    assert (await ask("x", **dict.fromkeys(kind.__annotations__))).text == "fine"


async def test_none_is_the_default_of_each_argument_of_the_client(ama):
    from ama import Client

    ama.script(SERVER_ERROR, {"text": "fine"})
    config = {"defaultModel": "fake/echo", "retry": {"baseDelayMs": 1}}
    nothing = dict.fromkeys(("http_client", "profile", "on_warning", "language"))
    async with Client(config=config, env=ama.env, cwd=ama.cwd, **nothing) as client:
        assert (await client.complete("x")).text == "fine"
