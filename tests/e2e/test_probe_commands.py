"""`ama models check`, `cache-probe` and `channel-probe` against the test relay."""

import json

import pytest

from tests.support.relay import KEY, PROTOCOLS, Call, Fault, Relay, Reply

MODEL = "hub/claude-sonnet-5-5"
NAMES = ("chat", "responses", "messages", "gemini")
QUICK = ("--gap-ms", 0, "--yes")


def connect(ama, relay, **row):
    channels = {
        name: {"api": api, "baseUrl": relay.base_url(api)}
        for name, api in zip(NAMES, PROTOCOLS, strict=True)
    }
    models = [{"id": "claude-sonnet-5-5", "channels": NAMES}, {"id": "house"}]
    ama.configure(providers={"hub": {"apiKey": KEY, "channels": channels, "models": models} | row})


def capable(call_id=None):
    """A model that reads the files that it is asked for, then repeats what they say."""

    def respond(request):
        results = [block.text for block in request.messages[-1].blocks if block.kind == "result"]
        paths = [name for name in ("a.txt", "b.txt", "c.txt") if name in request.last_user_text]
        if results or not paths:
            return Reply(" ".join(results) or "ok")
        calls = [Call("read", {"path": path}, call_id) for path in paths]
        return Reply(thinking="Read it first." if paths == ["c.txt"] else "", calls=calls)

    return respond


def test_check_sends_one_request_and_never_retries(ama):
    with Relay() as relay:
        connect(ama, relay)
        passed = ama("models", "check", f"{MODEL}@responses")
        relay.script(Fault(503, message="Closed for repairs"))
        failed = ama("models", "check", MODEL)
    assert passed.stdout.startswith(f"ok: {MODEL}@responses")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "Closed for repairs" in failed.stderr
    assert [request.max_tokens for request in relay.requests] == [16, 16]


@pytest.mark.parametrize("command", ["cache-probe", "channel-probe"])
def test_nothing_is_billed_without_a_yes(ama, command):
    with Relay() as relay:
        connect(ama, relay)
        run = ama("models", command, "hub/house")
    assert (run.returncode, relay.requests) == (2, [])
    assert "$?" in run.stderr


def test_cache_probe_clears_the_highest_minimum_and_saves_what_it_found(ama):
    with Relay(min_cache_tokens=4096) as relay:
        connect(ama, relay)
        run = ama("models", "cache-probe", "hub/house", *QUICK, "--json", "--write", "--ttl", 300)
    assert json.loads(run.stdout)["verdict"] == "reported"
    assert relay.requests[0].raw == relay.requests[1].raw
    config = json.loads((ama.config_dir / "config.json").read_text())
    assert config["providers"]["hub"]["models"][1] == {
        "id": "house",
        "byChannel": {
            "chat": {"compat": {"cacheReporting": "reported"}, "promptCache": {"short": 300}}
        },
    }


@pytest.mark.parametrize("reporting", ["absent", "zero"])
def test_a_silent_endpoint_gets_advice(ama, reporting):
    with Relay(cache_reporting=reporting) as relay:
        connect(ama, relay)
        run = ama("models", "cache-probe", MODEL, *QUICK)
    assert "silent: " in run.stdout
    assert "compat.cacheReporting" in run.stdout
    assert ("--gap-ms" in run.stdout) is (reporting == "zero")


def test_a_sound_relay_passes_on_every_protocol_and_the_results_render(ama):
    refs = ",".join(f"{MODEL}@{name}" for name in NAMES)
    with Relay(responder=capable()) as relay:
        connect(ama, relay)
        run = ama("models", "channel-probe", refs, *QUICK, "--json")
    results = json.loads(run.stdout)["results"]
    assert [(each["verdict"], each["requests"]) for each in results] == [("pass", 7)] * 4
    assert (len(relay.requests), relay.rejections) == (28, [])

    (ama.cwd / "saved.json").write_text(run.stdout, encoding="utf-16")
    rendered = ama("models", "channel-probe", "--render", "saved.json").stdout.splitlines()
    assert rendered[2].startswith(f"| {MODEL}@chat | openai-completions | 127.0.0.1 | ✓ | ✓ | ✓ |")
    assert results[0]["items"]["cache"]["code"] == "cache_read"
    assert (
        ama.here("models", "channel-probe", "--render", "saved.json", "--json").stdout == run.stdout
    )
    (ama.cwd / "saved.json").write_text('{"results": [{"model": 1}]}')
    assert ama("models", "channel-probe", "--render", "saved.json").returncode == 2


@pytest.mark.parametrize("code", [{}, {"code": "of_a_later_version"}])
def test_saved_results_render_in_their_own_words_whatever_their_code(ama, code):
    items = {"check": {"mark": "fail", "detail": "as {saved}", **code}}
    result = {"model": MODEL, "channel": None, "api": "a", "host": "h", "requests": 1}
    (ama.cwd / "saved.json").write_text(json.dumps({"results": [{**result, "items": items}]}))
    assert (
        "| ✗ as {saved} |" in ama.here("models", "channel-probe", "--render", "saved.json").stdout
    )


def test_unsigned_thinking_loses_messages_the_recommendation(ama):
    with Relay(responder=capable(), signs_thinking=False) as relay:
        connect(ama, relay)
        run = ama("models", "channel-probe", f"{MODEL}@messages,{MODEL}@chat", *QUICK)
    assert "⚠ 1/1 thinking blocks unsigned" in run.stdout
    assert run.stdout.endswith(f"Recommended: {MODEL}@chat (it passes).\n")


def test_repeated_call_ids_fail_the_gate(ama):
    with Relay(responder=capable("call_0")) as relay:
        connect(ama, relay)
        run = ama("models", "channel-probe", MODEL, *QUICK, "--json")
    (result,) = json.loads(run.stdout)["results"]
    assert [name for name, item in result["items"].items() if item["mark"] != "pass"] == ["ids"]


def test_a_channel_without_a_key_is_recorded_and_gets_no_request(ama):
    with Relay() as relay:
        connect(ama, relay, apiKey="$UNSET")
        run = ama("models", "channel-probe", MODEL)
    assert (run.returncode, relay.requests) == (1, [])
    assert "no key" in run.stdout
