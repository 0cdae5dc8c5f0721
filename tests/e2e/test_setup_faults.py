"""Slips in a set-up, and files at the stated limits, through the real command."""

import json
import sys

import pytest

from tests.support.relay import Relay

CAPS = (
    "import resource\n"
    "resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))\n"
    "resource.setrlimit(resource.RLIMIT_CPU, (20, 20))\n"
    "from ama.main import main\n"
    "main()"
)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (lambda: " " * 9_000_000, "limit of 8 MB"),
        (lambda: '{"ui":' + "[" * 1_000_000, "limit of 200 levels"),
        (lambda: json.dumps({"skills": {"dirs": [1] * 2_500_000}}), "skills.dirs[0] should be"),
    ],
    ids=["size", "nesting", "faults"],
)
def test_a_config_at_the_limits_is_refused_in_bounded_memory(ama, content, complaint):
    ama.configure()
    (ama.config_dir / "config.json").write_text(content())
    ama.argv = lambda *args: [sys.executable, "-c", CAPS, *args]
    done = ama("-p", "hi", "--model", "fake/echo")
    assert (done.returncode, complaint in done.stderr) == (3, True)


def test_doctor_finds_a_bad_permission_rule(ama):
    ama.configure(defaultModel="fake/echo", permission={"deny": ["read", "bash("]})
    done = ama("doctor")
    assert (done.returncode, "permission.deny[1] is not a permission" in done.stdout) == (1, True)


MISSPELT_GUARD = {"hooks": {"PreToolUse": [{"matcher": "wrte", "hooks": [{"command": "true"}]}]}}


def doctor_faults(ama, *flags):
    done = ama.here("doctor", "--json", *flags)
    findings = json.loads(done.stdout)["findings"]
    return done.returncode, [f for f in findings if f["level"] != "ok" and f["topic"] != "Sandbox"]


@pytest.mark.parametrize(
    ("name", "content", "level", "complaint"),
    [
        ("permissions.json", "{", "error", "permissions.json"),
        ("permissions.json", '{"projects": {"CWD": ["bash("]}}', "error", "bash("),
        ("trust.json", "{", "error", "trust.json"),
        ("hooks.json", "{", "error", "hooks.json"),
        ("hooks.json", json.dumps(MISSPELT_GUARD), "error", "'wrte' names no tool"),
        ("mcp.json", "{", "warning", "mcp.json"),
        ("mcp.json", '{"mcpServers": {"a": {}}}', "warning", "`command` or a `url`"),
        ("keybindings.json", "{", "warning", "keybindings.json"),
        ("keybindings.json", '{"app.exti": "f2"}', "warning", "no action 'app.exti'"),
    ],
)
def test_doctor_judges_a_broken_file_as_a_run_does(ama, name, content, level, complaint):
    ama.configure(defaultModel="fake/echo")
    if name == "trust.json":  # It is read only where there is something to trust.
        (ama.cwd / ".mcp.json").write_text("{}")
    (ama.config_dir / name).write_text(content.replace("CWD", str(ama.cwd)))
    code, faults = doctor_faults(ama)
    assert [f["level"] for f in faults if complaint in f["message"]] == [level]
    assert (code, ama.here("-p", "hi").returncode) == ((1, 3) if level == "error" else (0, 0))


def test_each_command_that_advises_trust_takes_it(ama):
    ama.configure(defaultModel="fake/echo")
    (ama.cwd / ".ama").mkdir()
    (ama.cwd / ".ama/hooks.json").write_text(json.dumps(MISSPELT_GUARD))
    ama.here("mcp", "add", "--project", "a", "serve")
    code, faults = doctor_faults(ama)
    assert (code, ["--trust" in f["message"] for f in faults]) == (0, [True, True])
    code, faults = doctor_faults(ama, "--trust")
    assert (code, [f["topic"] for f in faults]) == (1, ["Hooks"])
    removed = ama.here("mcp", "remove", "--project", "--trust", "a")
    assert (removed.returncode, removed.stderr) == (0, "")


def test_doctor_starts_no_mcp_server(ama):
    ama.configure(defaultModel="fake/echo")
    ama.here("mcp", "add", "--direct", "a", "touch", ama.cwd / "started")
    assert doctor_faults(ama)[0] == 0
    assert not (ama.cwd / "started").exists()


def test_doctor_gives_a_program_each_finding_as_a_code(ama):
    hub = {"models": [{"id": "m", "modelsDev": "no/such"}], "modelOverrides": [{"id": "other"}]}
    with Relay() as relay:
        ama.configure(
            defaultModel="hub/m",
            providers={"hub": {**hub, "baseUrl": relay.base_url("openai-completions")}},
        )
        findings = json.loads(ama.here("doctor", "--json").stdout)["findings"]
    assert [(f["topic"], f["code"]) for f in findings if f["topic"] in ("hub", "Model")] == [
        ("hub", "provider_keyless"),
        ("hub", "override_unused"),
        ("hub", "models_dev_unknown"),
        ("Model", "default_model"),
        ("Model", "key_missing"),
        ("Model", "window_unknown"),
        ("Model", "price_unknown"),
    ]


def test_doctor_finds_the_misspelt_tools_that_a_run_would_refuse(ama):
    ama.configure(
        defaultModel="fake/echo",
        tools={"disabled": ["task", "Bash"]},
        permission={"deny": ["wrte", "deploy"]},
    )
    findings = json.loads(ama.here("doctor", "--json").stdout)["findings"]
    assert [(f["level"], f["message"]) for f in findings if f["topic"] == "Config"][1:] == [
        ("error", "config_invalid: 'wrte' names no tool. Write 'write'."),
        ("warning", "config_invalid: tools.disabled: There is no tool 'Bash'. Use bash."),
    ]


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "SSL_CERT_FILE"])
def test_doctor_finds_a_network_setting_that_would_stop_every_request(ama, variable):
    done = ama("doctor", env={"DEEPSEEK_API_KEY": "key", variable: "no such thing"})
    assert (done.returncode, variable in done.stdout) == (1, True)


def test_a_mistyped_auth_file_is_not_passed_over_in_silence(ama):
    done = ama("-p", "hi", "--model", "fake/echo", "--auth-file", "wrok.json")
    assert "wrok.json does not exist" in done.stderr


def test_doctor_finds_a_hooks_file_that_would_stop_every_run(ama):
    ama.configure(defaultModel="fake/echo")
    (ama.config_dir / "hooks.json").write_text('{"hooks": ')
    done = ama("doctor")
    assert (done.returncode, "hooks.json, line 1" in done.stdout) == (1, True)
