"""The `auto` mode through the real command, on real bubblewrap."""

import json
import subprocess

import pytest

from tests.support.command import Ama
from tests.support.relay import Call, Relay, Reply
from tests.support.sandbox import GIT_IDENTITY, needs_bubblewrap, scratch_folder


@pytest.fixture
def ama():
    with scratch_folder() as root:
        ama = Ama(root)
        ama.env |= GIT_IDENTITY
        yield ama


@pytest.fixture
def relay(ama):
    with Relay(models=["model"]) as relay:
        row = {"baseUrl": f"{relay.url}/v1", "apiKey": relay.key, "models": [{"id": "model"}]}
        ama.configure(providers={"relay": row}, defaultModel="relay/model")
        yield relay


def bash(command, **more):
    return Call("bash", {"command": command, **more})


def run(ama, relay, *calls, mode="auto", flags=()):
    """The causes of the denials, which in `-p` stand for questions, and the whole run."""
    relay.script(*(Reply(calls=[call]) for call in calls))
    flags = ("--permission-mode", mode, "--output-format", "json", *flags)
    done = ama.here("-p", "--no-stdin", *flags, "work")
    return [
        each["verdict"]["cause"] for each in json.loads(done.stdout).get("deniedTools", [])
    ], done


def git(ama, command):
    return subprocess.check_output(command, shell=True, cwd=ama.cwd, env=ama.env, text=True)


@needs_bubblewrap
def test_edits_and_confined_commands_run_unasked(ama, relay):
    write = Call("write", {"path": "a.txt", "content": "text"})
    denied, _ = run(ama, relay, write, bash("cp a.txt b.txt; cp a.txt ~"))
    assert denied == []
    assert (ama.cwd / "b.txt").exists()
    assert not (ama.home / "a.txt").exists()
    assert "outsideSandbox: true" in json.dumps(relay.requests[-1].body)


@needs_bubblewrap
def test_a_fix_a_test_a_server_and_a_commit_ask_nothing(ama, relay):
    (ama.cwd / "cart.py").write_text("def total(a, b):\n    return a - b\n")
    (ama.cwd / "test_cart.py").write_text("import cart\nassert cart.total(1, 2) == 3\n")
    git(ama, "git init -q && git add -A && git commit -qm first")
    (ama.cwd / ".env").write_text("private")
    fetch = "import urllib.request as r; r.urlretrieve('http://127.0.0.1:8000/cart.py', 'served')"
    denied, done = run(
        ama,
        relay,
        Call("read", {"path": "cart.py"}),
        Call("edit", {"path": "cart.py", "edits": [{"oldText": "a - b", "newText": "a + b"}]}),
        bash("python3 -B test_cart.py && touch passed"),
        bash("python3 -u -m http.server -b 127.0.0.1 8000", background=True, until="Serving"),
        bash(f'python3 -c "{fetch}"'),
        bash("git add -A && git commit -qm fix"),
    )
    assert (denied, done.returncode) == ([], 0)
    assert git(ama, "git show --name-only --format=").split() == ["cart.py", "passed", "served"]
    assert "a + b" in git(ama, "git show HEAD:served")
    assert git(ama, "git status --short") == "?? .env\n"
    assert not (ama.cwd / ".ama").exists()


@needs_bubblewrap
def test_what_needs_a_person_still_does(ama, relay):
    git(ama, "git init -q && git config core.hooksPath githooks")
    denied, _ = run(
        ama,
        relay,
        bash("touch made", outsideSandbox=True),
        bash("touch made; git reset --hard"),
        bash("mkdir made"),
        *(
            Call("write", {"path": path, "content": "text"})
            for path in (".mcp.json", "lib/AGENTS.md", "githooks/pre-commit", ".ama/hooks.json")
        ),
        flags=("--allow", "bash", "--allow", "write", "--deny", "bash(mkdir *)"),
    )
    assert denied == [
        *("outside_sandbox", "uncommitted_work", "deny_rule"),
        *["protected_file"] * 3,
        "own_folder",
    ]
    assert [path.name for path in ama.cwd.iterdir()] == [".git"]


@needs_bubblewrap
def test_a_sub_task_is_confined_too(ama, relay):
    task = Call("task", {"description": "touch", "prompt": "Touch."})
    assert run(ama, relay, task, bash("touch made ~/made"))[0] == []
    assert (ama.cwd / "made").exists()
    assert not (ama.home / "made").exists()


@pytest.mark.parametrize(
    ("lack", "advice"),
    [("bwrap", "Install the package bubblewrap"), ("folder", "project's folder")],
)
def test_without_a_sandbox_auto_says_why_and_acts_as_auto_edit(ama, relay, lack, advice):
    if lack == "bwrap":
        ama.env["PATH"] = str(ama.home)
    else:
        ama.cwd = ama.home
    write = Call("write", {"path": "a.txt", "content": "text"})
    denied, done = run(ama, relay, write, bash(": > made"))
    assert denied == ["executes"]
    assert (ama.cwd / "a.txt").exists()
    assert not (ama.cwd / "made").exists()
    assert "acts as auto-edit" in done.stderr
    assert advice in done.stderr
    assert advice in sandbox_finding(ama)["message"]


def sandbox_finding(ama):
    findings = json.loads(ama.here("doctor", "--json").stdout)["findings"]
    return next(each for each in findings if each["topic"] == "Sandbox")


@needs_bubblewrap
def test_doctor_says_that_the_sandbox_holds(ama, relay):
    assert sandbox_finding(ama)["level"] == "ok"


@needs_bubblewrap
def test_the_mode_changes_neither_the_tools_nor_the_instructions(ama, relay):
    for mode in ("default", "auto"):
        run(ama, relay, mode=mode)
    first, second = (request.body for request in relay.requests)
    # The mode is told after these, in a note beside the prompt.
    assert json.dumps([first["tools"], first["messages"][:-1]]) == json.dumps(
        [second["tools"], second["messages"][:-1]]
    )
    assert first["messages"][0]["role"] == "system"


def test_a_relative_writable_folder_is_refused(ama):
    ama.configure(sandbox={"writable": ["build"]})
    done = ama.here("-p", "--no-stdin", "work")
    assert done.returncode == 3
    assert "should start with / or ~/" in done.stderr
