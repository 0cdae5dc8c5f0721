"""The SDK over real HTTP, in a fresh process, and beside the other faces."""

import asyncio
import json
import subprocess
import sys

import httpx
import pytest
from PIL import Image
from pydantic import BaseModel

from ama.adapters.sessions.codec import to_json_value
from ama.application.host import tool
from ama.sdk.client import Client
from tests.support.relay import CHAT, PROTOCOLS, Call, Fault, Relay, Reply
from tests.support.rpc import RpcHost


class Stop(BaseModel):
    city: str
    nights: int | None = None


class Trip(BaseModel):
    stops: list[Stop]


@pytest.fixture
def relay():
    with Relay() as running:
        yield running
    assert running.rejections == []


def client_of(ama, relay, api=CHAT, **options):
    row = {"api": api, "baseUrl": relay.base_url(api), "apiKey": relay.key}
    config = {"defaultModel": "relay/claude-sonnet-5-5", "providers": {"relay": row}}
    return Client(config=config, env=ama.env, cwd=ama.cwd, **options)


@pytest.mark.parametrize("api", PROTOCOLS)
async def test_tools_images_and_a_validated_output_on_every_protocol(ama, relay, api):
    def weather(city: str) -> str:
        return f"Sun in {city}."

    Image.new("RGB", (4, 4)).save(picture := ama.cwd / "map.png")
    relay.script(
        Reply(thinking="Hm.", calls=[Call("weather", {"city": "Oslo"})]),
        Reply("Oslo, then."),
        Reply(calls=[Call("final_answer", {"stops": [{"nights": 2}]})]),
        Reply(calls=[Call("final_answer", {"stops": [{"city": "Oslo"}]})]),
        Reply("Enjoy."),
        Reply("A map."),
    )
    async with client_of(ama, relay, api) as client:
        async with client.session(tools=[weather]) as session:
            result = await session.prompt("Plan.", output_type=Trip, images=[picture])
            assert (await session.prompt("Thanks.")).text == "Enjoy."
        async with client.stream("What is it?", images=[picture.read_bytes()]) as stream:
            assert "".join([piece async for piece in stream.text()]) == "A map."
        assert (await stream.result()).cost > 0
    assert result.output == Trip(stops=[Stop(city="Oslo")])
    told = [each.text for each in relay.requests[3].tool_results]
    assert "stops.0.city: Field required" in told[-1]
    assert all("image/png" in json.dumps(relay.requests[at].body) for at in (0, -1))


@pytest.mark.parametrize("in_session", [False, True])
async def test_a_delta_is_not_held_back_and_leaving_disconnects(ama, relay, in_session):
    relay.script(Fault.hang(Reply("Once upon a time, far away"), after="text"))
    async with client_of(ama, relay) as client, client.session() as session:
        async for piece in (session if in_session else client).stream("Tell.").text():
            assert piece.startswith("Once")
            break
        await asyncio.to_thread(relay.wait_until, lambda: relay.disconnects)


async def test_the_callers_http_client_is_used_and_left_open(ama, relay):
    sent = []

    async def note(request):
        sent.append(json.loads(request.content)["user"])

    async with httpx.AsyncClient(event_hooks={"request": [note]}, trust_env=False) as http:
        async with client_of(ama, relay, http_client=http) as client:
            client.cache.on_payload(lambda body: body | {"user": "me"})
            await client.complete("hi")
        assert (sent, http.is_closed) == (["me"], False)


async def test_sessions_that_run_at_once_stay_apart(ama, relay):
    def reply_to(request):
        return Reply(request.body["messages"][-1]["content"] * 20, delta_chars=3)

    async def text_of(prompt):
        async with client.session() as session:
            return "".join([piece async for piece in session.stream(prompt).text()])

    relay.responder, prompts = reply_to, [f"<{number}>" for number in range(20)]
    async with client_of(ama, relay) as client:
        assert await asyncio.gather(*map(text_of, prompts)) == [each * 20 for each in prompts]


async def test_the_users_own_full_auto_does_not_waive_a_programs_approvals(ama):
    ama.configure(permission={"mode": "full-auto"})
    ama.script({"steps": [{"toolCall": {"name": "pay"}}]})
    pay = tool(lambda: "paid", name="pay", needs_approval=True)
    async with Client(env=ama.env, cwd=ama.cwd) as client:
        result = await client.run("x", model="fake/echo", tools=[pay])
    assert [denied.tool_name for denied in result.denied] == ["pay"]


PROGRAM = """
import sys
before = set(sys.modules)
import ama
assert set(sys.modules) - before == {"ama"}, set(sys.modules) - before
import asyncio, logging, signal

async def in_a_notebook():
    return ama.run("two", model="fake/echo").text

assert ama.run("one", model="fake/echo").text == "one"
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
assert not logging.root.handlers
assert asyncio.run(in_a_notebook()) == "two"
assert all(hasattr(ama, name) for name in ama.__all__) and not hasattr(ama, "nothing")
"""


def test_importing_loads_nothing_and_running_leaves_no_trace(ama):
    argv = [sys.executable, "-W", "error", "-c", PROGRAM]
    done = subprocess.run(argv, env=ama.env, cwd=ama.cwd, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert [*ama.home.iterdir(), *ama.cwd.iterdir()] == []


def _lasting(value):
    """Without what differs from one run to the next."""
    passing = ("timestamp", "id", "parentId", "sessionId", "targetId", "delayMs")
    if isinstance(value, dict):
        return {key: _lasting(item) for key, item in value.items() if key not in passing}
    return list(map(_lasting, value)) if isinstance(value, list) else value


async def test_one_scenario_gives_the_same_events_through_three_faces(ama):
    (ama.cwd / "a.txt").write_text("alpha")
    ama.configure(retry={"baseDelayMs": 1})
    steps = [
        {"thinking": "Look first.", "chunkSize": 4},
        {"toolCall": {"name": "read", "arguments": {"path": "a.txt"}}, "chunkSize": 5},
        {"toolCall": {"name": "write", "arguments": {"path": "b.txt", "content": "b"}}},
    ]
    ama.script({"steps": steps}, {"error": {"kind": "server"}}, {"text": "Voilà."})

    flags = ("--model", "fake/echo", "--no-session", "--output-format", "stream-json")
    printed = [json.loads(line) for line in ama("-p", "go", *flags).stdout.splitlines()]
    with RpcHost(ama, "--no-session") as host:
        host.run("go")
    served = [line for line in host.lines if line["type"] not in ("hello", "response")]
    heard = []
    async with Client(env=ama.env, cwd=ama.cwd) as client:
        client.on("session_start", heard.append)
        async with client.session(model="fake/echo", coding_agent=True, builtin_tools=True) as s:
            heard += [event async for event in s.stream("go")]

    assert {"tool_execution_end", "auto_retry_end"} <= {line["type"] for line in printed}
    assert _lasting(printed) == _lasting(served) == _lasting(to_json_value(heard))
