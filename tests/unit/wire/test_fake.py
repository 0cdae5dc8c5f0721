import asyncio
import json

import pytest

from ama.container import Container
from ama.container.startup import StartupOptions
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.errors import ConfigError
from ama.domain.models.request import Credential
from ama.testing.clock import FakeClock
from ama.testing.gateway import ScriptedGateway
from tests.support.wire import a_model, a_request, user

REQUEST = a_request(a_model("fake", id="echo"), user("Hello"))


async def ask(gateway, reply=None):
    reply = reply or ReplyDraft()
    await gateway.send(REQUEST, Credential(), reply)
    return reply.message(REQUEST, 0)


async def test_steps_stream_in_chunks_and_requests_are_kept():
    steps = [{"thinking": "Hm", "signature": "s"}, {"toolCall": {"name": "read"}, "chunkSize": 1}]
    gateway, events = ScriptedGateway([{"steps": steps, "usage": {"cacheRead": 7}}]), []
    message = await ask(gateway, ReplyDraft(events.append))
    assert [e.delta for e in events if e.type == "toolcall_delta"] == ["{", "}"]
    assert (message.stop_reason, message.tool_calls[0].id) == ("toolUse", "fake_call_1")
    assert (message.usage.cache_read, message.usage.cache_reported) == (7, True)
    assert gateway.requests == [REQUEST]


@pytest.mark.parametrize(("afterwards", "text"), [("echo", "Hello"), ("repeat-last", "One")])
async def test_an_exhausted_script(afterwards, text):
    gateway = ScriptedGateway({"responses": [{"text": "One"}], "whenExhausted": afterwards})
    assert [(await ask(gateway)).text for _ in range(2)] == ["One", text]


async def test_what_arrived_before_a_cancel_stays_in_the_draft():
    clock, reply = FakeClock(), ReplyDraft()
    gateway = ScriptedGateway([{"steps": [{"text": "A"}, {"delayMs": 5000}], "text": "B"}], clock)
    asking = asyncio.create_task(ask(gateway, reply))
    await clock.advance(4)
    asking.cancel()
    message = reply.message(REQUEST, 0)
    assert (message.text, message.stop_reason) == ("A", "error")


def wired(folder):
    environ = {"AMA_FAKE_SCRIPT": "script.json", "AMA_FAKE_RECORD": "record.jsonl"}
    return Container(StartupOptions(cwd=str(folder), environ=environ)).models.gateway()


async def test_the_environment_names_a_script_and_a_record(tmp_path):
    (tmp_path / "script.json").write_text('[{"text": "One"},] // mine', encoding="utf-16")
    assert (await ask(wired(tmp_path))).text == "One"
    line = json.loads((tmp_path / "record.jsonl").read_text())
    assert (line["index"], line["purpose"], line["messagesCount"]) == (0, "turn", 1)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "does not exist"),
        ("[{", "line 1"),
        ('[{"steps":[{}]}]', r"responses\[0\].steps\[0\]"),
    ],
)
async def test_a_bad_script_says_what_is_wrong_with_it(tmp_path, text, said):
    if text:
        (tmp_path / "script.json").write_text(text)
    with pytest.raises(ConfigError, match=said):
        await ask(wired(tmp_path))
