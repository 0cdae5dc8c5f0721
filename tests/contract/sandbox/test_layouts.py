"""Repositories that are laid out in other ways than one folder with a `.git`."""

import pytest

from tests.support.sandbox import needs_bubblewrap

pytestmark = needs_bubblewrap

HALF_DONE = "Git did only part of its work"


@pytest.mark.parametrize(
    ("layout", "hook"),
    [
        ("mkdir -p .husky/_; git config core.hooksPath .husky/_", ".husky/pre-commit"),
        ("touch check.sh; ln -s ../../check.sh .git/hooks/pre-commit", "check.sh"),
        ("git init -q --separate-git-dir store", "store/hooks/pre-commit"),
        ("git clone -q --bare . a.git; git -C a.git worktree add -q ../w", "a.git/hooks/update"),
    ],
)
async def test_a_hook_is_protected_wherever_it_lies(box, layout, hook):
    box.make_repository()
    box.outside(layout)
    await box.fails(f"echo x > {hook}")
    assert box.tools.sandbox().protects(str(box.cwd / hook))
    await box.ok("echo two > code.txt && git commit -qam second")


async def test_secrets_are_hidden_in_the_whole_project(box):
    box.put("packages/web/app.js")
    public = box.put("packages/api/fixture.pem", "public")
    box.make_repository()
    box.outside(
        "git add -A; git commit -qm all; git worktree add -q ../a; git worktree add -q ../b"
    )
    names = ("../a/packages/我的 api/.env", "packages/api/.env", "../b/.env", "../vault/web")
    secrets = [box.put(name, "private") for name in names]
    box.cwd = box.home / "a/packages/web"
    (box.cwd / ".env").symlink_to(secrets[-1])
    said = await box.fails("cat .env " + " ".join(f"'{path}'" for path in (public, *secrets)))
    assert "public" in said
    assert "private" not in said
    await box.ok("rm .env; touch made; git add -A && git commit -qm made")
    assert box.outside("git show --name-only --format=") == "packages/web/made"


@pytest.mark.parametrize(("folder", "name"), [(".", "AGENTS.md"), ("part", "code.txt")])
async def test_the_model_is_told_when_git_leaves_a_file_behind(box, folder, name):
    box.put("AGENTS.md")
    box.put("part/file")
    box.make_repository()
    box.outside("git add -A; git commit -qm all; git switch -qc other")
    box.outside(f"echo two > {name}; git commit -qam two; git switch -q main")
    box.cwd /= folder
    assert HALF_DONE in await box.fails("git merge other")
    assert HALF_DONE not in await box.ok("git switch -c same")
    assert HALF_DONE in await box.ok("git switch other 2>/dev/null || true")
    assert "trace" not in await box.ok("ls -A /tmp")


@pytest.mark.parametrize(
    "move", ["git init -q --separate-git-dir ../store", "mv .git ../store; ln -s ../store .git"]
)
async def test_opening_a_separate_git_folder_leaves_its_hooks_closed(box, move):
    box.make_repository()
    box.outside(move)
    box.config["sandbox"] = {"writable": ["~/store"]}
    await box.ok("echo two > code.txt && git commit -qam second")
    await box.fails("touch ~/store/hooks/pre-commit")


@pytest.mark.parametrize("folder", [".", "vim"])
async def test_a_hidden_folder_in_a_repository_is_not_committed_as_deleted(box, folder):
    box.put("ssh/config", "private")
    box.put("vim/vimrc")
    box.make_repository()
    box.outside("git add -A; git commit -qm all; ln -s project/ssh ../.ssh")
    box.cwd /= folder
    assert "private" not in await box.fails("cat ~/.ssh/config")
    await box.run("git add -A; git commit -qam all")
    await box.ok("touch made; git add made; git commit -qm made")
    assert box.outside("git log --diff-filter=DMT --format=%s") == ""


async def test_a_bare_repository_stays_bare(box):
    box.make_repository()
    box.outside("git clone -q --bare . ../all/.bare; echo gitdir: .bare > ../all/.git")
    box.cwd = box.home / "all"
    assert "must be run in a work tree" in await box.fails("git add -A")
    assert "was renamed" in await box.ok("echo elsewhere > .bare/commondir")
    assert box.tools.sandbox().protects(str(box.cwd / ".bare/commondir"))


async def test_a_work_tree_that_the_config_names_is_kept(box):
    box.put("site/index.html")
    box.outside("git init -q; git config core.worktree ../site")
    assert await box.ok("git rev-parse --show-toplevel") == str(box.cwd / "site")
