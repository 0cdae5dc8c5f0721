"""The gateway as the container builds it, over loopback."""

import asyncio
import datetime
import gzip
import ipaddress
import json
import os
import socket
import ssl
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from itertools import count, permutations

import httpx
import pytest

from ama.adapters.wire.connections.sockets import Socket, connect
from ama.common.presenter import word
from ama.container import Container
from ama.container.startup import StartupOptions
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.models.failure import CallFailed
from ama.domain.models.request import Credential
from ama.domain.settings import RequestSettings, Settings
from tests.support.relay import CHAT, KEY, MESSAGES, PROTOCOLS, RESPONSES, Call, Fault, Relay, Reply
from tests.support.wire import (
    CASES,
    PNG,
    a_model,
    a_request,
    assert_as_expected,
    result,
    sse,
    user,
)

TEXT = sse({"choices": [{"delta": {"content": "Hi"}}]})
END = sse({"choices": [{"finish_reason": "stop"}]}, "[DONE]")
HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n"


class Wire:
    def __init__(self, folder):
        self.environ, self._times = {}, count(1)
        self.wiring = Container(StartupOptions(cwd=str(folder), environ=self.environ))
        self.limit()

    def limit(self, **limits):
        self.wiring.config.settings.override(Settings(request=RequestSettings(**limits)))

    async def ask(self, request, key=KEY, reply=None):
        """The message, or the failure."""
        reply = reply or ReplyDraft()
        try:
            await self.wiring.models.gateway().send(request, Credential(key), reply)
        except CallFailed as failure:
            return failure
        return reply.message(request, next(self._times))


@pytest.fixture
async def wire(tmp_path):
    wire = Wire(tmp_path)
    yield wire
    await wire.wiring.shared.http().aclose()


@pytest.fixture
def relay():
    with Relay() as relay:
        yield relay


def to(relay, api, *messages, compat=None, **asked):
    return a_request(a_model(api, relay.base_url(api), compat=compat), *messages, **asked)


@asynccontextmanager
async def serving(answer, tls=None):
    """A raw server, for what no vendor's protocol describes. Yields its address."""

    async def handle(reader, writer):
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readuntil(b'"Hi"}]}')
                await answer(head, reader, writer)
        finally:
            writer.close()

    async with await asyncio.start_server(handle, "127.0.0.1", 0, ssl=tls, backlog=300) as server:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def say_hi(head, reader, writer):
    writer.write(HEAD + TEXT + END)


async def test_every_recorded_stream(wire, relay):
    assert len(CASES) == 21
    for case in CASES.values():
        relay.script(Fault.replay(case))
        assert_as_expected(await wire.ask(to(relay, case["api"])), case["expect"])


async def test_a_history_with_thinking_calls_and_images_goes_on_over_any_protocol(wire, relay):
    step = Reply("Look.", "Hm.", [Call("read", {"path": "é.txt"}), Call("read", {"path": "b"})])
    for first, second in permutations(PROTOCOLS, 2):
        history = [user("", PNG)]
        for api in (first, first, second, second):
            relay.script(step)
            asked = to(relay, api, *history, thinking="medium", compat={"supports_store": True})
            message = await wire.ask(asked)
            assert relay.rejections == []
            a, b = message.tool_calls
            assert (message.text, a.arguments) == ("Look.", {"path": "é.txt"})
            assert message.content[0].thinking == "Hm."
            assert message.usage.prompt_tokens == relay.requests[-1].prompt_tokens
            history += [message, result(a.id, PNG), result(b.id, "", is_error=True)]
        if second != CHAT:
            assert any(block.signature for block in relay.requests[-1].blocks)
    assert relay.connections == 1


@pytest.mark.parametrize("api", PROTOCOLS)
@pytest.mark.parametrize("prewarm", [False, True])
async def test_a_warming_reads_what_the_turn_wrote(wire, relay, api, prewarm):
    compat = {"supports_prewarm": prewarm, "adaptive_thinking": True}
    turn = to(relay, api, user("word " * 4000), compat=compat, thinking="low")
    await wire.ask(turn)
    warming = await wire.ask(replace(turn, purpose="warm"))
    assert relay.requests[-1].is_warming
    assert warming.usage.cache_read > 4000


@pytest.mark.parametrize(
    ("api", "field", "kept"),
    [(RESPONSES, "prompt_cache_retention", b"prompt_cache_key"), (MESSAGES, "cache_control", b"")],
)
async def test_only_the_refused_cache_field_is_stripped(wire, relay, api, field, kept):
    relay.configure(unknown_fields=[field])
    compat = {"send_prompt_cache_key": True, "supports_long_cache_retention": True}
    # Under long retention, a refused marker first loses only its lifetime.
    retention = "short" if field == "cache_control" else "long"
    request = to(relay, api, compat=compat, retention=retention, cache_key="s")
    remedy = (await wire.ask(request)).remedy
    assert (await wire.ask(replace(request, remedies=frozenset({remedy})))).text == "ok"
    assert kept in relay.requests[-1].raw
    assert f"refuses {field}" in word(remedy.advice)


@pytest.mark.parametrize("api", PROTOCOLS[1:])
async def test_refused_thinking_is_dropped_for_good_and_later_thinking_is_kept(wire, relay, api):
    relay.configure(reply=Reply("", "Hm.", [Call("read")]))

    async def step(history, **asked):
        request = to(relay, api, *history, thinking="low", compat={"supports_store": True}, **asked)
        return await wire.ask(replace(request, model=replace(request.model, id=model_id)))

    model_id, history = "old", [user("Go")]
    history += [reply := await step(history), result(reply.tool_calls[0].id)]
    model_id = "new"  # as when a relay moves to another upstream
    remedies = frozenset({(await step(history)).remedy})
    history += [reply := await step(history, remedies=remedies), result(reply.tool_calls[0].id)]
    await step(history, remedies=remedies)
    before, after = ([b.content for b in r.blocks] for r in relay.requests[-2:])
    assert len(relay.rejections) == 1
    assert after[: len(before)] == before
    assert any(block.signature for block in after[len(before) :])


@pytest.mark.parametrize("api", PROTOCOLS)
async def test_faults_are_told_apart(wire, relay, api):
    faults = [
        (Fault(429), "rate_limit"),
        (Fault.error_in_stream(text="Half"), "overload"),
        (Fault.cut_in_call(Call("read", {"path": "a.txt"})), "network"),
        (Fault.no_finish(), "network"),
        (Fault.html(), "bad_reply"),
    ]
    for fault, kind in faults:
        relay.script(fault)
        assert (await wire.ask(to(relay, api))).kind == kind
    assert (await wire.ask(to(relay, api), key="wrong")).kind == "auth"
    relay.configure(window_tokens=1)
    assert (await wire.ask(to(relay, api))).kind == "overflow"


async def test_a_key_never_follows_a_redirect(wire, relay):
    with Relay() as other:
        relay.script(Fault.redirect(other.url + "/v1/chat/completions"))
        failure = await wire.ask(to(relay, CHAT))
    assert (other.url in failure.message, other.requests) == (True, [])


async def test_a_key_that_cannot_be_a_header_is_refused_unsent_and_unshown(wire, relay):
    failure = await wire.ask(to(relay, CHAT), key="sk-1\r\nx-other: 1")
    assert ("authorization" in failure.message, "sk-1" in failure.message) == (True, False)
    assert relay.requests == []


@pytest.mark.parametrize(("opening", "setting"), [(b"", "firstOutput"), (TEXT, "idleTimeout")])
async def test_keep_alives_are_not_progress(wire, opening, setting):
    async def stall(head, reader, writer):
        writer.write(HEAD + opening)
        while not reader.at_eof():
            writer.write(b": wait\n\n" + sse({"type": "ping"}, {"choices": [{"delta": {}}]}))
            await writer.drain()
            await asyncio.sleep(0.01)

    wire.limit(idle_timeout_ms=100, first_output_timeout_ms=0 if opening else 100)
    async with serving(stall) as url:
        failure = await wire.ask(a_request(a_model(CHAT, url)))
    assert (failure.retryable, setting in failure.message) == (True, True)


UNMARKED = {"send_cache_control": False}


def holding_a_call(pings):
    """A server that opens a call, and sends its argument only after so many pings."""
    call = {"type": "tool_use", "id": "t", "name": "write"}
    argument = {"type": "input_json_delta", "partial_json": '{"path": "a"}'}

    async def hold(head, reader, writer):
        writer.write(HEAD + sse({"type": "content_block_start", "content_block": call}))
        for _ in range(pings):
            writer.write(sse({"type": "ping"}))
            await writer.drain()
            await asyncio.sleep(0.01)
        writer.write(
            sse({"type": "content_block_delta", "delta": argument}, {"type": "message_stop"})
        )

    return serving(hold)


async def test_pings_keep_a_tool_call_alive_while_its_argument_is_held_back(wire):
    wire.limit(idle_timeout_ms=400, first_output_timeout_ms=0)
    async with holding_a_call(pings=50) as url:
        reply = await wire.ask(a_request(a_model(MESSAGES, url, compat=UNMARKED)))
    assert reply.tool_calls[0].arguments == {"path": "a"}


async def test_pings_do_not_keep_a_tool_call_alive_for_ever(wire):
    wire.limit(idle_timeout_ms=50, first_output_timeout_ms=0)
    async with holding_a_call(pings=3000) as url:
        failure = await wire.ask(a_request(a_model(MESSAGES, url, compat=UNMARKED)))
    assert "idleTimeoutMs" in failure.message


async def test_a_body_left_open_after_its_last_event_does_not_hold_the_reply(wire):
    async def linger(head, reader, writer):
        await say_hi(head, reader, writer)
        await reader.read()

    async with serving(linger) as url:
        assert (await wire.ask(a_request(a_model(CHAT, url)))).text == "Hi"


async def test_a_cancel_disconnects_and_keeps_what_had_arrived(wire, relay):
    relay.script(Fault.hang(Reply("Half of it", delta_chars=4), after="text"))
    arrived = asyncio.Event()
    reply = ReplyDraft(lambda event: event.type == "text_delta" and arrived.set())
    asking = asyncio.create_task(wire.ask(to(relay, MESSAGES), reply=reply))
    await arrived.wait()
    asking.cancel()
    await asyncio.to_thread(relay.wait_until, lambda: relay.disconnects)
    assert (reply.blocks()[0].text, reply.usage.input > 0) == ("Half", True)


async def test_two_hundred_streams_run_at_once(wire):
    everyone = asyncio.Barrier(200)

    async def together(*exchange):
        await everyone.wait()
        await say_hi(*exchange)

    async with serving(together) as url:
        replies = await asyncio.gather(
            *(wire.ask(a_request(a_model(CHAT, url))) for _ in range(200))
        )
    assert {reply.text for reply in replies} == {"Hi"}


async def test_a_remote_host_is_reached_through_the_proxy_and_loopback_is_not(wire, relay):
    heads = []

    async def proxy(head, *exchange):
        heads.append(head.split()[1])
        await say_hi(head, *exchange)

    async with serving(proxy) as url:
        wire.environ["HTTP_PROXY"] = url
        assert (await wire.ask(a_request(a_model(CHAT, "http://model.invalid")))).text == "Hi"
        assert (await wire.ask(to(relay, CHAT))).text == "ok"
    assert heads == [b"http://model.invalid/chat/completions"]


async def test_a_proxy_that_does_not_speak_socks_is_a_network_failure(wire):
    async def garble(reader, writer):
        writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        await reader.read(1)
        writer.close()

    async with await asyncio.start_server(garble, "127.0.0.1", 0) as server:
        wire.environ["ALL_PROXY"] = f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        failure = await wire.ask(a_request(a_model(CHAT, "http://model.invalid")))
    assert (failure.kind, "proxy" in failure.message) == ("network", True)


def self_signed(path):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("model.invalid")]
    address = x509.SubjectAlternativeName(names)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(certificate.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


async def test_a_private_authority_is_trusted_only_once_it_is_named(wire, tmp_path):
    trusting = Wire(tmp_path)
    trusting.environ["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    async with serving(say_hi, self_signed(tmp_path / "ca.pem")) as url:
        request = a_request(a_model(CHAT, url))
        failure = await wire.ask(request)
        assert (await trusting.ask(request)).text == "Hi"
    assert (failure.retryable, "SSL_CERT_FILE" in failure.message) == (False, True)


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_long_reply_comes_whole_through_tls_in_a_proxys_tunnel(wire, tmp_path, scheme):
    tls = self_signed(tmp_path / "ca.pem")

    async def tunnel(reader, writer):
        assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"CONNECT model.invalid:443")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await writer.start_tls(tls)
        await reader.readuntil(b'"Hi"}]}')
        writer.write(HEAD + TEXT * 20_000 + END)
        await reader.read()
        writer.transport.abort()

    outer = tls if scheme == "https" else None
    async with await asyncio.start_server(tunnel, "127.0.0.1", 0, ssl=outer) as server:
        wire.environ["HTTPS_PROXY"] = f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        wire.environ["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
        reply = await wire.ask(a_request(a_model(CHAT, "https://model.invalid")))
    assert reply.text == "Hi" * 20_000


async def test_a_long_reply_comes_whole_through_tls_that_closes_right_after_it(wire, tmp_path):
    async def answer_and_close(head, reader, writer):
        writer.write(HEAD + TEXT * 4000 + END)
        writer.transport.abort()

    wire.environ["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    async with serving(answer_and_close, self_signed(tmp_path / "ca.pem")) as url:
        reply = await wire.ask(a_request(a_model(CHAT, url)))
    assert reply.text == "Hi" * 4000


@pytest.mark.parametrize("ending", ["cut", "stalled"])
async def test_a_refusal_during_a_long_upload_counts_however_it_ends(wire, monkeypatch, ending):
    monkeypatch.setattr("ama.adapters.wire.gateway.ERROR_BODY_WAIT_S", 0.1)
    judged = asyncio.Event()

    async def refuse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 401 No\r\ncontent-length: 99\r\n\r\nWrong key")
        if ending == "cut":
            writer.write_eof()
        await judged.wait()
        writer.transport.abort()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        failure = await wire.ask(a_request(a_model(CHAT, url), user("a" * 12_000_000)))
        judged.set()
    assert (failure.kind, "Wrong key" in failure.message) == ("auth", True)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems drop what came before a reset.")
async def test_a_reply_that_came_just_before_a_failed_write_is_read():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = await connect(Socket, *listener.getsockname(), 5)
        with listener.accept()[0] as server:
            await client.write(b"left unread, so that closing resets")
            server.sendall(b"Too large")
        await client.write(b"more")
        assert await client.read(100) == b"Too large"


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems drop what came before a reset.")
async def test_a_reply_that_came_just_before_a_failed_write_is_read_through_tls(tmp_path):
    tls = self_signed(tmp_path / "ca.pem")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = await connect(Socket, *listener.getsockname(), 5)
        server, _ = await asyncio.gather(
            asyncio.to_thread(tls.wrap_socket, listener.accept()[0], server_side=True),
            client.start_tls(ssl.create_default_context(cafile=tmp_path / "ca.pem"), "127.0.0.1"),
        )
        with server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await client.write(b"left unread, so that closing resets")
            server.sendall(b"Too large")
        await client.write(b"more")
        assert await client.read(100) == b"Too large"


async def test_a_kept_connection_that_the_server_closed_is_not_used_again(wire):
    answered, hung_up = asyncio.Event(), asyncio.Event()

    async def once(head, reader, writer):
        body = TEXT + END
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
        await answered.wait()
        writer.write_eof()
        await reader.read()
        hung_up.set()

    async with serving(once) as url:
        request = a_request(a_model(CHAT, url))
        await wire.ask(request)
        answered.set()
        await hung_up.wait()
        assert (await wire.ask(request)).text == "Hi"


@pytest.mark.parametrize("answers", [0, 1])
async def test_only_a_kept_connection_that_closes_on_a_request_gets_it_again(wire, answers):
    connections = []

    async def hang_up_on_the_next(head, reader, writer):
        connections.append(head)
        if answers:
            body = TEXT + END
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
            await reader.read(1)

    async with serving(hang_up_on_the_next) as url:
        replies = [await wire.ask(a_request(a_model(CHAT, url))) for _ in range(2)]
        await wire.wiring.shared.http().aclose()
    assert [isinstance(reply, CallFailed) for reply in replies] == [not answers] * 2
    assert len(connections) == 2


async def test_requests_share_a_connection_and_pass_over_interim_replies(wire):
    connections = []

    async def answer_twice(head, reader, writer):
        connections.append(head)
        body = TEXT + END
        reply = b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
        writer.write(b"HTTP/1.1 103 Early Hints\r\n\r\n" + reply)
        await reader.readuntil(b'"Hi"}]}')
        writer.write(reply)
        await reader.read()

    async with serving(answer_twice) as url:
        replies = [await wire.ask(a_request(a_model(CHAT, url))) for _ in range(2)]
        await wire.wiring.shared.http().aclose()
    assert ([reply.text for reply in replies], len(connections)) == (["Hi", "Hi"], 1)


@pytest.mark.parametrize(
    "sent",
    [
        b"SSH-2.0-OpenSSH\r\n\r\n",
        b"HTTP/1.1 101 Switching Protocols\r\n\r\n",
        b"HTTP/1.1 200 OK\r\ncontent-le",
        b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nff\r\ndata:",
    ],
)
async def test_a_reply_that_is_not_whole_http_is_a_network_failure(wire, sent):
    async def answer(head, reader, writer):
        writer.write(sent)

    async with serving(answer) as url:
        assert (await wire.ask(a_request(a_model(CHAT, url)))).kind == "network"


async def test_the_wire_log_holds_the_exchange_but_no_secret(wire, relay, tmp_path):
    wire.environ["AMA_WIRE_LOG"] = "wire.log"
    echo = f"data: {json.dumps({'error': 'bad key ' + KEY})}\n\n".encode()
    relay.script(Fault(200, chunks=[echo[:-12], echo[-12:]], ending="end"))
    failure = await wire.ask(to(relay, CHAT, user(f"My key is {KEY}")))
    log = tmp_path / "wire.log"
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert [line["type"] for line in lines] == ["request", "response", "data", "failure"]
    assert KEY not in log.read_text() + str(failure)
    assert os.name == "nt" or log.stat().st_mode & 0o777 == 0o600


async def test_a_callers_own_client_is_used_and_left_open(wire):
    client = httpx.AsyncClient(
        transport=httpx.MockTransport(lambda _: httpx.Response(200, content=TEXT + END))
    )
    wire.wiring.shared.http_client.override(client)
    assert (await wire.ask(a_request(a_model(CHAT)))).text == "Hi"
    await wire.wiring.shared.http().aclose()
    assert not client.is_closed


async def test_a_password_in_the_address_is_sent_unless_a_key_takes_its_place(wire):
    heads = []

    async def note(head, reader, writer):
        heads.append(head.lower())
        writer.write(HEAD + TEXT + END)

    async with serving(note) as url:
        request = a_request(replace(a_model(CHAT), base_url=url.replace("//", "//a:b@")))
        await wire.ask(request, key=None)
        await wire.ask(request)
    assert b"authorization: basic ytpi" in heads[0]
    assert b"authorization: bearer" in heads[1]


async def test_a_plain_request_is_unpacked_and_held_to_its_limits(wire, relay):
    async def packed(head, reader, writer):
        writer.write(
            b"HTTP/1.1 404 No\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"[1, 2]")
        )

    async def silent(head, reader, writer):
        await reader.read()

    http, sent = wire.wiring.shared.http(), {"a": [{"b": "Hi"}]}
    async with serving(packed) as url:
        reply = await http.request("POST", url, json=sent)
        assert (reply.status, reply.json()) == (404, [1, 2])
        with pytest.raises(CallFailed, match="past the limit"):
            await http.request("POST", url, json=sent, max_bytes=3)
    with pytest.raises(CallFailed, match="network: Cannot connect"):
        await http.request("GET", url)
    async with serving(silent) as url:
        with pytest.raises(CallFailed, match=r"network: .* within 0\.05 s"):
            await http.request("POST", url, json=sent, timeout_s=0.05)
