"""Commands that only look, judged against real files and real repositories."""

import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ama.application.session.resources import Resources
from ama.application.tools.permissions import Permissions
from ama.domain.conversation.messages import ToolCall, text_of
from ama.domain.resources.hooks import HookAnswer
from tests.support.bench import Bench

SECRET = "TOKEN=hunter2"


class NoGrants:
    def rules(self, cwd):
        return ()


def git(bench, *arguments):
    environ = {"HOME": str(bench.home), "PATH": shutil.which("git").rpartition("/")[0]}
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.test")
    return subprocess.check_output(
        ["git", *identity, *arguments], cwd=bench.cwd, env=environ, text=True
    ).strip()


def commit(bench, **files):
    for name, content in files.items():
        bench.put(name, content)
    git(bench, "add", "-A")
    git(bench, "commit", "-qm", "Change")


def repository(root):
    """Its first commit holds a .env, and its second does not touch that."""
    bench = Bench(root)
    git(bench, "init", "-q", "-b", "main")
    commit(bench, **{".env": f"{SECRET}\n", "prod.env": f"{SECRET}\n", "src/a.py": "one\n"})
    commit(bench, **{"src/a.py": "two\n", "notes.md": "TOKEN\n"})
    bench.put("src/a.py", "three\n")
    bench.put("../outside/b.txt", SECRET)
    return bench


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    bench = repository(tmp_path_factory.mktemp("looking"))
    (bench.cwd / "link.txt").symlink_to(".env")
    (bench.cwd / "away").symlink_to("../outside")
    (bench.cwd / "src/link.py").symlink_to("../.env")
    bench.put("odd/-f")
    git(bench, "tag", "blob", "HEAD:.env")
    git(bench, "tag", "-am", "First", "first", "HEAD~")
    return bench


@pytest.fixture
def bench(tmp_path):
    return repository(tmp_path)


async def verdict(bench, command, hook=None, cwd=".", **policy):
    hooks = SimpleNamespace(resources=Resources(None, lambda: False))
    rules = replace(bench.policy, **policy)
    permissions = Permissions(rules, NoGrants(), "", None, None, hooks, None)
    planned = bench.plan("bash", command=command, cwd=cwd)
    return await permissions.decide(ToolCall("id", "bash", {}), planned, hook or HookAnswer(), None)


@pytest.mark.parametrize(
    "command",
    [
        "ls",
        "ls -la src 2>/dev/null; pwd && echo ---",
        "cat src/a.py *.md | head -n 5",
        "cd src && sed -n '1,20p' a.py 2>&1 | tail -3",
        'grep -rn "TOKEN\\|three$" src',
        "grep -r TOKEN . --include=*.md",
        "grep -vn .env notes.md",
        "find . -name '*.py' -not -path './.git/*' | sort | wc -l",
        "git status --short && git branch -a",
        "git --no-pager log --oneline --graph --all -5",
        "git log --stat",
        "git log -p -1",
        "git log -p -- src",
        "git diff",
        "git diff HEAD~1..HEAD",
        "git show",
        "git show --stat HEAD~1",
        "git show HEAD~1:src/a.py",
    ],
)
async def test_looking_asks_nothing_and_prints_no_secret(shared, command):
    assert (await verdict(shared, command)).decision == "allow"
    result = await shared.call("bash", command=command)
    assert not result.is_error
    assert SECRET not in text_of(result.content)


@pytest.mark.parametrize(
    "command",
    [
        *("cat .env", "cat '.e'nv", "cat *.env", "cat .e*", "cat .en?", "cat {.env,notes.md}"),
        *("cat link.txt", "cat src/*.py", "cat away/b.txt", "cat away/../outside/b.txt"),
        *("cat ../outside/b.txt", "cat ~/outside/b.txt", "cat $HOME/outside/b.txt"),
        *('cat "$HOME"/outside/b.txt', "cat < .env", "cat $(ls *.env)", "cd away && cat b.txt"),
        *("ls; cd away; cat b.txt", "grep -r TOKEN", "grep -R TOKEN src", "grep -e TOKEN .env"),
        *("grep TOKEN . -r", "grep -r TOKEN . --include='[.]env'", "grep -d recurse TOKEN ."),
        *("sed -n '1r .env' notes.md", "ls *.env | xargs cat", "sort .env"),
        *("git log -p", "git log -U1 HEAD~", "git log -p --graph", "git show HEAD~"),
        *("git show HEAD:.env", "git show :.env", "git show blob", "git show --stat blob"),
        *("git show first", "git log -p -- '*.env'", "cd src && git log -p", "git log -L1,1:.env"),
        *("git diff ../outside src", "git diff --no-index .env notes.md"),
        "git diff HEAD:.env HEAD:notes.md",
    ],
)
async def test_what_would_print_a_secret_asks(shared, command):
    assert SECRET in await shared.text("bash", command=command)
    assert (await verdict(shared, command)).decision == "ask"


@pytest.mark.parametrize(
    "command",
    [
        *("ls > a", "ls >/dev/null2", "ls 1>a", "ls & touch a", "ls\ntouch a", "ls `touch a`"),
        *("sed -i 1p notes.md", "sed -n '1w a' notes.md", "sed -n 1p -i notes.md", "sort -o a"),
        *("find . -name a -delete", "find . -exec touch a +", "find -L .", "find . -fprint a"),
        *("rg --pre touch a src", "rg TOKEN", "tail -f notes.md", "cd odd && tail *", "ls .."),
        *("./ls", "PATH=. ls", "git branch new", "git branch -D main", "git diff --output=a"),
        *("git -c core.fsmonitor=a status", "git log --format=%G?", "git log '--format=%GS'"),
        *("git status -v", "git diff --ext-diff", "git commit -m a", "'git status'"),
    ],
)
async def test_what_could_write_or_run_asks(shared, command):
    assert (await verdict(shared, command)).decision == "ask"


@pytest.mark.parametrize(
    ("mode", "decisions"),
    [
        ("default", ["allow", "ask"]),
        ("auto-edit", ["allow", "ask"]),
        ("plan", ["allow", "deny"]),
        ("allowlist", ["deny", "deny"]),
    ],
)
async def test_each_mode_treats_looking_as_it_says(shared, mode, decisions):
    commands = ("git log", "cat .env")
    assert [(await verdict(shared, c, mode=mode)).decision for c in commands] == decisions


@pytest.mark.parametrize("mode", ["default", "plan"])
async def test_rules_and_hooks_still_apply(shared, mode):
    async def decision(command, **given):
        return (await verdict(shared, command, mode=mode, **given)).decision

    assert await decision("git log", deny=("bash(git *)",)) == "deny"
    assert await decision("grep -r a src", deny=("read(a.py)",)) != "allow"
    assert await decision("git diff", deny=("read(src/**)",)) != "allow"
    assert await decision("ls", hook=HookAnswer(decision="ask")) == "ask"
    assert await decision("cat b.txt", cwd="away") != "allow"
    assert await decision("cat .env", allow=("read(.env)",)) == "allow"


@pytest.mark.parametrize(
    "given", [{"mode": "auto"}, {"mode": "full-auto"}, {"mode": "default", "allow": ("bash",)}]
)
async def test_a_denied_file_is_not_printed_where_commands_run_unasked(shared, given):
    async def cause(command):
        return (await verdict(shared, command, deny=("read(src/**)",), **given)).cause

    for command in ("grep -rn three . | head", "sed -n 1p src/a.py", "git diff", "git log -p"):
        assert await cause(command) == "prints_denied", command
    for command in ("grep -r TOKEN . --exclude-dir=src", "git diff --stat", "make"):
        assert await cause(command) == "allowed", command


async def test_the_question_names_the_file_in_the_way(shared):
    found = await verdict(shared, "git log -p")
    assert (found.cause, found.subject) == ("prints_guarded", ".env")


async def test_a_secret_is_not_printed_by_its_hash_or_after_a_rename(bench):
    blob = git(bench, "rev-parse", "HEAD:.env")
    git(bench, "mv", ".env", "settings.txt")
    commit(bench)
    for command in (f"git show {blob}", f"git diff {blob} {blob}", "git show", "git log -p -1"):
        assert (await verdict(bench, command)).decision == "ask", command


async def test_a_link_does_not_stand_in_for_the_committed_file(bench):
    for name in (".env", "prod.env"):
        (bench.cwd / name).unlink()
        (bench.cwd / name).symlink_to("notes.md")
    assert SECRET in await bench.text("bash", command="git diff")
    assert (await verdict(bench, "git diff")).subject == ".env"


@pytest.mark.parametrize(
    ("key", "command"),
    [
        ("core.fsmonitor", "git status"),
        ("core.fsmonitor", "git ls-files -m"),
        ("diff.external", "git diff"),
        ("diff.own.textconv", "git log -p -1"),
        ("filter.own.clean", "git diff"),
    ],
)
@pytest.mark.parametrize("is_included", [False, True])
async def test_a_repositorys_settings_run_nothing_unasked(bench, key, command, is_included):
    bench.put(".gitattributes", "*.py diff=own filter=own\n")
    ran = bench.home / "ran"
    if is_included:
        git(bench, "config", "include.path", "../more")
    git(bench, "config", "-f", "more" if is_included else ".git/config", key, f"touch {ran}; :")
    assert (await verdict(bench, command)).cause == "git_setup"
    assert not ran.exists()
    await bench.call("bash", command=command)
    assert ran.exists()


async def test_a_hook_that_status_would_run_asks(bench):
    git(bench, "config", "core.hooksPath", "hooks")
    bench.put("hooks/pre-commit", "#!/bin/sh\n").chmod(0o755)
    assert (await verdict(bench, "git status")).decision == "allow"
    bench.put("hooks/post-index-change", "#!/bin/sh\n").chmod(0o755)
    assert (await verdict(bench, "cd src && git status")).cause == "git_setup"


async def test_a_submodule_or_a_bare_repository_in_the_tree_asks(bench):
    git(bench, "clone", "-q", "--bare", ".", "bare")
    assert (await verdict(bench, "cd bare && git log -p")).decision == "ask"
    git(bench, "clone", "-q", ".", "inner")
    git(bench, "update-index", "--add", "inner")
    assert (await verdict(bench, "git status")).subject == "inner/.git"


async def test_the_projects_own_program_is_not_taken_for_the_systems(tmp_path):
    bench = Bench(tmp_path, path="bin:/usr/bin:/bin")
    assert (await verdict(bench, "ls")).decision == "allow"
    bench.put("bin/ls", "#!/bin/sh\n").chmod(0o755)
    assert (await verdict(bench, "ls")).decision == "ask"


@pytest.mark.skipif(not shutil.which("rg"), reason="needs ripgrep")
async def test_rg_asks_only_about_files_that_it_would_open(tmp_path):
    bench = Bench(tmp_path, path=shutil.which("rg").rpartition("/")[0] + ":/usr/bin:/bin")
    for name, text in {".env": SECRET, "prod.env": SECRET, ".ignore": "prod.env"}.items():
        bench.put(name, text)
    bench.put("a.py", "TOKEN")
    for command in ("rg TOKEN .", "rg -t py TOKEN .", "rg -g '*.none' TOKEN .", "rg --files"):
        assert (await verdict(bench, command)).decision == "allow", command
        assert SECRET not in text_of((await bench.call("bash", command=command)).content)
    for command in ("rg -g '*.env' TOKEN .", "rg -g '*' TOKEN .", "rg TOKEN prod.env"):
        assert SECRET in await bench.text("bash", command=command)
        assert (await verdict(bench, command)).decision == "ask", command
    assert (await verdict(bench, "rg --files ..")).decision == "ask"
