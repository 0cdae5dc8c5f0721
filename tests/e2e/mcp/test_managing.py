"""`ama mcp`, and servers over HTTP."""

import json
import stat
import sys

import pytest

from ama import Client
from tests.support.mcp_http import serve_mcp
from tests.support.mcp_runs import call, results_of
from tests.support.mcp_server import config, configure
from tests.support.ports import free_port
from tests.support.relay import Call, Reply


@pytest.fixture
def server():
    with serve_mcp() as running:
        yield running


def states(ama):
    return {each["name"]: each for each in json.loads(ama.here("mcp", "list", "--json").stdout)}


def test_servers_are_added_listed_and_removed_without_disturbing_the_file(ama):
    path = ama.config_dir / "mcp.json"
    ama.here("mcp", "add", "t", "-e", "A=b=c", "--", config()["command"], *config()["args"])
    assert json.loads(path.read_text()) == {"mcpServers": {"t": config(env={"A": "b=c"})}}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_text("// Mine\n" + path.read_text())
    before = path.read_text()

    ama.here("mcp", "add", "down", f"http://127.0.0.1:{free_port()}/mcp?key=hidden")
    shown = ama.here("mcp", "list").stdout
    assert "ready, tools: 11" in shown
    assert "/mcp failed" in shown
    assert "hidden" not in shown
    assert "already has" in ama.here("mcp", "add", "t", "other").stderr
    ama.here("mcp", "remove", "down")
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["add", "a/b", "x"], "without slashes"),
        (["add", "a", "ftp://x"], "http(s) URL"),
        (["add", "a", "x", "-e", "A"], "NAME=VALUE"),
        (["add", "a", "x", "-H", "A: b"], "Use --env"),
        (["remove", "a"], "has no server 'a'"),
        (["login", "a"], "no MCP server 'a'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(ama, arguments, advice):
    done = ama.here("mcp", *arguments)
    assert done.returncode
    assert advice in done.stderr
    assert not (ama.config_dir / "mcp.json").exists()


def test_a_broken_entry_is_reported_and_the_rest_load(ama):
    old = {"type": "sse", "url": "http://127.0.0.1/sse"}
    configure(ama, good=config(), off=config(disabled=True), typo={"comand": "x"}, old=old)
    warned = ama.here("mcp", "list").stderr
    assert "write 'command'" in warned
    assert "old SSE transport" in warned
    assert list(states(ama)) == ["good"]


@pytest.mark.parametrize(
    ("content", "loaded"),
    [
        ({}, []),
        ({"inputs": [], "servers": {"t": config(type="stdio")}}, ["t"]),
        ({"mcpServers": {"t": config(type="local", timeout=60, env=None, url="")}}, ["t"]),
        ({"mcpServers": {"t": config(enabled=False)}}, []),
    ],
)
def test_a_file_that_another_program_saved_is_read_and_added_to(ama, content, loaded):
    ama.config_dir.mkdir()
    (ama.config_dir / "mcp.json").write_text(json.dumps(content))
    ama.here("mcp", "add", "new", "no-such-program")
    listed = ama.here("mcp", "list", "--json")
    assert [each["name"] for each in json.loads(listed.stdout)] == ["new", *loaded]
    assert listed.stderr == ""


def test_a_login_is_stored_beside_the_keys_renewed_masked_and_removed(ama, relay, server):
    browser = ama.home / "browser"
    program = "import sys, urllib.request as r; r.urlopen(sys.argv[1])"
    browser.write_text(f"#!{sys.executable} -S\n{program}")
    browser.chmod(0o700)
    ama.env["BROWSER"] = str(browser)
    auth, keys = ama.config_dir / "auth.json", {"openai": {"apiKey": "sk-0123456789abc"}}
    auth.write_text(json.dumps({"version": 1, "providers": keys}))
    server.token = "not issued yet"
    configure(ama, t={"url": server.url})
    assert "Run `ama mcp login t`" in results_of(ama, relay, call("t/pid"))[0].text

    assert ama.here("mcp", "login", "t").stdout == "Signed in to t.\n"
    server.token = "expired"
    (result,) = results_of(ama, relay, call("t/echo", text="hi"))
    assert (result.text, server.issued) == ("hi", 2)
    (ama.cwd / "copy").write_text(server.token)
    assert "[ama:secret]" in results_of(ama, relay, Call("read", {"path": "copy"}))[0].text
    assert "refresh-me-2" in auth.read_text()
    assert stat.S_IMODE(auth.stat().st_mode) == 0o600

    ama.here("mcp", "remove", "t")
    assert json.loads(auth.read_text()) == {"version": 1, "providers": keys, "mcp": {}}


def test_a_header_is_sent_and_a_refused_one_is_explained(ama, server):
    server.token = ama.env["TOKEN"] = "a-token-of-my-own"
    headers = {"good": "Bearer ${TOKEN}", "bad": "Bearer wrong"}
    configure(
        ama, **{n: {"url": server.url, "headers": {"Authorization": h}} for n, h in headers.items()}
    )
    found = states(ama)
    assert found["good"]["status"] == "ready"
    assert "HTTP status 401" in found["bad"]["lastError"]


def test_a_refused_call_names_its_status(ama, relay, server):
    server.call_status = 429
    configure(ama, t={"url": server.url})
    assert "HTTP status 429" in results_of(ama, relay, call("t/pid"))[0].text


@pytest.mark.parametrize("sends_events", [False, True])
def test_half_an_emoji_does_not_cost_the_result(ama, relay, server, sends_events):
    text = {"type": "text", "text": "\ud83d 😀 \ude00\ude00 \\ud83d \\\ud83d😀"}
    ama.env["ANSWERS"] = json.dumps({"tools/call": {"result": {"content": [text]}}})
    server.sends_events = sends_events
    configure(ama, t={"url": server.url})
    result = results_of(ama, relay, call("t/pid"))[0].text
    assert result == "\ufffd 😀 \ufffd\ufffd \\ud83d \\\ufffd😀"


def test_an_endless_reply_is_cut_off(ama, server):
    server.floods = True
    configure(ama, t={"url": server.url})
    assert "over 32 MB" in states(ama)["t"]["lastError"]


def test_a_server_that_falls_silent_does_not_hold_ama(ama, server):
    server.is_silent = True
    configure(ama, t={"url": server.url, "timeoutMs": 100})
    assert "did not answer" in states(ama)["t"]["lastError"]


async def test_a_session_that_the_server_forgot_is_opened_again(ama, relay, server):
    options = {"mcp_servers": {"t": {"url": server.url}}, "permission_mode": "full-auto"}
    async with Client(cwd=ama.cwd, env=ama.env) as client, client.session(**options) as session:
        for server.session in ("first", "second"):
            relay.script(Reply(calls=[call("t/echo", text=server.session)]), Reply("Done."))
            await session.prompt("go")
    assert [each.text for each in relay.requests[-1].tool_results] == ["first", "second"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["https://a.example/mcp", "-H", "Authorization: Bearer VALUE"],
        ["https://a.example/mcp?v=1&api_key=VALUE"],
        ["https://me:VALUE@a.example/mcp"],
        ["serve", "-e", "GITHUB_TOKEN=VALUE"],
        ["serve", "-e", "DATABASE=postgres://me:VALUE@db/app"],
        ["--", "serve", "--api-key", "VALUE"],
        ["--", "serve", "--token=VALUE"],
        ["--", "serve", "--header", "X-Api-Key: VALUE"],
    ],
    ids=" ".join,
)
def test_the_shared_file_takes_a_secret_only_as_a_variable(ama, arguments):
    def add(value, *flags):
        filled = (each.replace("VALUE", value) for each in arguments)
        return ama.here("mcp", "add", *flags, "a", *filled)

    for literal in ("abcdef", "${MINE:-abcdef}"):
        refused = add(literal, "--project")
        assert (refused.returncode, "leave out --project" in refused.stderr) == (2, True)
        assert "abcdef" not in refused.stderr
    assert not (ama.cwd / ".mcp.json").exists()
    assert add("${MINE}", "--project").returncode == add("abcdef").returncode == 0


def test_the_shared_file_takes_values_that_are_no_secrets(ama):
    target = ("serve", "--no-token", "--port", "80", "http://vault-token:8200/")
    added = ama.here("mcp", "add", "--project", "a", "-e", "MAX_TOKENS=9", "--", *target)
    assert added.returncode == 0
