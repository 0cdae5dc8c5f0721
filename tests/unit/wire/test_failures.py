import json
from email.utils import formatdate

import pytest

from ama.adapters.wire.corrections.find import attach_remedy
from ama.adapters.wire.failures import classify
from ama.adapters.wire.remedies import without_refused_betas
from ama.adapters.wire.routes import proxy_for
from ama.common.presenter import word
from ama.domain.conversation.messages import SystemMessage, Text, Thinking
from ama.domain.models.failure import CallFailed
from ama.domain.secrets import Secrets
from tests.support.relay import CHAT, MESSAGES
from tests.support.wire import URL, a_model, a_request, assistant, body_of, encoded, user

NOW = 1_800_000_000
OFFICIAL = "https://api.anthropic.com"


def failure(status, headers=None, **error):
    return classify(URL, status, headers or {}, json.dumps({"error": error}).encode(), now=NOW)


@pytest.mark.parametrize(
    ("status", "error", "kind", "retryable"),
    [
        (401, {}, "auth", False),
        (400, {"details": [{"reason": "API_KEY_INVALID"}]}, "auth", False),
        (402, {}, "out_of_credit", False),
        (429, {"code": "insufficient_quota"}, "out_of_credit", False),
        (429, {"details": {"error_code": "org_spend_limit_reached"}}, "out_of_credit", False),
        (400, {"message": "Your credit balance is too low"}, "out_of_credit", False),
        (429, {"code": "1113"}, "out_of_credit", False),
        (429, {"details": [{"quotaId": "RequestsPerDayPerProject"}]}, "out_of_credit", False),
        (429, {"message": "quota", "details": [{"quotaId": "PerMinute"}]}, "rate_limit", True),
        (429, {"message": "Reduce the length of the messages"}, "rate_limit", True),
        (400, {"message": "Prompt is too long: 9 > 8"}, "overflow", False),
        (500, {"message": "exceeds the available context size"}, "overflow", False),
        (413, {"type": "request_too_large"}, "bad_request", False),
        (529, {}, "overload", True),
        (502, {}, "server", True),
        (408, {}, "network", True),
        (409, {}, "server", True),
        (404, {}, "bad_request", False),
    ],
)
def test_errors_are_classified_by_status_and_body(status, error, kind, retryable):
    got = failure(status, **error)
    assert (got.kind, got.retryable, URL in got.message) == (kind, retryable, True)


@pytest.mark.parametrize(
    ("headers", "error", "wait_s"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, {}, 0.25),
        ({"retry-after": "1.5"}, {}, 1.5),
        ({"retry-after": formatdate(NOW + 30, usegmt=True)}, {}, 30),
        ({"retry-after": "nan"}, {}, None),
        ({"retry-after": "-5"}, {}, None),
        ({}, {"details": [{"retryDelay": "17s"}]}, 17),
        ({}, {"message": "Please try again in 1m11.5s."}, 71.5),
        ({}, {"message": "try again in 28ms"}, 0.028),
    ],
)
def test_the_servers_wait_is_read_in_every_form(headers, error, wait_s):
    assert failure(429, headers, **error).retry_after_s == wait_s


def test_the_server_decides_about_a_retry_unless_the_credit_is_spent():
    assert not failure(500, {"x-should-retry": "false"}).retryable
    assert failure(400, {"x-should-retry": "true"}).retryable
    spent = failure(
        429, {"x-should-retry": "true"}, type="usage_limit_reached", resets_at=NOW + 7200
    )
    assert (spent.retryable, "resets in 2h" in spent.message) == (False, True)


def test_a_message_holds_no_secret_and_no_terminal_control():
    secrets = Secrets()
    secrets.add("sk-0123456789abcdef")
    body = b"\x1b[2J" + b"x" * 590 + b"sk-0123456789abcdef"
    got = classify("http://me:pw@h/v1?key=k3y", 401, {}, body, now=NOW, mask=secrets.mask)
    assert not any(bad in got.message for bad in ("sk-0", "\x1b", "pw@", "k3y"))


def answered(request, message):
    refusal = failure(400, message=message)
    attach_remedy(refusal, request, encoded(request))
    return refusal


def test_cache_control_is_never_given_up_on_anthropics_own_host():
    said = "A maximum of 4 blocks with cache_control may be provided."
    assert answered(a_request(a_model(MESSAGES, OFFICIAL)), said).remedy is None
    assert "refuses cache_control" in word(
        answered(a_request(a_model(MESSAGES)), said).remedy.advice
    )


def test_a_field_that_was_not_sent_gets_no_remedy():
    assert answered(a_request(a_model(CHAT)), "unknown field prompt_cache_key").remedy is None


def test_unbound_thinking_is_left_to_the_server_first_and_forgotten_if_that_fails():
    history = (user("Q"), assistant(MESSAGES, Thinking("Hm", "sig"), Text("A")), user("More"))
    model, said = a_model(MESSAGES, OFFICIAL), "thinking is bound to a different conversation"
    first = answered(a_request(model, *history, thinking="low"), said).remedy
    request = a_request(model, *history, thinking="low", remedies=frozenset({first}))
    assert body_of(request)["thinking"]["block_binding"] == {
        "prefix_mismatch_behavior": "drop_block"
    }
    assert "thinking-binding-controls" in encoded(request).headers["anthropic-beta"]
    second = answered(request, said).remedy
    assert first.per_session
    assert b'"sig"' not in encoded(a_request(model, *history, remedies=frozenset({second}))).body


def test_a_refused_system_message_goes_as_user_text():
    model = a_model(MESSAGES, compat={"supports_mid_convo_system_messages": True})
    history = (user("Q"), SystemMessage({"rules": "New."}))
    remedy = answered(a_request(model, *history), 'Unexpected role "system"').remedy
    body = body_of(a_request(model, *history).corrected({remedy}))
    (message,) = body["messages"]
    assert (message["role"], "New." in message["content"][1]["text"]) == ("user", True)


def test_a_refused_beta_is_left_out_and_the_others_stay():
    request = a_request(a_model(MESSAGES, headers={"anthropic-beta": "a-2025-01-01, b-2025-02-02"}))
    said = "Unexpected value(s) `b-2025-02-02` for the `anthropic-beta` header."
    for message, left in ((said, "a-2025-01-01"), ("invalid beta flag", None)):
        again = request.corrected({answered(request, message).remedy})
        assert without_refused_betas(again, encoded(again).headers).get("anthropic-beta") == left


@pytest.mark.parametrize(
    ("host", "exempt", "is_direct"),
    [
        ("api.example", "", False),
        ("localhost", "", True),
        ("::1", "", True),
        ("api.example", "*", True),
        ("api.example", "[::1], .example", True),
        ("api.example", "api.example:443", True),
        ("api.example", "api.example:80,pi.example", False),
        ("10.1.2.3", "example,10.0.0.0/8", True),
    ],
)
def test_loopback_and_no_proxy_go_direct(host, exempt, is_direct):
    environ = {"ALL_PROXY": "socks://proxy.example:1080", "NO_PROXY": exempt}
    expected = None if is_direct else "socks5://proxy.example:1080"
    assert proxy_for("https", host, 443, environ) == expected


@pytest.mark.parametrize("value", ["ftp://me:hunter2@p", "http://[::1", "p:port", "http://"])
def test_a_bad_proxy_variable_is_named(value):
    with pytest.raises(CallFailed, match="HTTPS_PROXY") as raised:
        proxy_for("https", "api.example", 443, {"HTTPS_PROXY": value})
    assert "hunter2" not in raised.value.message
