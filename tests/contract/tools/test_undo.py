"""Undo and the outputs folder, in a real runtime with the real tools."""

import json
import os
from pathlib import Path

import pytest

from ama.application.runtime import Runtime
from ama.application.session.inbox import Prompt
from ama.application.session.options import SessionOptions, SessionTarget
from ama.container import Container
from ama.container.startup import StartupOptions
from ama.domain.errors import AmaError
from tests.support.agent import calls, says

READ = ("read", {"path": "a"})
CREATE = ("write", {"path": "deep/b", "content": "new"})


def edit(old, new):
    return ("edit", {"path": "a", "edits": [{"oldText": old, "newText": new}]})


def bash(command):
    return ("bash", {"command": command})


EDITS = calls(READ, edit("one", "two"), CREATE, edit("two", "three"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/a").write_bytes(b"one\r\n\xe9")
    return tmp_path.resolve() / "project"


async def opened(folder, *script, save=True, target=None):
    """A runtime that has answered one prompt with the script, if there is one."""
    file = folder.parent / "script.json"
    file.write_text(json.dumps({"version": 1, "responses": [*script, says()]}))
    environ = {"HOME": str(folder.parent), "PATH": os.environ["PATH"], "AMA_FAKE_SCRIPT": str(file)}
    config = {"permission": {"mode": "full-auto"}}
    container = Container(StartupOptions(cwd=str(folder), environ=environ, config=config))
    options = SessionOptions(model="fake/echo", save=save)
    runtime = await Runtime.open(container.agent.open_session(), None, options, target)
    await runtime.begin()
    if script:
        await runtime.session.prompt(Prompt("go"))
    return runtime


def outcomes(plan):
    return {Path(file.path).name: file.outcome for file in plan.files}


def outputs(folder):
    return sorted(folder.parent.glob("**/outputs/*/*"))


async def test_undo_works_after_a_resume_and_keeps_what_it_takes_away(folder):
    await (await opened(folder, EDITS)).close()
    assert {backup.stat().st_mode & 0o777 for backup in outputs(folder)} == {0o600}
    async with await opened(folder, target=SessionTarget("latest")) as runtime:
        undone = await runtime.session.undo()
    assert (undone.prompt, outcomes(undone)) == ("go", {"a": "restore", "b": "delete"})
    assert (folder / "a").read_bytes() == b"one\r\n\xe9"
    assert not (folder / "deep/b").exists()
    copies = Path(undone.copies_folder)
    assert (copies / "a").read_bytes() == b"three\r\n\xe9"
    assert (copies / "deep/b").read_text() == "new"
    assert copies.stat().st_mode & 0o777 == 0o700


TASK = calls(("task", {"description": "move", "prompt": "move it"}))
MOVE = calls(CREATE, bash("rm a"))


@pytest.mark.parametrize("script", [[MOVE], [TASK, MOVE, says()]], ids=["itself", "sub-task"])
async def test_undo_of_a_turn_that_ran_commands_needs_a_yes_to_its_plan(folder, script):
    async with await opened(folder, *script, save=False) as runtime:
        with pytest.raises(AmaError, match="nothing was undone"):
            await runtime.session.undo()
        assert (folder / "deep/b").exists()
        plan = runtime.session.plan_undo()
        assert (plan.ran_commands, outcomes(plan)) == (True, {"b": "delete"})
        undone = await runtime.session.undo(plan.id)
    assert not (folder / "deep/b").exists()
    assert Path(undone.copies_folder, "deep/b").read_text() == "new"


@pytest.mark.parametrize("call", [bash("sudo true"), ("bash", {})], ids=["denied", "invalid"])
@pytest.mark.parametrize("in_subtask", [False, True])
async def test_a_command_that_never_ran_does_not_hold_up_an_undo(folder, call, in_subtask):
    turn = calls(CREATE, call)
    await (await opened(folder, *([TASK, turn, says()] if in_subtask else [turn]))).close()
    async with await opened(folder, target=SessionTarget("latest")) as runtime:
        undone = await runtime.session.undo()
    assert (undone.ran_commands, outcomes(undone)) == (False, {"b": "delete"})


@pytest.mark.parametrize("mishap", ["changed", "no_backup"])
async def test_where_one_file_cannot_come_back_undo_offers_the_rest(folder, mishap):
    async with await opened(folder, EDITS) as runtime:
        stale = runtime.session.plan_undo()
        for file in [folder / "a"] if mishap == "changed" else outputs(folder):
            file.write_text("the user's")
        before = (folder / "a").read_bytes()
        for confirm in (None, stale.id):
            with pytest.raises(AmaError, match="nothing was undone"):
                await runtime.session.undo(confirm)
        undone = await runtime.session.undo(runtime.session.plan_undo().id)
    assert outcomes(undone) == {"a": mishap, "b": "delete"}
    assert (folder / "a").read_bytes() == before
    assert not (folder / "deep/b").exists()


async def test_a_change_between_two_edits_is_not_thrown_away(folder):
    script = calls(READ, edit("one", "two"), bash("echo more >> a"), READ, edit("two", "three"))
    async with await opened(folder, script) as runtime:
        assert outcomes(runtime.session.plan_undo()) == {"a": "changed"}


async def test_an_undo_that_fails_changes_nothing(folder, mocker):
    async with await opened(folder, EDITS) as runtime:
        unlink = mocker.patch("os.unlink", side_effect=OSError(5, "I/O error", "b"))
        with pytest.raises(AmaError, match="Nothing was undone"):
            await runtime.session.undo()
        mocker.stop(unlink)
        assert outcomes(runtime.session.plan_undo()) == {"a": "restore", "b": "delete"}


async def test_an_unsaved_run_removes_its_own_outputs_at_the_end_and_no_others(folder):
    await (await opened(folder, EDITS)).close()
    saved = outputs(folder)
    script = (TASK, calls(bash("seq 50000")), says(), calls(bash("seq 50000")))
    async with await opened(folder, *script, save=False, target=SessionTarget("latest")) as runtime:
        await runtime.fork()
        assert len(outputs(folder)) == len(saved) + 2
    assert outputs(folder) == saved


def diffs(session):
    files = session.diff().files
    return {Path(file.path).name: (file.status, file.diff.split("\n")[3:]) for file in files}


async def test_the_diff_runs_from_before_the_first_edit_to_the_file_as_it_is_now(folder):
    await (await opened(folder, EDITS)).close()
    async with await opened(folder, target=SessionTarget("latest")) as runtime:
        changed = ("changed", ["-one", "+three", " \ufffd"])
        assert diffs(runtime.session) == {"a": changed, "b": ("added", ["+new"])}
        (folder / "a").unlink()
        (folder / "deep/b").unlink()
        assert diffs(runtime.session) == {"a": ("deleted", ["-one", "-\ufffd"])}


async def test_the_diff_names_a_file_that_became_a_link_or_whose_backup_is_damaged(folder):
    async with await opened(folder, EDITS) as runtime:
        for backup in outputs(folder):
            backup.write_text("damaged")
        (folder / "deep/b").unlink()
        (folder / "deep/b").symlink_to(folder / "a")
        assert diffs(runtime.session) == {"a": ("unknown", []), "b": ("unknown", [])}
