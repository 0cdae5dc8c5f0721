"""Undoing and showing what the file tools changed, from the backups that they made."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ama.adapters.tools.change import content_of, digest, put, put_all
from ama.adapters.tools.diff import diff_of
from ama.adapters.tools.text_file import BOM, encoding_of
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import FileChange, FileDiff, FileUndo
from ama.domain.errors import AmaError, ToolError
from ama.domain.phrase import phrase


def plan_undo(changes: Sequence[FileChange], workspace: Workspace) -> tuple[FileUndo, ...]:
    by_path: dict[str, list[FileChange]] = {}
    for change in changes:
        by_path.setdefault(change["path"], []).append(change)
    return tuple(_plan_file(path, by_path[path], workspace) for path in sorted(by_path))


def _plan_file(path: str, changes: Sequence[FileChange], workspace: Workspace) -> FileUndo:
    try:
        now = digest(content_of(path))
    except (OSError, ToolError):
        return FileUndo(path, "changed")
    # Anything else that wrote to the file, between two of these changes too, breaks the chain.
    found_next = [*(change.get("sha256Before") for change in changes[1:]), now]
    if os.path.realpath(path) != path or found_next != [each["sha256After"] for each in changes]:
        return FileUndo(path, "changed")
    try:
        original = _backup_of(changes[0], workspace)
    except (OSError, ToolError):
        return FileUndo(path, "no_backup")
    if digest(original) != changes[0].get("sha256Before"):
        return FileUndo(path, "no_backup")
    return FileUndo(path, "delete" if original is None else "restore")


def undo(
    changes: Sequence[FileChange], plan: Sequence[FileUndo], workspace: Workspace
) -> str | None:
    paths = [file.path for file in plan if not file.is_left]
    if not paths:
        return None
    first_change = {change["path"]: change for change in reversed(changes)}
    try:
        now = {path: content_of(path) for path in paths}
        wanted = {path: _backup_of(first_change[path], workspace) for path in paths}
        folder = workspace.outputs.create_kept_folder("undone-")
        for path, content in now.items():
            name = Path(workspace.shown(path))
            put(str(folder / name.relative_to(name.anchor)), content)
        modes = {change["path"]: change["mode"] for change in reversed(changes) if "mode" in change}
        moves = [(c["path"], c["movedFrom"]) for c in reversed(changes) if "movedFrom" in c]
        put_all(wanted, now, {path: modes.get(path) for path in paths}, moves)
    except OSError as error:
        cause = phrase(
            "{path}: {reason}. Nothing was undone.", path=error.filename, reason=error.strerror
        )
        raise AmaError(cause, code="undo_refused") from error
    for change in reversed(changes):
        if sys.platform != "win32" and "owner" in change and change["path"] in paths:
            with suppress(OSError):  # Only root may give a file away.
                os.chown(change["path"], *change["owner"])
    return str(folder)


def _backup_of(change: FileChange, workspace: Workspace) -> bytes | None:
    name = change.get("backup")
    return (workspace.outputs.folder.parent / name).read_bytes() if name else None


def diff_files(changes: Sequence[FileChange], workspace: Workspace) -> tuple[FileDiff, ...]:
    first_change = {change["path"]: change for change in reversed(changes)}
    diffs = (_compare(path, first_change[path], workspace) for path in sorted(first_change))
    return tuple(filter(None, diffs))


def _compare(path: str, first_change: FileChange, workspace: Workspace) -> FileDiff | None:
    """None if the file is as it was."""
    unknown = FileDiff(path, "unknown", "")
    if os.path.realpath(path) != path:  # It has become a link, perhaps to a guarded file.
        return unknown
    try:
        now = content_of(path)
        if digest(now) == first_change.get("sha256Before"):
            return None
        before = _backup_of(first_change, workspace)
        texts = [workspace.secrets.mask(_text(content or b"", path)) for content in (before, now)]
    except (OSError, ToolError):
        return unknown
    if digest(before) != first_change.get("sha256Before"):
        return unknown
    diff = diff_of(workspace.shown(path), *texts)
    if before is None:
        return FileDiff(path, "added", diff)
    return FileDiff(path, "deleted" if now is None else "changed", diff)


def _text(content: bytes, path: str) -> str:
    return content.decode(encoding_of(content, path), "replace").removeprefix(BOM)
