"""A commit never records a change that only the sandbox's protection made."""

import pytest

from tests.support.sandbox import needs_bubblewrap

pytestmark = needs_bubblewrap

REFUSED = "Not committed: the sandbox kept git from updating"
COMMIT_ALL = "echo work > work.txt; git add -A && git commit -q --no-verify -m work"


def branch_with(box, change):
    box.put("AGENTS.md", "main")
    box.put(".vscode/it's 我的.json")
    box.put("part/file")
    box.make_repository()
    box.outside("git add -A; git commit -qm all; git switch -qc other")
    box.outside(f"{change}; git add -A; git commit -qm other; git switch -q main")


@pytest.mark.parametrize(
    ("change", "folder"),
    [
        ("echo other > AGENTS.md", "."),
        ("rm .vscode/it*; touch .vscode/new.json", "."),
        ("echo other > code.txt", "part"),
    ],
)
async def test_what_a_checkout_left_behind_is_not_committed(box, change, folder):
    branch_with(box, change)
    box.cwd /= folder
    assert REFUSED in await box.fails(f"git checkout -q other 2>/dev/null; {COMMIT_ALL}")
    await box.close()
    assert REFUSED in await box.fails("git commit -q --amend -am amended")
    await box.ok("git reset -q; git add work.txt; git commit -qm work")
    assert box.outside("git log --format=%s -2") == "work\nother"
    assert box.outside("git show --name-only --format=").endswith("work.txt")


async def test_the_loss_of_a_file_that_was_set_aside_is_not_committed(box):
    branch_with(box, "echo other > CLAUDE.md")
    await box.ok("git checkout -q other")
    assert f"{REFUSED} CLAUDE.md" in await box.fails(COMMIT_ALL)


@pytest.mark.parametrize("how", ["--no-ff --no-commit", "--squash"])
async def test_a_merge_does_not_bring_back_a_file_that_the_other_side_removed(box, how):
    branch_with(box, "rm AGENTS.md")
    assert REFUSED in await box.fails(f"git merge {how} other; {COMMIT_ALL}")


@pytest.mark.parametrize("verb", ["rebase", "merge --no-edit", "cherry-pick"])
async def test_a_file_that_was_once_set_aside_can_come_in_later(box, verb):
    branch_with(box, "echo other > CLAUDE.md")
    await box.ok(f"{COMMIT_ALL}; git checkout -q other")
    box.outside("mv CLAUDE.md.proposed CLAUDE.md; git checkout -q main")
    await box.ok(f"git {verb} other")
    assert box.outside("git show main:CLAUDE.md main:work.txt") == "other\nwork"


async def test_a_branch_with_an_older_version_of_a_file_left_behind_is_merged(box):
    branch_with(box, "echo other > code.txt")
    box.outside("echo newer > AGENTS.md; git commit -qam newer")
    await box.ok("git checkout -q other; git checkout -qf main; git merge --no-edit other")
    assert box.outside("git show main:AGENTS.md main:code.txt") == "newer\nother"


async def test_the_users_own_change_is_committed(box):
    branch_with(box, "echo other > AGENTS.md")
    await box.run("git checkout -q other")
    box.put("AGENTS.md", "mine")
    await box.ok(COMMIT_ALL)
    assert box.outside("git show HEAD:AGENTS.md") == "mine"


async def test_the_users_edit_is_committed_after_a_stash_could_not_take_it(box):
    branch_with(box, "echo other > AGENTS.md")
    box.put("AGENTS.md", "mine")
    await box.fails("git stash")
    await box.ok(COMMIT_ALL)
    assert box.outside("git show HEAD:AGENTS.md") == "mine"


async def test_what_a_reset_left_behind_is_not_committed(box):
    branch_with(box, "echo other > AGENTS.md")
    box.outside("git switch -q other")
    await box.run("git reset -q main; git checkout -q .")
    assert REFUSED in await box.fails(COMMIT_ALL)


async def test_leaving_a_submodules_folder_is_not_blamed_on_the_sandbox(box):
    branch_with(box, "git init -q sub; git -C sub commit -q --allow-empty -m sub")
    box.outside("git switch -q other")
    assert "sandbox" not in await box.ok("git switch -q main")


async def test_commits_work_again_after_going_back(box):
    branch_with(box, "echo other > AGENTS.md")
    await box.ok(f"git checkout -q other; git checkout -qf main; {COMMIT_ALL}")
    assert box.outside("git show --name-only --format= main") == "work.txt"


@pytest.mark.parametrize("folder", [".git/hooks", "tools/hooks"])
async def test_the_repositorys_own_hooks_still_run(box, folder):
    box.cwd /= "a [b] 'c'"
    box.make_repository()
    if folder == "tools/hooks":
        box.outside(f"git config core.hooksPath {folder}")
    scripts = {
        "commit-msg": 'git rev-parse --git-path hooks > "$1"; test ! -e stop',
        "reference-transaction": "cut -d' ' -f3 >> /tmp/refs",
    }
    for name, script in scripts.items():
        box.put(f"{folder}/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    assert "ama-sandbox" in await box.ok("git rev-parse --git-path hooks")
    assert "refs/heads/main" in await box.ok("git commit -q --allow-empty -m x; cat /tmp/refs")
    assert box.outside("git log -1 --format=%s").endswith(folder)
    await box.fails("touch stop; git commit -q --allow-empty -m x")
    await box.ok("git init -q /tmp/new; cd /tmp/new; ! git config core.hooksPath")
