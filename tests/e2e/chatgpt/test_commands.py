"""The real command, from login to logout."""

import json
import stat
import subprocess
import sys
import time

from tests.support.chatgpt.backend import refusal
from tests.support.chatgpt.issuer import EMAIL, USER_CODE
from tests.support.chatgpt.user import MODEL, approve, sign_in
from tests.support.relay import Call, Relay, Reply

STREAM = ("--output-format", "stream-json")


def events_in(run, name):
    return [e for e in map(json.loads, run.stdout.splitlines()) if e["type"] == name]


def test_a_day_on_a_plan_works_and_leaks_no_token_or_code(plan, ama):
    issuer, backend = plan.issuer, plan.backend
    ama.env["AMA_WIRE_LOG"] = str(ama.home / "wire.jsonl")
    login = sign_in(ama, "--yes")
    assert login.returncode == 0, login.stderr
    assert f"ama --model {MODEL}" in login.stdout
    assert stat.S_IMODE(plan.auth_file.stat().st_mode) == 0o600
    first = plan.entry

    # The backend repeats a token, and the model has the shell print them all.
    backend.script(
        refusal(401, message=f"Bad token {first['accessToken']}"),
        Reply(thinking="Look.", calls=[Call("bash", {"command": "cat $AMA_CONFIG_DIR/a*.json"})]),
        Reply("Done."),
    )
    work = ama("-p", "hi", "--permission-mode", "full-auto", *STREAM)
    assert work.returncode == 0, work.stderr
    assert '"refreshToken": "[ama:secret]"' in backend.requests[-1].tool_results[0].text
    assert issuer.refreshes == 1
    assert plan.entry["refreshToken"] != first["refreshToken"]

    said = f"No quota for {plan.entry['accessToken']}"
    cause = {
        "siwc": {"code": "subscription_sharing_usage_limit_exceeded"},
        "codex": {"type": "usage_limit_reached"},
    }
    backend.script(refusal(429, message=said, **cause[plan.flavor]))
    spent = ama.here("-c", "-p", "more", "--no-stdin", *STREAM)
    assert spent.returncode == 1
    assert "quota_exceeded: " in spent.stderr
    assert events_in(spent, "quota_update")[0]["primary"] == {"usedPercent": 100}

    status, models = ama.here("auth", "status"), ama.here("models", "discover", "chatgpt")
    assert plan.flavor in status.stdout
    assert "t***@example.com" in status.stdout
    assert EMAIL not in status.stdout + login.stdout
    assert "gpt-6.1-sol" in models.stdout
    assert "gpt-internal" not in models.stdout

    logout = ama.here("auth", "logout", "chatgpt")
    assert (logout.returncode, plan.entry, issuer.revocations) == (0, None, 1)
    assert issuer.rejections == backend.rejections == []

    files = [path for path in ama.home.parent.rglob("*") if path.is_file()]
    assert {*ama.sessions(), ama.home / "wire.jsonl", plan.auth_file} <= {*files}
    texts = [run.stdout + run.stderr for run in (login, work, spent, status, models, logout)]
    texts += [path.read_text() for path in files]
    texts += [request.raw.decode() for request in backend.requests]
    assert len(issuer.secrets) == 8  # a code, its verifier, and three tokens twice
    assert [secret for secret in issuer.secrets if any(secret in text for text in texts)] == []


def test_discovered_models_keep_the_plans_window(siwc, ama, wire):
    siwc.signed_in(expires_in_s=-1)
    found = ama.here("models", "discover", "chatgpt", "--write", "--json", "--yes")
    assert [model["id"] for model in json.loads(found.stdout)] == ["gpt-6.1-sol"]
    assert wire().models.resolve_model()(MODEL).context_window == 272_000


def test_the_browser_is_given_the_address_as_one_argument(siwc, ama):
    browser = ama.home / "my browser"
    visit = "import sys, urllib.request as web; web.urlopen(sys.argv[1]).read()"
    browser.write_text(f"#!{sys.executable}\n{visit}\n")
    browser.chmod(0o700)
    login = ama("auth", "login", "chatgpt", env={"BROWSER": str(browser)})
    assert (login.returncode, siwc.issuer.rejections) == (0, [])


def test_a_pasted_address_may_come_in_quotes(siwc, ama):
    login = sign_in(ama, "--paste", browse=lambda url: f'  "{approve(url)}" \r')
    assert login.returncode == 0, login.stderr
    assert siwc.entry["clientId"] == "oaiapp_1"


def test_codex_asks_once_and_takes_a_device_code(codex, ama):
    unasked = ama.here("auth", "login", "chatgpt", "--device")
    assert (unasked.returncode, codex.entry) == (2, None)
    assert "unofficial" in unasked.stderr
    assert "--yes" in unasked.stderr

    codex.issuer.pending_polls += [403, 404, 502]
    first = ama.here("auth", "login", "chatgpt", "--device", "--yes")
    assert f"{codex.issuer.url}/codex/device" in first.stderr
    assert USER_CODE in first.stderr
    assert codex.entry["planType"] == "plus"
    assert ama.here("auth", "login", "--device").returncode == 0
    assert codex.issuer.rejections == []


def test_status_shows_the_quota_after_renewing_the_token(codex, ama):
    codex.signed_in(expires_in_s=-1)
    reset_at = int(time.time()) + 7200
    window = {"used_percent": 42, "limit_window_seconds": 18000, "reset_at": reset_at}
    codex.backend.usage = {"plan_type": "pro", "rate_limit": {"secondary_window": window}}
    status = json.loads(ama.here("auth", "status", "--json").stdout)
    assert (status["planType"], status["expiresAt"]) == ("pro", codex.entry["expiresAt"])
    assert status["quota"] == {
        "secondary": {"usedPercent": 42, "resetsAt": reset_at * 1000, "windowMinutes": 300}
    }
    assert "42% used of the 5h window, resets in" in ama.here("auth", "status").stdout


def test_a_profile_never_starts_a_login(siwc, ama):
    siwc.signed_in(expires_in_s=-1)
    siwc.issuer.refresh_faults.append((400, {"error": "invalid_grant"}))
    profile = ama.home / "profile.json"
    profile.write_text('{"version": 1}')
    login = ama.here("auth", "login", "chatgpt", "--profile", profile)
    run = ama.here("-p", "hi", "--no-stdin", "--model", MODEL, "--profile", profile)
    assert (login.returncode, run.returncode) == (2, 1)
    assert "auth_expired: The issuer answered the refresh with 400 (invalid_grant)" in run.stderr
    assert siwc.entry["needsLogin"] is True
    assert siwc.issuer.authorizations == siwc.backend.requests == []


def test_the_token_ignores_openai_base_url(siwc, ama):
    siwc.signed_in()
    with Relay(key=None) as other:
        ama.env["OPENAI_BASE_URL"] = other.base_url()
        run = ama.here("-p", "hi", "--no-stdin", "--model", MODEL)
        assert (run.stdout, other.connections) == ("ok\n", 0)


def test_a_run_on_another_provider_loads_no_login_code(siwc, ama):
    siwc.signed_in()
    python, *args = ama.argv("-p", "hi", "--no-stdin", "--model", "fake/echo")
    command = [python, "-X", "importtime", *args]
    run = subprocess.run(command, env=ama.env, cwd=ama.cwd, capture_output=True, text=True)
    modules = [line.rpartition("|")[2].strip() for line in run.stderr.splitlines()]
    assert "ama.application.call_model" in modules
    assert [m for m in modules if {"login", "oauth", "chatgpt", "jwt"} & {*m.split(".")}] == []
