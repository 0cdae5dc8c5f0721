"""The test relay judges ama, so its own verdicts and sums are checked here."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.relay import (
    CHAT,
    GEMINI,
    KEY,
    MESSAGES,
    PROTOCOLS,
    RESPONSES,
    Call,
    Fault,
    Listing,
    Relay,
    Reply,
    Usage,
)

READ = Call("read", {"path": "a.txt"})
PATHS = {
    CHAT: "/v1/chat/completions",
    RESPONSES: "/v1/responses",
    MESSAGES: "/v1/messages",
    GEMINI: "/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse",
}
TERMINALS = {
    CHAT: "[DONE]",
    RESPONSES: "response.completed",
    MESSAGES: "message_stop",
    GEMINI: "finishReason",
}


@pytest.fixture(scope="module")
def http():
    headers = {
        "authorization": f"Bearer {KEY}",
        "x-goog-api-key": KEY,
        "anthropic-version": "2023-06-01",
    }
    with httpx.Client(headers=headers, trust_env=False) as client:
        yield client


@pytest.fixture
def clock():
    return {"now": 0}


@pytest.fixture
def relay(clock):
    with Relay(now=lambda: clock["now"]) as relay:
        yield relay


@pytest.fixture
def send(http, relay):
    def send(protocol, *history, **fields):
        return http.post(relay.url + PATHS[protocol], json=body(protocol, *history, **fields))

    return send


@pytest.fixture
def usage(send, relay):
    def usage(*request, **fields):
        send(*request, **fields).raise_for_status()
        billed = relay.requests[-1].usage
        return billed.input, billed.cache_read, billed.write_5m, billed.write_1h

    return usage


def body(protocol, *history, **fields):
    if protocol == GEMINI:
        said = [{"role": "user", "parts": [{"text": h}]} if type(h) is str else h for h in history]
        return {"contents": said, **fields}
    said = [user(item) if type(item) is str else item for item in history]
    if protocol == RESPONSES:
        return {"model": "m", "stream": True, "input": said, **fields}
    return {"model": "m", "stream": True, "max_tokens": 100, "messages": said, **fields}


def user(content):
    return {"role": "user", "content": content}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def text(tokens, ttl=None):
    marker = {"cache_control": {"type": "ephemeral", "ttl": ttl}} if ttl else {}
    return {"type": "text", "text": "word" * tokens, **marker}


def call(protocol, call_id="a", **extra):
    function = {"name": "read", "arguments": "{}"}
    return {
        CHAT: {"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]},
        RESPONSES: {"type": "function_call", "call_id": call_id, **function},
        MESSAGES: assistant({"type": "tool_use", "id": call_id, "name": "read", "input": {}}),
        GEMINI: {"role": "model", "parts": [{"functionCall": {"name": "read"}, **extra}]},
    }[protocol]


def result(protocol, call_id="a"):
    response = {"name": "read", "response": {"output": "done"}}
    return {
        CHAT: {"role": "tool", "tool_call_id": call_id, "content": "done"},
        RESPONSES: {"type": "function_call_output", "call_id": call_id, "output": "done"},
        MESSAGES: user([{"type": "tool_result", "tool_use_id": call_id, "content": "done"}]),
        GEMINI: {"role": "user", "parts": [{"functionResponse": response}]},
    }[protocol]


def step(protocol, call_id="a", **extra):
    return call(protocol, call_id, **extra), result(protocol, call_id)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_tool_step_reads_the_same_on_every_protocol(relay, send, protocol):
    signed = step(protocol, thoughtSignature="skip_thought_signature_validator")
    assert TERMINALS[protocol] in send(protocol, "hi", *signed).text
    (seen,) = relay.requests
    assert (seen.last_user_text, seen.calls[0].name) == ("hi", "read")
    assert [block.text for block in seen.tool_results] == ["done"]
    assert seen.usage == Usage(input=4, output=1)


FORGED = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}
BUDGET = {"type": "enabled", "budget_tokens": 1024}
REJECTED = [
    *((p, ["hi", call(p), "next"], {}, "(?i)tool|function") for p in PROTOCOLS),
    *((p, ["hi", result(p)], {}, "(?i)tool|function") for p in PROTOCOLS),
    *((p, [""], {}, "empty") for p in PROTOCOLS),
    *((p, ["hi", *step(p), *step(p)], {}, "Duplicate|unique") for p in PROTOCOLS[:3]),
    (CHAT, ["hi", *step(CHAT, "x" * 41)], {}, "must match"),
    (RESPONSES, ["hi", *step(RESPONSES, "x" * 65)], {}, "must match"),
    (MESSAGES, ["hi", *step(MESSAGES, "functions.read:0")], {}, "must match"),
    (GEMINI, ["hi", *step(GEMINI)], {}, "missing a thought_signature"),
    (GEMINI, ["hi", *step(GEMINI, thoughtSignature="x")], {}, "Corrupted"),
    (RESPONSES, ["hi", FORGED, *step(RESPONSES)], {}, "could not be verified"),
    (RESPONSES, ["hi"], {"max_output_tokens": 1}, "below minimum"),
    (MESSAGES, [user([text(1, "5m")] * 5)], {}, "maximum of 4"),
    (MESSAGES, [user([text(1, "1h")])], {"system": [text(1, "5m")]}, "must not come after"),
    (MESSAGES, ["hi"], {"thinking": BUDGET}, "greater than"),
    (MESSAGES, ["hi"], {"max_tokens": 0}, "stream"),
]


@pytest.mark.parametrize(("protocol", "history", "fields", "reason"), REJECTED)
def test_it_rejects_what_vendors_reject(relay, send, protocol, history, fields, reason):
    response = send(protocol, *history, **fields)
    assert response.status_code == 400
    assert re.search(reason, response.json()["error"]["message"])
    assert len(relay.rejections) == 1
    assert relay.bill.total_usd == 0


def test_a_signature_holds_only_for_its_model_and_text(relay, send):
    relay.script(Reply("Yes.", thinking="Hm."))
    thinking, said = send(MESSAGES, "hi", stream=False).json()["content"]

    def status(block, **fields):
        return send(MESSAGES, "hi", assistant(block, said), "next", **fields).status_code

    assert status(thinking) == 200
    assert status(thinking, model="other") == 400
    assert status(thinking | {"thinking": "Edited."}) == 400


def test_keys_windows_and_unknown_fields_are_enforced(relay, send):
    relay.configure(window_tokens=10, unknown_fields=["cache_control"])
    assert "prompt is too long: 11 tokens" in send(MESSAGES, "word" * 11).text
    assert "cache_control" in send(CHAT, user([text(1, "5m")])).text
    relay.key = "another"
    assert send(CHAT, "hi").status_code == 401
    assert "API_KEY_INVALID" in send(GEMINI, "hi").text


@pytest.mark.parametrize("protocol", [MESSAGES, CHAT])
def test_an_explicit_entry_lives_while_it_is_read(relay, usage, clock, protocol):
    prompt = user([text(2000, "5m")])
    assert usage(protocol, prompt) == (0, 0, 2000, 0)
    for clock["now"] in (299, 598):
        assert usage(protocol, prompt) == (0, 2000, 0, 0)
    clock["now"] = 898
    assert usage(protocol, prompt) == (0, 0, 2000, 0)
    assert relay.bill.input_usd == pytest.approx((4000 * 2.5 + 4000 * 0.1) / 1e6)
    assert relay.bill.output_usd == pytest.approx(4 * 10 / 1e6)


def test_a_long_entry_outlives_a_short_one(relay, usage, clock):
    request = (MESSAGES, user([text(500, "5m"), text(7)]))
    system = [text(2000, "1h")]
    assert usage(*request, system=system) == (7, 0, 500, 2000)
    clock["now"] = 3000
    assert usage(*request, system=system) == (7, 2000, 500, 0)
    relay.evict()
    relay.configure(treats_1h_as_5m=True)
    assert usage(*request, system=system) == (7, 0, 2500, 0)


@pytest.mark.parametrize(("added", "read"), [(19, 2000), (20, 0)])
def test_a_breakpoint_looks_back_twenty_blocks(usage, added, read):
    usage(MESSAGES, user([text(2000, "5m")]))
    later = user([text(1)] * (added - 1) + [text(1, "5m")])
    assert usage(MESSAGES, "word" * 2000, later)[1] == read


def test_settings_void_the_messages_and_a_model_voids_all(usage):
    request, system = (MESSAGES, user([text(500, "5m")])), [text(2000, "5m")]
    usage(*request, system=system)
    assert usage(*request, system=system, thinking={"type": "adaptive"}) == (0, 2000, 500, 0)
    assert usage(*request, system=system, model="other") == (0, 0, 2500, 0)
    assert usage(*request) == (500, 0, 0, 0)  # under the minimum


@pytest.mark.parametrize("protocol", [CHAT, RESPONSES, GEMINI])
def test_an_implicit_cache_reads_the_common_start_in_blocks(relay, usage, clock, protocol):
    relay.configure(block_tokens=1024)
    assert usage(protocol, "word" * 3000 + "this") == (3001, 0, 0, 0)
    assert usage(protocol, "word" * 3000 + "that") == (953, 2048, 0, 0)
    clock["now"] = 300
    assert usage(protocol, "word" * 3000 + "that") == (3001, 0, 0, 0)


@pytest.mark.parametrize(("mode", "details"), [("absent", None), ("zero", {"cached_tokens": 0})])
def test_a_silent_endpoint_shows_no_reads(relay, send, mode, details):
    relay.configure(cache_reporting=mode)
    replies = [send(CHAT, "word" * 2000, stream=False).json() for _ in range(2)]
    assert replies[1]["usage"].get("prompt_tokens_details") == details


def test_warmings_leave_the_script_alone_and_caps_cut_replies(relay, send):
    relay.script(Reply("first"), Reply("word" * 50))
    send(MESSAGES, "hi")
    assert send(MESSAGES, "hi", max_tokens=0, stream=False).json()["content"] == []
    send(MESSAGES, "hi", max_tokens=1)
    cut = send(MESSAGES, "hi", max_tokens=20, stream=False).json()
    assert [request.is_warming for request in relay.requests] == [False, True, True, False]
    assert (cut["stop_reason"], cut["content"][0]["text"]) == ("max_tokens", "word" * 20)
    assert relay.connections == 1


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_broken_streams_never_finish(relay, send, protocol):
    relay.script(Fault.error_in_stream("Boom"), Fault.no_finish(Reply("Half")))
    for expected in ("Boom", "Half"):
        response = send(protocol, "hi")
        assert response.status_code == 200
        assert expected in response.text
        assert TERMINALS[protocol] not in response.text
    for cut in (Fault.cut_in_text(), Fault.cut_in_call(READ), Fault.replay({"drop": True})):
        relay.script(cut)
        with pytest.raises(httpx.RemoteProtocolError):
            send(protocol, "hi")


def test_a_hang_ends_by_release_or_by_disconnect(relay, send, http):
    relay.script(*[Fault.hang()] * 3)
    with http.stream("POST", relay.url + PATHS[CHAT], json=body(CHAT, "hi")):
        pass
    relay.wait_until(lambda: relay.disconnects == 1)
    with ThreadPoolExecutor() as pool:
        replies = [pool.submit(send, CHAT, "hi") for _ in range(2)]
        relay.wait_until(lambda: len(relay.requests) == 3)
        relay.release()
    assert all("[DONE]" in reply.result().text for reply in replies)
    assert relay.max_in_flight == 2


def test_models_are_listed_in_pages_and_served_on_their_protocols(http):
    models = {"a": {"protocols": [MESSAGES]}, "b": {}, "c": {}}
    listing = Listing("anthropic", auth="x-api-key", hints=True, max_page=2)
    with Relay(models=models, listing=listing) as relay:

        def page(headers, **params):
            url = f"{relay.url}/v1/models"
            return http.send(httpx.Request("GET", url, headers=headers, params=params))

        assert page({"authorization": f"Bearer {KEY}"}).status_code == 401
        first = page({"x-api-key": KEY}).json()
        last = page({"x-api-key": KEY}, after_id=first["last_id"]).json()
        gemini = http.get(f"{relay.url}/v1beta/models?pageToken=2").json()
        refused = http.post(relay.url + PATHS[CHAT], json=body(CHAT, "hi", model="a"))
    assert first["data"][0]["supported_endpoint_types"] == ["anthropic"]
    assert (first["has_more"], last["has_more"], last["last_id"]) == (True, False, "c")
    assert [model["name"] for model in gemini["models"]] == ["models/c"]
    assert refused.status_code == 404
