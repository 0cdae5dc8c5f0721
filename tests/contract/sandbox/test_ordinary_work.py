"""What must keep working in the sandbox."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.sandbox import needs_bubblewrap

pytestmark = needs_bubblewrap

SERVE_ONCE = """python3 -uc '
import socket
server = socket.create_server(("127.0.0.1", 8000))
open("ready", "w")
server.accept()[0].sendall(b"served")'"""


async def test_a_commit_of_everything_leaves_hidden_files_out(box):
    box.make_repository()
    box.outside("git config include.path ../missing.gitconfig")
    box.put("../.config/git/ignore", "*.swp")
    for name in (".env", "a [b]/prod.env", "code.swp", "new.txt"):
        box.put(name, "text")
    await box.ok("git add -A && git commit -qm all && git switch -qc next")
    assert await box.ok("git mv code.txt 'a [b]' && git stash -q && git status --short") == (
        "[No output]"
    )
    await box.fails("git add -f .env")
    assert box.outside("git ls-tree -r --name-only HEAD").split() == ["code.txt", "new.txt"]


async def test_stashing_cloning_and_rebasing_work(box):
    box.make_repository()
    box.put("new.txt")
    await box.ok("git stash -qu && git stash pop -q && git clone -q . /tmp/copy && git gc -q")
    await box.ok("git rebase -q --force-rebase --root")
    assert box.outside("git status --short") == "?? new.txt"


async def test_a_repository_can_be_started(box):
    box.put(".env", "text")
    await box.ok("git init -q && touch a && git add -A && git commit -qm first")
    assert box.outside("git ls-files") == "a"
    await box.fails("touch .git/hooks/pre-commit")


async def test_worktrees_can_be_added_used_and_removed(box):
    box.make_repository()
    await box.ok("git worktree add -q trees/fix")
    await box.ok("git commit -q --allow-empty -m fixed", cwd="trees/fix")
    await box.ok("git worktree remove trees/fix")
    assert box.outside("git log -1 --format=%s fix") == "fixed"


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("git worktree add -q ../linked", "../linked"),
        ("mkdir part", "part"),
        ("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib", "lib"),
    ],
)
async def test_a_commit_works_where_the_git_folder_lies_outside(box, command, folder):
    box.make_repository()
    box.outside(command)
    shared_secret = box.put("prod.env", "text")
    project, box.cwd = box.cwd, (box.cwd / folder).resolve()
    box.put(".env", "text")
    await box.ok("touch made && git add -A && git commit -qm made")
    assert box.outside("git show --name-only --format=").removeprefix("part/") == "made"
    if folder != "lib":  # A submodule is a project of its own.
        await box.fails(f"cat {shared_secret}")
    await box.fails("touch $(git rev-parse --git-path hooks)/pre-commit")
    await box.fails("git config user.name x")
    await box.fails(f"touch {project}/code.txt")


async def test_a_later_command_reaches_a_server_that_is_still_running(box):
    server = asyncio.create_task(box.ok(SERVE_ONCE))
    fetch = "until [ -e ready ]; do sleep 0.01; done; cat < /dev/tcp/127.0.0.1/8000"
    assert await box.ok(fetch, timeoutMs=20_000) == "served"
    await server


async def test_a_command_that_ends_leaves_another_one_confined(box):
    waiting = "touch ready; until [ -e go ]; do sleep 0.01; done; mkdir -p .ama && touch .ama/x"
    first = asyncio.create_task(box.fails(waiting, timeoutMs=20_000))
    await box.ok("until [ -e ready ]; do sleep 0.01; done", timeoutMs=20_000)
    box.put("go")
    assert "Read-only" in await first


async def test_process_pools_and_terminals_work(box):
    box.put(
        "pool.py",
        "import multiprocessing, os\n"
        "if __name__ == '__main__':\n"
        "    os.openpty()\n"
        "    with multiprocessing.get_context('forkserver').Pool(1) as pool:\n"
        "        print(pool.map(abs, [-1]))\n",
    )
    assert await box.ok("python3 pool.py") == "[1]"


async def test_package_caches_are_writable_and_last(box):
    caches = "$PIP_CACHE_DIR $UV_CACHE_DIR $npm_config_cache $GOCACHE"
    await box.ok(f"mkdir -p {caches}")
    assert await box.ok(f"ls -d {caches} | wc -l") == "4"


async def test_npm_installs_a_local_package(box):
    if not shutil.which("npm", path=box.environ["PATH"]):
        pytest.skip("needs npm")
    box.put("lib/package.json", '{"name": "lib", "version": "1.0.0"}')
    box.put("package.json", "{}")
    await box.ok("npm install --offline --install-links ./lib")
    assert (box.cwd / "node_modules/lib/package.json").is_file()


async def test_long_output_can_be_read_by_the_next_command(box):
    saved = (await box.run("seq 100000")).details["fullOutputPath"]
    assert await box.ok(f"head -1 {saved}") == "1"


async def test_a_working_folder_in_tmp_works(box):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        box.cwd = Path(folder, "project")
        box.put(".env", "text")
        await box.ok("touch made /tmp/made")
        await box.fails(f"cat .env || mv {folder} /tmp/moved")
        assert sorted(os.listdir(box.cwd)) == [".env", "made"]


async def test_pruning_spares_a_worktree_in_the_real_tmp(box):
    box.make_repository()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        box.outside(f"git worktree add -q {folder}/fix")
        assert await box.ok("git worktree prune -v") == "[No output]"
        assert box.outside(f"git -C {folder}/fix branch --show-current") == "fix"


async def test_a_timeout_lets_the_command_clean_up(box):
    await box.ok("true")
    await box.fails("trap 'touch cleaned' TERM; sleep 60 & wait", timeoutMs=1500)
    assert (box.cwd / "cleaned").exists()


async def test_children_are_reported_only_if_there_were_some(box):
    assert {await box.ok("echo done") for _ in range(10)} == {"done"}
    assert await box.ok("sleep 60 & echo done") == await box.ok(
        "sleep 60 & echo done", outsideSandbox=True
    )


async def test_an_ordinary_failure_is_not_blamed_on_the_sandbox(box):
    assert await box.fails("echo wrong; exit 3") == "wrong\n[Exit code 3]"


async def test_closing_leaves_nothing_behind(box, monkeypatch):
    temp = box.root / "temp"
    temp.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    await box.ok("touch /tmp/made")
    assert os.listdir(temp)
    await box.close()
    assert os.listdir(temp) == os.listdir(box.cwd) == []


@pytest.mark.parametrize("place", ["/tmp", "/dev/shm", "/run/lock"])
async def test_a_commit_from_a_subfolder_of_a_replaced_folder_deletes_nothing(box, place):
    if not os.access(place, os.W_OK):
        pytest.skip(f"needs {place}")
    with tempfile.TemporaryDirectory(dir=place) as folder:
        box.cwd = Path(folder)
        box.make_repository()
        box.cwd = box.put("part/made").parent
        await box.ok("git add -A && git commit -qm made")
        assert box.outside("git show --name-only --format=") == "part/made"
        await box.fails("touch ../code.txt")
