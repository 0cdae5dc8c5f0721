import json

import pytest

from ama.adapters.clock import SystemClock
from ama.cli.options import complete_model
from tests.support.catalog import CATALOG
from tests.support.models_dev import api_json, models_dev_server, upstream_model

KEY = "sk-never-printed-0123456789"


@pytest.fixture
def server(ama):
    """Stands in for models.dev and for both local servers."""
    with models_dev_server(ama.env) as server:
        url = ama.env["AMA_MODELS_DEV_URL"]
        server.as_local = {name: {"baseUrl": url} for name in ("ollama", "lmstudio")}
        yield server


def models(ama, *args):
    return {each["id"]: each for each in json.loads(ama("models", "list", "--json", *args).stdout)}


def test_listings_need_only_a_key_and_write_nothing(ama):
    ama.env["DEEPSEEK_API_KEY"] = KEY
    listing, shown, checked = ama("models", "list"), ama("config", "show"), ama("doctor")

    assert [line.split()[0] for line in listing.stdout.splitlines()] == [
        *("MODEL", "deepseek/deepseek-v4-pro", "deepseek/deepseek-flash")
    ]
    for result in (shown, checked):
        assert result.returncode == 0
        assert "deepseek/deepseek-v4-pro@chat: deepseek has a key" in result.stdout
    assert list(ama.home.iterdir()) == []


def test_no_listing_prints_a_key_or_runs_its_command(ama):
    hub = {
        "baseUrl": f"https://me:{KEY}@relay.example/v1",
        "apiKey": "!touch ran",
        "headers": {"x-token": KEY},
        "models": [{"id": "gpt-5.5", "maxTokens": 999}],
    }
    ama.configure(defaultModel="hub/gpt-5.5", providers={"hub": hub, "xai": {"apiKey": KEY}})
    results = [
        ama(*command.split(), "--json") for command in ("models list", "config show", "doctor")
    ]
    listing, shown, checked = (json.loads(result.stdout) for result in results)

    assert not any(KEY in result.stdout + result.stderr for result in results)
    assert not (ama.cwd / "ran").exists()
    assert (listing[-1]["origins"]["maxTokens"], listing[-1]["keySource"]) == ("config", "config")
    assert shown["settings"]["defaultModel"] == {
        "value": "hub/gpt-5.5",
        "source": "user",
        "sources": {"defaultModel": "user"},
    }
    assert checked["ok"]


def test_a_local_server_that_answers_gives_the_default_model(ama, server):
    ama.configure(providers=server.as_local)
    server.body = b'{"data": [{"id": "llama:8b"}]}'
    assert "ollama/llama:8b: ollama answers" in ama("config", "show").stdout

    server.body = b"<html>another program</html>"
    checked = ama("doctor")
    assert checked.returncode == 1
    assert "ama auth set PROVIDER" in checked.stdout


def test_doctor_shows_a_broken_config_and_broken_keys_in_one_run(ama):
    ama.configure(thinkingLevel="deep")
    (ama.config_dir / "auth.json").write_text("{")
    result = ama("doctor", "--json")
    findings = json.loads(result.stdout)["findings"]
    assert result.returncode == 1
    assert [each["topic"] for each in findings if each["level"] == "error"] == ["Config", "Keys"]


def test_doctor_names_each_fault_with_its_remedy(ama):
    providers = {
        "hub": {"baseUrl": "https://relay.example/v1", "apiKey": "$HUB_KEY"},
        "xai": {"modelOverrides": [{"id": "grok-nine"}]},
    }
    ama.configure(defaultModel="hub/mystery", fallbackModel="xai/grok4.7", providers=providers)
    env = {"XAI_API_KEY": "two\nlines", "ANTHROPIC_BASE_URL": "https://relay.example"}
    report = ama("doctor", env=env).stdout
    for words in (
        "Set HUB_KEY or run `ama auth set hub`",
        "Set contextWindow in providers.hub.modelOverrides",
        "modelOverrides names 'grok-nine'",
        "Did you mean xai/grok-4.7",
        "($XAI_API_KEY) holds a line break",
        "(from $ANTHROPIC_BASE_URL)",
    ):
        assert words in report


def test_a_refresh_adds_and_reprices_and_forgets_nothing(ama, server):
    server.body = api_json(
        xai={"grok-9": upstream_model(), "grok-4.7": upstream_model(price=77)},
        groq={"fresh": upstream_model()},
    )
    report = ama("models", "refresh", "--provider", "xai").stdout
    changes = json.loads(ama("models", "refresh", "--provider", "groq", "--json").stdout)
    known = models(ama, "--all")

    assert "added    xai/grok-9" in report
    assert "removed  xai/grok-4.6" in report
    assert "-> 77" in report
    assert changes["added"] == ["groq/fresh"]
    assert {"grok-9", "grok-4.6", "fresh"} <= known.keys()
    assert known["grok-4.7"]["cost"]["input"] == 77


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, b"<!doctype html>", "an HTML page"),
        (200, api_json(xai={"m": upstream_model()})[:-9], "cut off"),
        (200, b'{"xai": {"models": [{"id": "m"}]}}', "a shape"),
        (503, b"{}", "status 503"),
    ],
)
def test_a_bad_refresh_keeps_what_was_there(ama, server, status, body, cause):
    ama.data_dir.mkdir()
    saved = ama.data_dir / "models-dev.json"
    saved.write_text("earlier")
    server.status, server.body = status, body
    result = ama("models", "refresh")
    assert result.returncode == 1
    assert cause in result.stderr
    assert saved.read_text() == "earlier"


def test_a_damaged_refresh_file_is_ignored_with_one_warning(ama):
    ama.data_dir.mkdir()
    (ama.data_dir / "models-dev.json").write_text('{"version": 2, "fetch')
    result = ama("models", "list", "--all")
    assert "xai/grok-4.7" in result.stdout
    assert result.stderr.count("is damaged") == 1


def test_completion_offers_usable_models_first_and_channels_after_an_at(ama, monkeypatch):
    monkeypatch.setattr("os.environ", {**ama.env, "DEEPSEEK_API_KEY": KEY})
    monkeypatch.chdir(ama.cwd)

    assert complete_model("d") == ["deepseek/deepseek-v4-pro", "deepseek/deepseek-flash"]
    assert "xai/grok-4.7" in complete_model("x")
    assert complete_model("xai/grok-4.7@r") == ["xai/grok-4.7@responses"]
    assert complete_model("nobody/") == []
    ama.configure(thinkingLevel="deep")
    assert complete_model("d") == []


def test_doctor_and_stats_say_when_prices_are_over_30_days_old(ama, server, monkeypatch):
    def warnings_after(days):
        monkeypatch.setattr(SystemClock, "now", lambda self: CATALOG.fetched_at_s() + days * 86400)
        said = ama.here("doctor").stdout + ama.here("stats").stderr
        return said.count("days old")

    ama.configure(defaultModel="fake/echo")
    assert (warnings_after(30), warnings_after(31)) == (0, 2)
    server.body = api_json(xai={"new": upstream_model()})
    ama.here("models", "refresh")
    assert warnings_after(32) == 0
