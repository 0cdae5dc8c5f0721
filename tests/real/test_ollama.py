"""The real command against a real Ollama."""

import json

import pytest

from tests.real.test_llama import patiently, text_in

BRIEF = ("--system-prompt", "You are brief.", "--system-prompt-mode", "replace", "--tools", "")


@pytest.fixture(autouse=True)
def pointed_at_it(ama, ollama):
    ollama.unload()
    here = {"baseUrl": f"{ollama.url}/v1"}
    ama.configure(providers={"ollama": here, "lmstudio": here})


def ask(ama, *options):
    """The run, its reply, and the body of its last request."""
    log = ama.cwd / "wire.jsonl"
    args = ("-p", "What is the capital of France?", "--output-format", "stream-json", *BRIEF)
    run = patiently(ama, *args, *options, env={"AMA_WIRE_LOG": str(log)})
    assert run.returncode == 0, run.stderr
    events = [json.loads(line) for line in run.stdout.splitlines()]
    reply = [event["message"] for event in events if event["type"] == "message_end"][-1]
    records = map(json.loads, log.read_text().splitlines())
    bodies = [record["body"] for record in records if record["type"] == "request"]
    return run, reply, json.loads(bodies[-1])


def test_discovery_shows_abilities_and_only_a_window_that_is_sure(ama):
    run = patiently(ama, "models", "discover", "ollama", "--json")
    assert run.returncode == 0, run.stderr
    found = {model["id"]: model for model in json.loads(run.stdout)}

    assert found["plain:latest"]["result"] == "no tools"
    assert found["smol:latest"]["reasoning"]
    assert not found["fixed:latest"]["reasoning"]
    assert found["fixed:latest"]["contextWindow"] == 2048
    assert found["smol:latest"]["contextWindow"] is None


def test_a_first_prompt_finds_a_model_with_tools_and_its_served_window(ama, ollama):
    run, reply, body = ask(ama, "--thinking", "off")

    assert reply["model"] != "plain:latest"
    assert "Paris" in text_in(reply)
    assert reply["usage"]["cost"]["total"] == 0
    window = ollama.window_tokens if reply["model"] == "smol:latest" else 2048
    assert body["max_tokens"] == window // 2
    assert "OLLAMA_CONTEXT_LENGTH" in run.stdout


@pytest.mark.parametrize(
    ("level", "sent"), [("off", "none"), ("minimal", "low"), ("high", "high"), ("max", "high")]
)
def test_the_thinking_level_is_sent_in_a_word_that_ollama_takes(ama, level, sent):
    _, _, body = ask(ama, "--model", "ollama/smol", "--thinking", level)
    assert body["reasoning_effort"] == sent


def test_added_under_another_name_it_is_still_asked_for_its_window(ama, ollama):
    added = patiently(ama, "providers", "add", "box", "--base-url", ollama.url, "--yes")
    assert added.returncode == 0, added.stderr
    saved = json.loads((ama.config_dir / "config.json").read_text())["providers"]["box"]["models"]
    assert sorted(model["id"] for model in saved) == ["fixed:latest", "smol:latest"]
    assert not any("contextWindow" in model for model in saved)

    _, reply, body = ask(ama, "--model", "box/smol:latest")
    assert body["max_tokens"] == ollama.window_tokens // 2
    assert reply["usage"]["cost"]["total"] == 0
