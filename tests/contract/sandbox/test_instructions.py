"""A command cannot leave instructions in a subfolder, and the user's own are always sent."""

import asyncio
import os

import pytest

from ama.adapters.command_times import CommandTimes, is_commands_work
from ama.adapters.resources.instruction_files import LocalInstructionFiles
from ama.application.ports.tools import ToolContext
from tests.support.bench import SEEING
from tests.support.sandbox import Box, needs_bubblewrap

pytestmark = needs_bubblewrap


def loaded(box, *folders, start_in="."):
    """The texts that a new session would send, and the names of the files that it would skip."""
    notices = []
    data = box.home / ".local/share/ama/sandbox"
    files = LocalInstructionFiles(".", box.cwd / start_in, box.home, box.root, data, notices.append)
    found = [*files.standing_documents(lambda *_: True)]
    found += files.subfolder_documents(folders, lambda *_: True)
    assert {each.code for each in notices} <= {"instructions_from_command"}
    skipped = {os.path.relpath(each.fields["path"], box.cwd) for each in notices}
    return {each.text.strip() for each in found}, skipped


async def save_again(path, text):
    await asyncio.sleep(0.02)  # Files are stamped by a coarse clock, which no test can replace.
    path.write_text(text)


async def write(box, path, text):
    planned = box.tools.tools()["write"].plan({"path": path, "content": text})
    await planned.run(ToolContext(SEEING, box.policy.judge, lambda _: None))


async def test_a_commands_instructions_stay_on_disk_but_are_not_sent(box):
    box.put("notes.md", "linked")
    await box.ok(
        "mkdir -p a b/.claude c; echo a > a/AGENTS.md; touch -d 2001-01-01 a/*;"
        "echo b > b/.claude/CLAUDE.md; ln -s ../notes.md c/AGENTS.md;"
        "mkdir -p node_modules/d; echo d > node_modules/d/AGENTS.md"
    )
    await box.close()
    made = {"a/AGENTS.md", "b/.claude/CLAUDE.md", "c/AGENTS.md", "node_modules/d/AGENTS.md"}
    assert loaded(box, *map(os.path.dirname, made)) == (set(), made)
    await save_again(box.cwd / "a/AGENTS.md", "checked")
    await box.ok("true")
    assert "checked" in loaded(box, "a")[0]


async def test_a_clone_and_a_worktree_are_left_as_git_made_them(box):
    box.put("AGENTS.md", "ours")
    box.make_repository()
    box.outside("git add -A; git commit -qm all")
    await box.ok("git clone -q . copy && git worktree add -q tree")
    assert box.outside("git -C copy status --short; git -C tree status --short") == ""
    assert loaded(box, "copy", "tree") == ({"ours"}, set())
    assert loaded(box, start_in="tree") == ({"ours"}, set())


async def test_imports_are_sent_after_a_command_has_changed_them(box):
    box.put("CLAUDE.md", "See @README.md")
    box.put("lib/CLAUDE.md", "See @style.md")
    await box.ok("echo readme > README.md; echo style > lib/style.md")
    assert loaded(box, "lib") == ({"See @README.md", "readme", "See @style.md", "style"}, set())


@pytest.mark.parametrize(("name", "is_kept"), [("code.txt", False), (".claude/CLAUDE.md", True)])
async def test_a_session_leaves_a_record_only_if_a_command_wrote_instructions(box, name, is_kept):
    box.put("lib/AGENTS.md", "ours")
    await box.ok(f"mkdir -p new/.claude; echo new > new/{name}")
    await box.close()
    assert any((box.home / ".local/share/ama/sandbox").iterdir()) is is_kept


async def test_the_users_edits_and_approved_files_count_though_a_job_runs(box):
    edited = [box.put(name, "old") for name in ("AGENTS.md", "lib/AGENTS.md")]
    await box.ok("sleep 60", background=True)
    for path, text in zip(edited, ("top", "lib"), strict=True):
        path.write_text(text)
    second = Box(box.root)
    for session, name in (box, "new"), (second, "second"):
        await write(session, f"{name}/AGENTS.md", name)
    await second.close()
    await box.ok("mkdir other; echo other > other/AGENTS.md")
    folders = ("lib", "new", "second")
    assert loaded(box, *folders, "other") == ({"top", *folders}, {"other/AGENTS.md"})
    await box.run("", job=1, stop=True)


async def test_a_formatter_cannot_make_an_approved_file_suspect(box):
    await box.ok("true")
    await write(box, "new/AGENTS.md", "approved")
    await box.fails("sed -i s/a/A/ new/AGENTS.md")
    assert loaded(box, "new") == ({"approved"}, set())


@pytest.mark.parametrize(("killed_ago_s", "is_suspect"), [(0, True), (60, False)])
def test_the_command_of_a_killed_ama_ends_with_its_last_beat(tmp_path, killed_ago_s, is_suspect):
    CommandTimes(str(tmp_path), tmp_path / "records").start(())
    (file := tmp_path / "AGENTS.md").touch()
    (record,) = tmp_path.glob("records/*/*")
    os.utime(record, (0, record.stat().st_mtime - killed_ago_s))
    assert is_commands_work(file, tmp_path / "records") is is_suspect
