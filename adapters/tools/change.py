"""What `write` and `edit` share: checking, showing, backing up and saving a change to a file."""

import asyncio
import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ama.adapters.files import write_atomically
from ama.adapters.tools.diff import diff_of
from ama.adapters.tools.text_file import BOM, encoding_of, lossless_errors, open_regular
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.conversation.messages import Text
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Action, Preview
from ama.domain.text import well_formed
from ama.domain.units import MB

MAX_FILE_MB = 10

Rewrite = Callable[[str | None], str]
"""From a file's text, or None if there is no file, to its new text. Neither has a BOM."""


class _Change(NamedTuple):
    before: bytes | None
    after: bytes
    diff: str


def plan_change(tool: str, path: str, rewrite: Rewrite, workspace: Workspace) -> PlannedCall:
    def preview() -> Preview:
        return Preview("diff", tuple(_work_out(path, rewrite, workspace).diff.split("\n")))

    async def run(context: ToolContext) -> ToolOutput:
        change = await asyncio.to_thread(_work_out, path, rewrite, workspace)
        # Saved with no await in between, so that a cancel never hides a change that was made.
        return _save(path, change, workspace)

    return PlannedCall(Action(tool, "write", path), run, preview)


def content_of(path: str) -> bytes | None:
    if not os.path.exists(path):
        return None
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > MAX_FILE_MB * MB:
            raise ToolError(f"{path} is over {MAX_FILE_MB} MB. Use bash to change it.")
        return file.read()


def digest(content: bytes | None) -> str | None:
    return None if content is None else sha256(content).hexdigest()


def put(path: str, content: bytes) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(Path(path), content)


def _work_out(path: str, rewrite: Rewrite, workspace: Workspace) -> _Change:
    before = content_of(path)
    encoding = encoding_of(before or b"", path)
    if before is not None:
        workspace.require_seen(path, os.stat(path))
    try:
        old = (before or b"").decode(encoding, lossless_errors(encoding))
    except UnicodeDecodeError as error:
        raise ToolError(f"{path} is not valid {encoding}. Use bash to change it.") from error
    bom, old = (BOM, old[1:]) if old.startswith(BOM) else ("", old)
    new = rewrite(None if before is None else old)
    after = (bom + new.removeprefix(bom)).encode(encoding, lossless_errors(encoding))
    if before not in (None, after) and not os.access(path, os.W_OK):
        raise ToolError(f"{workspace.shown(path)} is read-only.")
    shown = (workspace.secrets.mask(well_formed(text)) for text in (old, new))
    return _Change(before, after, diff_of(workspace.shown(path), *shown))


def _save(path: str, change: _Change, workspace: Workspace) -> ToolOutput:
    name, backup = workspace.shown(path), None
    if change.before == change.after:
        return ToolOutput((Text(f"{name} already holds that text; nothing changed."),))
    if change.before is not None:
        workspace.require_seen(path, os.stat(path))
        backup = workspace.create_output(".before")
        backup.write_bytes(change.before)
    put(path, change.after)
    workspace.note_seen(path, os.stat(path))
    details = {
        "path": path,
        "diff": change.diff,
        # With its session's folder, so that a fork of the session finds it too.
        "backup": backup and f"{backup.parent.name}/{backup.name}",
        "sha256Before": digest(change.before),
        "sha256After": digest(change.after),
    }
    verb = "Created" if change.before is None else "Changed"
    return ToolOutput((Text(f"{verb} {name}."),), details=details)
