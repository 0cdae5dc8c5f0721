"""The real command against llmock, which also judges how it retries."""

import json

import pytest

from tests.support.relay import GEMINI, PROTOCOLS

ANSWER = "One two three four five six seven eight nine ten."
SAY = {"type": "reply", "text": ANSWER}
PASSING_FAULTS = {
    "429": {"type": "fail", "status": 429, "retry_after": 1},
    "529 twice": {"type": "fail", "status": 529, "retry_after": 0.2, "times": 2},
    "500": {"type": "fail", "status": 500},
    "dropped": {"type": "stream_fault", "kind": "disconnect", "after_chunks": 3},
    "truncated": {"type": "stream_fault", "kind": "truncate", "after_chunks": 3},
}


def ask(ama, llmock, api, *options):
    row = {"api": api, "baseUrl": llmock.base_url(api), "apiKey": "test-key"}
    ama.configure(providers={"mock": row}, retry={"baseDelayMs": 100})
    return ama("-p", "hi", "--model", "mock/m", *options)


def assert_no_findings(llmock):
    verdict = llmock.verdict()
    assert (verdict["passed"], verdict["findings"]) == (True, [])


def test_gemini_gives_text_and_usage(ama, llmock):
    llmock.scenario(SAY)
    run = ask(ama, llmock, GEMINI, "--output-format", "stream-json")
    events = [json.loads(line) for line in run.stdout.splitlines()]
    reply = [event["message"] for event in events if event["type"] == "message_end"][-1]
    assert [block["text"] for block in reply["content"]] == [ANSWER]
    assert reply["usage"]["input"] > 0
    assert reply["usage"]["output"] > 0


@pytest.mark.parametrize("api", PROTOCOLS)
def test_a_tool_call_runs_and_its_result_goes_back(ama, llmock, api):
    (ama.cwd / "a.txt").write_text("The sky is green.")
    call = {"name": "read", "arguments": {"path": "a.txt"}}
    llmock.scenario({"type": "reply", "tool_calls": [call]}, SAY)
    run = ask(ama, llmock, api)
    assert (run.returncode, run.stdout.strip()) == (0, ANSWER), run.stderr
    assert "The sky is green." in json.dumps(llmock.requests()[-1]["body"])


@pytest.mark.parametrize("api", PROTOCOLS)
@pytest.mark.parametrize("fault", PASSING_FAULTS.values(), ids=PASSING_FAULTS)
def test_a_passing_fault_is_retried_and_the_answer_printed_once(ama, llmock, api, fault):
    llmock.scenario(fault, SAY | {"times": 2})
    run = ask(ama, llmock, api)
    assert (run.returncode, run.stdout.strip()) == (0, ANSWER), run.stderr
    assert len(llmock.requests()) == 1 + fault.get("times", 1)
    assert_no_findings(llmock)


@pytest.mark.parametrize("api", PROTOCOLS)
def test_a_corrupt_stream_never_passes_for_an_answer(ama, llmock, api):
    llmock.scenario({"type": "stream_fault", "kind": "malformed", "after_chunks": 3}, SAY)
    run = ask(ama, llmock, api)
    assert (run.returncode, run.stdout) == (1, "")
    assert "bad_reply" in run.stderr


@pytest.mark.parametrize("api", PROTOCOLS)
@pytest.mark.parametrize("status", [400, 401])
def test_a_lasting_refusal_is_not_retried(ama, llmock, api, status):
    llmock.scenario({"type": "fail", "status": status, "message": "Not today.", "times": 5})
    run = ask(ama, llmock, api)
    assert (run.returncode, len(llmock.requests())) == (1, 1)
    assert "Not today" in run.stderr
    assert_no_findings(llmock)
