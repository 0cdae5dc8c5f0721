"""Takes back the changes of `write` and `edit`, all or nothing."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ama.adapters.tools.change import content_of, digest, put
from ama.adapters.tools.workspace import Workspace
from ama.domain.conversation.messages import ToolResultMessage
from ama.domain.errors import AmaError


class CannotUndo(AmaError):
    code = "undo_refused"

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Nothing was undone.")


def revert(results: Sequence[ToolResultMessage], workspace: Workspace) -> tuple[str, ...]:
    now: dict[str, bytes | None] = {}
    wanted: dict[str, bytes | None] = {}
    try:
        for change in reversed([result.details for result in results if _is_change(result)]):
            path = change["path"]
            if path not in now:
                now[path] = wanted[path] = content_of(path)
            if os.path.realpath(path) != path or digest(wanted[path]) != change["sha256After"]:
                raise CannotUndo(f"{workspace.shown(path)} has changed since ama wrote it.")
            wanted[path] = _backup(change, workspace)
        _restore_all(wanted, now)
    except OSError as error:
        raise CannotUndo(f"{error.filename}: {error.strerror}.") from error
    return tuple(sorted(wanted))


def _is_change(result: ToolResultMessage) -> bool:
    return (
        result.tool_name in ("write", "edit")
        and isinstance(result.details, Mapping)
        and {"path", "sha256After"} <= result.details.keys()
    )


def _backup(change: Mapping[str, Any], workspace: Workspace) -> bytes | None:
    name = change.get("backup")
    content = content_of(str(workspace.output_dir.parent / name)) if name else None
    if digest(content) != change.get("sha256Before"):
        raise CannotUndo(f"The backup of {workspace.shown(change['path'])} is gone or damaged.")
    return content


def _restore_all(wanted: dict[str, bytes | None], now: dict[str, bytes | None]) -> None:
    restored: list[str] = []
    try:
        # Deletions last: a file that is put back after one has lost its mode.
        for path in sorted(wanted, key=lambda each: wanted[each] is None):
            _restore(path, wanted[path])
            restored.append(path)
    except OSError:
        for path in restored:
            _restore(path, now[path])
        raise


def _restore(path: str, content: bytes | None) -> None:
    if content is None:
        os.unlink(path)
    else:
        put(path, content)
