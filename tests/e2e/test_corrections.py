"""What ama learns from a refusal, as a user sees it across runs."""

import json
import stat

import pytest

from ama.adapters.corrections_file import CorrectionsFile
from ama.domain.models.failure import DAY_S, LIMIT, OMIT, Correction, Remedy
from tests.support.relay import CHAT, GEMINI, KEY, MESSAGES, Fault, Relay, Reply
from tests.support.wire import a_model

TOO_LARGE = Fault(
    400,
    message="'max_tokens' or 'max_completion_tokens' is too large: 65536. This model's maximum "
    "context length is 32768 tokens and your request has 900 input tokens (65536 > 32768 - 900).",
)
OTHER_NAME = Fault(400, message="'max_tokens' is not supported. Use 'max_completion_tokens'.")


@pytest.fixture
def relay(ama):
    with Relay() as relay:
        use(ama, relay, CHAT)
        yield relay


def use(ama, relay, api):
    models = [{"id": name, "contextWindow": 262_144, "maxTokens": 65_536} for name in "ab"]
    hub = {"baseUrl": relay.base_url(api), "api": api, "apiKey": KEY, "models": models}
    ama.configure(defaultModel="hub/a", providers={"hub": hub}, retry={"baseDelayMs": 1})


def limits(relay):
    return [request.body.get("max_tokens") for request in relay.requests]


def test_a_correction_holds_in_later_runs_for_that_model_until_it_is_forgotten(ama, relay):
    relay.script(TOO_LARGE)
    first = ama.here("-p", "hi")
    assert (first.stdout, "a window of 32.8k" in first.stderr) == ("ok\n", True)
    assert "window" not in ama.here("-p", "hi").stderr
    ama.here("-p", "hi", "--model", "hub/b")
    report = ama.here("doctor").stdout
    assert '"contextWindow": 32768' in report
    assert "ama doctor --forget" in report
    assert "Learnt" not in ama.here("doctor", "--forget").stdout
    ama.here("-p", "hi")
    assert [limit < 32_768 for limit in limits(relay)] == [False, True, True, False, False]


def test_a_learnt_window_is_the_one_that_the_session_measures_against(ama, relay):
    relay.script(TOO_LARGE)
    ama.here("-p", "hi")
    assert "% full" in ama.here("-p", "word " * 21_000).stderr


def test_two_corrections_of_one_request_are_both_kept(ama, relay):
    relay.script(OTHER_NAME)
    relay.configure(unknown_fields=["stream_options"])
    assert ama.here("-p", "hi").stdout == ama.here("-p", "hi").stdout == "ok\n"
    assert len(relay.requests) == 4
    assert relay.requests[-1].body["max_completion_tokens"] == 65_536


def test_a_correction_that_does_not_help_is_sent_once_and_not_kept(ama, relay):
    relay.script(*[Fault(400, message=f"max_tokens must be at most {n}") for n in (9000, 8000)])
    assert ama.here("-p", "hi").returncode == 1
    ama.here("-p", "hi")
    assert limits(relay) == [65_536, 9000, 65_536]


def test_what_a_balance_caused_is_not_kept(ama, relay):
    relay.script(Fault(402, message="You requested up to 65536 tokens, but can only afford 5000."))
    assert ama.here("-p", "hi").stdout == ama.here("-p", "hi").stdout == "ok\n"
    assert limits(relay) == [65_536, 5000, 65_536]
    assert not (ama.data_dir / "corrections.json").exists()


@pytest.mark.parametrize(
    "text",
    [
        "{broken",
        '{"version": 2, "corrections": []}',
        '{"version": 1, "corrections": [{"url": "", "api": "", "model": "a", "kind": "limit", '
        '"subject": "max_tokens", "value": "many", "expiresAt": 1}]}',
    ],
)
def test_a_file_that_cannot_be_read_stops_nothing_and_stays(ama, relay, text):
    ama.data_dir.mkdir(exist_ok=True)
    (path := ama.data_dir / "corrections.json").write_text(text)
    relay.script(OTHER_NAME)
    run = ama.here("-p", "hi")
    assert (run.stdout, path.read_text()) == ("ok\n", text)
    assert "ama doctor --forget" in run.stderr


def test_processes_add_to_one_file_and_each_correction_expires(tmp_path):
    path, now = tmp_path / "corrections.json", [0.0]
    model = a_model(CHAT, "https://me:hunter2@relay.example/v1?key=k3y")
    key, limit = Remedy(OMIT, "prompt_cache_key", keep_s=DAY_S), Remedy(LIMIT, "max_tokens", 4096)

    def opened():
        return CorrectionsFile(path, lambda: now[0], pytest.fail)

    one, other = opened(), opened()
    assert one.current() == other.current() == []
    one.add(Correction.of(model, Remedy(LIMIT, "max_tokens", 8192), 0))
    one.add(Correction.of(model, key, 0))
    other.add(Correction.of(model, limit, 0))
    for days, left in ((0.9, [key, limit]), (1.1, [limit]), (30.1, [])):
        now[0] = days * DAY_S
        assert [each.remedy for each in opened().current()] == left
    assert json.loads(path.read_text())["corrections"][0]["expiresAt"] == DAY_S * 1000
    assert not any(secret in path.read_text() for secret in ("hunter2", "k3y"))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("reason", ["MALFORMED_RESPONSE", "MALFORMED_FUNCTION_CALL"])
def test_a_sample_that_gemini_could_not_read_is_asked_for_again(ama, relay, reason):
    use(ama, relay, GEMINI)
    relay.script(Reply(stop=reason))
    assert (ama.here("-p", "hi").stdout, len(relay.requests)) == ("ok\n", 2)


def test_a_server_that_pauses_for_ever_is_given_up_on(ama, relay):
    use(ama, relay, MESSAGES)
    relay.script(*[Reply(f"Step {n}.", stop="pause_turn") for n in range(30)])
    ran = ama.here("-p", "hi")
    assert (ran.returncode, len(relay.requests)) == (1, 8)
    assert "paused the model's reply 8 times" in ran.stderr
    assert "same call" not in json.dumps(relay.requests[-1].body)


def test_a_relay_whose_gpt_cannot_think_beside_tools_is_found_out_once(ama, relay):
    hub = {"baseUrl": relay.base_url(CHAT), "apiKey": KEY, "models": [{"id": "gpt-5.6-luna"}]}
    ama.configure(defaultModel="hub/gpt-5.6-luna", providers={"hub": hub})
    relay.script(Fault(400, message="Function tools with reasoning_effort are not supported."))
    first, second = (ama.here("-p", "hi", "--thinking", "high") for _ in range(2))

    assert (first.stdout, second.stdout, "Responses" in first.stderr) == ("ok\n", "ok\n", True)
    assert [each.body["reasoning_effort"] for each in relay.requests] == ["high", "none", "none"]


def test_a_refusal_gives_the_vendors_reason(ama, relay):
    use(ama, relay, MESSAGES)
    details = {"type": "refusal", "category": "cyber", "explanation": "It reads\nas malware."}
    relay.script(Fault(200, {"content": [], "stop_reason": "refusal", "stop_details": details}))
    assert "cyber: It reads as malware." in ama.here("-p", "hi").stderr
