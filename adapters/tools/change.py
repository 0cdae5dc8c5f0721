"""The `write` and `edit` tools: checking, showing, backing up and saving a change to a file."""

import asyncio
import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from ama.adapters.files import write_atomically
from ama.adapters.tools.diff import diff_of
from ama.adapters.tools.replace import replace
from ama.adapters.tools.specs import Edit, Write
from ama.adapters.tools.text_file import (
    BOM,
    LINE_CUT,
    encoding_of,
    has_undecoded,
    lossless_errors,
    newline_of,
    open_regular,
    with_notes,
)
from ama.adapters.tools.workspace import Workspace, refuse_mask
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Action, Preview, Verdict
from ama.domain.text import well_formed
from ama.domain.units import MB
from ama.domain.value import value

MAX_FILE_MB = 10

_LOOSE = (
    "oldText matched only loosely: its quotes, dashes or trailing spaces differ from the file's."
)
_PACKAGE_FOLDERS = {".venv", "site-packages", "node_modules"}

_Rewrite = Callable[[str | None], tuple[str, str]]
"""From a file's text (None if there is no file) to its new text and a note. Neither has a BOM."""


@value
class _Change:
    before: bytes | None
    after: bytes
    diff: str
    note: str


def plan_write(arguments: Write, workspace: Workspace) -> PlannedCall:
    content, path = arguments.content, workspace.resolve(arguments.path)
    refuse_mask(content)

    def rewrite(old: str | None) -> tuple[str, str]:
        if not old:
            return content, ""
        if path in workspace.out_of_view:
            raise ToolError(
                f"Your read of {arguments.path} was pruned. Read it again, or use edit."
            )
        if has_undecoded(old):
            raise ToolError(
                f"{arguments.path} is not UTF-8, so writing it whole would lose characters. "
                "Use edit for its ASCII text, or bash with the file's own encoding."
            )
        if LINE_CUT in content and LINE_CUT not in old:
            raise ToolError("The content holds a line that read had cut short. Use edit.")
        if newline_of(old) == "\r\n":
            return content.replace("\r\n", "\n").replace("\n", "\r\n"), ""
        return content, ""

    return _plan_change("write", path, rewrite, workspace)


def plan_edit(arguments: Edit, workspace: Workspace) -> PlannedCall:
    edits = [(edit.old_text, edit.new_text) for edit in arguments.edits]
    for _, new in edits:
        refuse_mask(new)

    def rewrite(old: str | None) -> tuple[str, str]:
        if old is None:
            raise ToolError(f"{arguments.path} does not exist. Use write to create it.")
        replaced = replace(old, edits, everywhere=arguments.replace_all)
        return replaced.text, _LOOSE if replaced.was_loose else ""

    return _plan_change("edit", workspace.resolve(arguments.path), rewrite, workspace)


def _plan_change(tool: str, path: str, rewrite: _Rewrite, workspace: Workspace) -> PlannedCall:
    risk = Verdict("ask", "shared_cache") if _is_in_shared_cache(path) else None

    def preview() -> Preview:
        return Preview("diff", tuple(_prepare(path, rewrite, workspace).diff.split("\n")))

    async def run(context: ToolContext) -> ToolOutput:
        change = await asyncio.to_thread(_prepare, path, rewrite, workspace)
        # Saved with no await in between, so that a cancel never hides a change that was made.
        return _save(path, change, workspace)

    return PlannedCall(Action(tool, "write", path, must_ask=risk), run, preview)


def _is_in_shared_cache(path: str) -> bool:
    """uv, pnpm and conda install a package as hard links to the one copy in their cache."""
    is_installed = not _PACKAGE_FOLDERS.isdisjoint(Path(path).parts)
    return is_installed and os.path.isfile(path) and os.stat(path).st_nlink > 1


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


def _prepare(path: str, rewrite: _Rewrite, workspace: Workspace) -> _Change:
    before = content_of(path)
    encoding = encoding_of(before or b"", path)
    if before is not None:
        workspace.require_seen(path, os.stat(path))
    try:
        old = (before or b"").decode(encoding, lossless_errors(encoding))
    except UnicodeDecodeError as error:
        raise ToolError(f"{path} is not valid {encoding}. Use bash to change it.") from error
    bom, old = (BOM, old[1:]) if old.startswith(BOM) else ("", old)
    new, note = rewrite(None if before is None else old)
    after = (bom + new.removeprefix(bom)).encode(encoding, lossless_errors(encoding))
    if before not in (None, after) and not os.access(path, os.W_OK):
        raise ToolError(f"{workspace.shown(path)} is read-only.")
    shown = (workspace.secrets.mask(well_formed(text)) for text in (old, new))
    return _Change(before, after, diff_of(workspace.shown(path), *shown), note)


def _save(path: str, change: _Change, workspace: Workspace) -> ToolOutput:
    name, backup = workspace.shown(path), None
    if change.before == change.after:
        return ToolOutput(
            with_notes([f"{name} already holds that text; nothing changed."], change.note)
        )
    if change.before is not None:
        workspace.require_seen(path, os.stat(path))
        backup = workspace.outputs.create(".before")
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
    return ToolOutput(with_notes([f"{verb} {name}."], change.note), details=details)
