"""Files that release 0.1.0 wrote open whole. Never regenerate the samples; add newer ones."""

import json
import shutil
from pathlib import Path

import pytest

from ama.container import Container

SAMPLES = Path(__file__).parents[1] / "stored" / "0.1.0"
SESSIONS = sorted((SAMPLES / "sessions").iterdir())


@pytest.fixture
def ama(ama):
    shutil.copytree(SAMPLES / "config", ama.config_dir)
    (ama.config_dir / "auth.json").chmod(0o600)
    shutil.copytree(SAMPLES / "sessions", ama.data_dir / "sessions" / "srv-shop")
    return ama


@pytest.fixture
def conversation(ama):
    """The session that is no sub-task."""
    return next(path for path in ama.sessions() if "parentSession" not in lines_of(path)[0])


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def answer(ama, *args):
    run = ama.here(*args)
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout


def test_the_config_gives_its_relay_channels_and_default_model(ama):
    shown = json.loads(answer(ama, "config", "show", "--json"))
    channels = json.loads(answer(ama, "providers", "channels", "hub", "--json"))

    assert shown["settings"]["defaultModel"]["value"] == "hub/claude-sonnet-5-5"
    assert [(each["name"], each["baseUrl"]) for each in channels] == [
        ("chat", "https://relay.example/v1"),
        ("responses", "https://relay.example/v1"),
        ("messages", "https://relay.example"),
    ]


def test_keys_and_the_login_are_listed_and_survive_a_rewrite(ama):
    listed = json.loads(answer(ama, "auth", "list", "--json"))
    answer(ama, "auth", "remove", "groq")

    before = json.loads((SAMPLES / "config/auth.json").read_text())["providers"]
    after = json.loads((ama.config_dir / "auth.json").read_text())["providers"]
    assert [each["provider"] for each in listed] == list(before)
    assert after == {name: entry for name, entry in before.items() if name != "groq"}


def test_trust_approvals_and_hooks_still_apply(ama, warnings):
    project = Container(ama.launch(warn=warnings.append)).project
    (hook,) = project.resource_files().hooks(trusted=False)

    assert project.trust().store().decision("/srv/shop") is True
    assert project.grants().rules("/srv/shop") == ("bash(make test)", "edit(src/**)")
    assert (hook.event, hook.matcher, hook.timeout_ms) == ("PostToolUse", "write|edit", 5000)
    assert warnings == []


@pytest.mark.parametrize("sample", SESSIONS, ids=lambda path: path.stem[-8:])
def test_every_entry_is_read_with_every_field(ama, sample):
    shown = json.loads(answer(ama, "sessions", "show", sample, "--json"))

    assert shown["entries"] == [line for line in lines_of(sample)[1:] if line["type"] != "leaf"]


def test_reports_give_the_bill_and_the_causes_of_then(ama, conversation):
    stats = json.loads(answer(ama, "stats", "--json"))
    report = " ".join(answer(ama, "sessions", "show", conversation, "--cache").split())

    assert stats["total"]["pricedUsd"] == pytest.approx(0.0371361)
    assert set(stats["lost"]) == {"idle", "prefix_changed"}
    assert "thinkingLevel" in report
    assert 'cache.warming "auto" would have kept it.' in report


def test_a_session_goes_on_and_only_grows(ama, conversation):
    before = conversation.read_bytes()

    run = ama.here("-p", "hello", "--no-stdin", "-r", conversation, "--model", "fake/echo")

    assert (run.returncode, run.stdout.strip()) == (0, "hello")
    assert conversation.read_bytes().startswith(before)
    assert lines_of(conversation)[-1]["message"]["role"] == "assistant"
