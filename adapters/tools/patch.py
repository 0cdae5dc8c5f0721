"""The `apply_patch` tool: changes to several files, of which all are made or none."""

import asyncio
import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ama.adapters.tools.change import (
    Change,
    Rewrite,
    action_for,
    content_of,
    preview_of,
    require_readable,
    rewritten,
    save,
    whole_text,
)
from ama.adapters.tools.diff import diff_of
from ama.adapters.tools.replace import replace_lines
from ama.adapters.tools.specs import ApplyPatch
from ama.adapters.tools.text_file import with_notes
from ama.adapters.tools.workspace import Workspace, refuse_mask
from ama.application.ports.tools import CallPart, PlannedCall, ToolContext, ToolOutput
from ama.domain.errors import ToolError
from ama.domain.patch import FilePatch, parse_patch
from ama.domain.permissions.action import Action, Preview
from ama.domain.value import value

_LOOSE = "Some lines matched only loosely: their quotes, dashes or trailing spaces differ."


@value
class _Step:
    """The change to one file, with the call of `write` or `edit` that it amounts to."""

    tool: str
    path: str
    arguments: Mapping[str, Any]
    prepare: Callable[[], Change]
    reads: str | None = None
    """The file whose text it depends on."""


def plan_patch(arguments: ApplyPatch, workspace: Workspace) -> PlannedCall:
    files = _one_for_each_path(parse_patch(arguments.input), workspace)
    steps = [step for file in files for step in _steps(file, workspace)]
    if len({step.path for step in steps}) < len(steps):
        raise ToolError("The patch names a file twice. Give each file one section.")

    def prepare(context: ToolContext) -> list[Change]:
        for step in steps:
            if step.reads:
                require_readable(step.reads, workspace, context)
        return [step.prepare() for step in steps]

    async def run(context: ToolContext) -> ToolOutput:
        try:
            changes = await asyncio.to_thread(prepare, context)
        except ToolError as error:
            raise ToolError(f"{error.message}\nNo file was changed.") from error
        saved = save(changes, workspace)
        lines = [change.summary(workspace) for change in changes]
        notes = dict.fromkeys(change.note for change in changes)
        return ToolOutput(with_notes(lines, *notes), details={"changes": saved})

    parts = tuple(
        CallPart(s.arguments, action_for(s.tool, s.path), partial(_preview, s)) for s in steps
    )
    return PlannedCall(Action("apply_patch", "write"), run, parts=parts)


def _preview(step: _Step) -> Preview:
    try:
        return preview_of(step.prepare)()
    except ToolError as error:
        if step.reads in (None, step.path):
            raise
        # The cause tells of the file that is moved, which the model may have no right to read.
        return Preview("text", (f"This will fail: {error.message}",), "warn")


def _one_for_each_path(files: Sequence[FilePatch], workspace: Workspace) -> list[FilePatch]:
    """Models update a file in several sections, and delete one in order to add it anew."""
    merged: dict[str, FilePatch] = {}
    for file in files:
        path = workspace.resolve(file.path)
        match merged.get(path), file.kind:
            case (None, _) | (FilePatch("delete"), "add"):
                merged[path] = file
            case FilePatch("update", hunks=hunks, move_to=""), "update":
                merged[path] = replace(file, hunks=hunks + file.hunks)
            case _:
                raise ToolError(f"The patch names {file.path} twice. Give it one section.")
    return list(merged.values())


def _steps(file: FilePatch, workspace: Workspace) -> Iterator[_Step]:
    path = workspace.resolve(file.path)
    if file.kind == "add":
        write = whole_text(file.content, path, workspace)
        arguments = {"path": file.path, "content": file.content}
        yield _Step("write", path, arguments, lambda: rewritten(path, write, workspace))
        return
    target = workspace.resolve(file.move_to) if file.move_to else path
    if file.kind == "update":
        yield _update(file, path, target, workspace)
    if file.kind == "delete" or target != path:
        folder, name = os.path.split(file.path)
        if os.path.islink(os.path.join(workspace.resolve(folder), name)):
            raise ToolError(f"{file.path} is a link. Use bash to move or delete it.")
        arguments = {"path": file.path, "content": ""}
        yield _Step("write", path, arguments, lambda: _deletion(path, workspace))


def _update(file: FilePatch, path: str, target: str, workspace: Workspace) -> _Step:
    edits = [{"oldText": "\n".join(h.old), "newText": "\n".join(h.new)} for h in file.hunks]
    for edit in edits:
        refuse_mask(edit["newText"])

    def prepare() -> Change:
        change = rewritten(path, _with_hunks(file), workspace)
        if target == path:
            return change
        if os.path.exists(target):
            raise ToolError(f"{file.move_to} exists already. Delete it first.")
        header = [f"--- {workspace.shown(target)}", f"+++ {workspace.shown(target)}"]
        diff = "\n".join([*header, *change.diff.split("\n")[2:]])
        return Change(target, None, change.after, diff, change.note, _mode_of(path), path)

    return _Step("edit", target, {"path": file.move_to or file.path, "edits": edits}, prepare, path)


def _with_hunks(file: FilePatch) -> Rewrite:
    def rewrite(old: str | None) -> tuple[str, str]:
        if old is None:
            raise ToolError(f"{file.path} does not exist. Use '*** Add File:' to create it.")
        replaced = replace_lines(old, file.hunks, file.path)
        return replaced.text, _LOOSE if replaced.was_loose else ""

    return rewrite


def _deletion(path: str, workspace: Workspace) -> Change:
    name, before = workspace.shown(path), content_of(path)
    if before is None:
        raise ToolError(f"{name} does not exist, so it cannot be deleted.")
    diff = diff_of(name, workspace.secrets.mask(before.decode(errors="replace")), "")
    return Change(path, before, None, f"{diff}\n[The file is deleted.]", mode=_mode_of(path))


def _mode_of(path: str) -> int:
    return stat.S_IMODE(os.stat(path).st_mode)
