"""The real command against llama.cpp, a server that nobody wrote for these tests."""

import json
from subprocess import CompletedProcess

import pytest

CHANNELS = ["chat", "responses", "messages"]


def patiently(ama, *args, **options):
    """The model runs on the CPU, so only the test's own time limit applies."""
    with ama.start(*args, encoding="utf-8", **options) as process:
        try:
            stdout, stderr = process.communicate("")
        finally:
            process.kill()
    return CompletedProcess(args, process.returncode, stdout, stderr)


@pytest.fixture
def connected(ama, llama):
    """The config that `providers add` wrote, with the model's replies kept short."""
    add = ("providers", "add", "local", "--base-url", llama.url, "--probe", "--yes")
    added = patiently(ama, *add, "--probe-timeout", 120_000)
    assert added.returncode == 0, added.stderr
    config = json.loads((ama.config_dir / "config.json").read_text())
    config["providers"]["local"]["modelOverrides"] = [
        {"id": llama.model, "maxTokens": 48, "promptCache": {"minTokens": 256}}
    ]
    ama.configure(**config)
    return config


def converse(ama, channel, prompt, *options):
    """One run, and its messages."""
    run = patiently(
        ama,
        *("-p", prompt, "--model", f"local/smol@{channel}", "--output-format", "stream-json"),
        *("--system-prompt", "You are brief.", "--system-prompt-mode", "replace", *options),
    )
    events = [json.loads(line) for line in run.stdout.splitlines()]
    messages = [event["message"] for event in events if event["type"] == "message_end"]
    assert messages, run.stderr
    return run, messages


def text_in(message):
    return "".join(block.get("text", "") for block in message["content"])


def test_add_finds_three_channels_and_the_servers_window(connected, llama):
    provider = connected["providers"]["local"]
    (model,) = provider["models"]
    assert list(provider["channels"]) == model["channels"] == CHANNELS
    assert model["contextWindow"] == llama.window_tokens
    assert model["cost"] == {"input": 0, "output": 0}
    assert connected["defaultModel"] == "local/smol"


@pytest.mark.parametrize("channel", CHANNELS)
def test_text_arrives_and_a_repeat_reads_the_cache(ama, connected, channel):
    for _ in range(2):
        run, messages = converse(ama, channel, "What is the capital of France?", "--tools", "")
    reply = messages[-1]
    assert run.returncode == 0, run.stderr
    assert "Paris" in text_in(reply)
    assert reply["usage"]["cacheRead"] > reply["usage"]["input"]
    assert reply["usage"]["output"] > 0


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_tool_call_runs_and_its_result_goes_back(ama, llama, connected, channel):
    (ama.cwd / "a.txt").write_text("The sky is green.")
    _, messages = converse(ama, channel, llama.tool_prompt, "--tools", "read", "--max-turns", 2)
    first, second = (message for message in messages if message["role"] == "assistant")
    result = next(message for message in messages if message["role"] == "toolResult")
    assert first["content"][-1]["arguments"]["path"] == "a.txt"
    assert "The sky is green." in text_in(result)
    assert second["stopReason"] != "error"
    assert second["usage"]["cacheRead"] >= first["usage"]["input"] + first["usage"]["cacheRead"]


@pytest.mark.parametrize("channel", CHANNELS)
def test_cache_probe_sees_the_cache(ama, connected, channel):
    options = ("--tokens", 400, "--gap-ms", 0, "--json", "--yes")
    run = patiently(ama, "models", "cache-probe", f"local/smol@{channel}", *options)
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    assert result["verdict"] == "reported"
    assert 400 <= result["prefixTokens"] < 500


def test_channel_probe_measures_each_channel_and_recommends_one(ama, connected):
    refs = [f"local/smol@{channel}" for channel in CHANNELS]
    options = ("--gap-ms", 0, "--json", "--yes")
    run = patiently(ama, "models", "channel-probe", ",".join(refs), *options)
    assert run.returncode == 0, run.stderr
    report = json.loads(run.stdout)
    assert [result["channel"] for result in report["results"]] == CHANNELS
    for result in report["results"]:
        marks = {name: item["mark"] for name, item in result["items"].items()}
        # The model is too small to be held to the tool round trip, and it does not think.
        assert [marks[name] for name in ("check", "thinking", "cache")] == ["pass", "warn", "pass"]
        assert result["requests"] <= 8
    assert report["recommended"][0] in refs
