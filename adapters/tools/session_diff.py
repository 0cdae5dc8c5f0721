"""Compares the files that the tools have changed with the backups from before the first change."""

import os
from collections.abc import Sequence

from ama.adapters.tools.change import content_of, digest
from ama.adapters.tools.diff import diff_of
from ama.adapters.tools.text_file import BOM, encoding_of
from ama.adapters.tools.undo import backup_of
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import FileChange, FileDiff
from ama.domain.errors import ToolError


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
        before = backup_of(first_change, workspace)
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
