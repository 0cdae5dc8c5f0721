"""The `write` and `edit` tools: checking, showing, backing up and saving a change to a file."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path

from ama.adapters.files import write_atomically
from ama.adapters.tools.diff import diff_of
from ama.adapters.tools.replace import replace
from ama.adapters.tools.specs import Edit, Write
from ama.adapters.tools.text_file import (
    BOM,
    encoding_of,
    has_undecoded,
    lossless_errors,
    newline_of,
    open_regular,
    refuse_copied_marks,
    with_notes,
)
from ama.adapters.tools.workspace import ALL_LINES, END, Workspace, refuse_mask
from ama.application.ports.tools import FileChange, PlannedCall, ToolContext, ToolOutput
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

Rewrite = Callable[[str | None], tuple[str, str]]
"""From a file's text (None if there is no file) to its new text and a note. Neither has a BOM."""


@value
class Change:
    """A change to one file that is ready to be saved. None stands for no file."""

    path: str
    before: bytes | None
    after: bytes | None
    diff: str
    note: str = ""
    mode: int | None = None
    """The permissions of a file that is moved or deleted."""
    moved_from: str | None = None

    def summary(self, workspace: Workspace) -> str:
        name = workspace.shown(self.path)
        if self.before == self.after:
            return f"{name} already holds that text; nothing changed."
        verb = "Created" if self.before is None else "Deleted" if self.after is None else "Changed"
        return f"{verb} {name}."


def plan_write(arguments: Write, workspace: Workspace) -> PlannedCall:
    path = workspace.resolve(arguments.path)
    return _plan_change("write", path, whole_text(arguments.content, path, workspace), workspace)


def whole_text(content: str, path: str, workspace: Workspace) -> Rewrite:
    """Replaces all of a file, so the model must see all of it as it is now."""
    refuse_mask(content)
    name = workspace.shown(path)

    def rewrite(old: str | None) -> tuple[str, str]:
        if not old:
            return content, ""
        workspace.require_seen(path)
        if (line := workspace.first_unseen_line(path)) != END:
            raise ToolError(
                f"Your context lacks text of {name} from line {line} on, which writing it whole "
                f"would lose. Use edit, or read on with offset={line}. If the file is to go "
                "unread, or has lines that read cuts, remove it with bash first."
            )
        if has_undecoded(old):
            raise ToolError(
                f"{name} is not UTF-8, so writing it whole would lose characters. "
                "Use edit for its ASCII text, or bash with the file's own encoding."
            )
        # A script sees a file's mixed line ends, and hands them back.
        keeps_mix = "\r\n" in content and old.count("\r\n") < old.count("\n")
        if newline_of(old) == "\r\n" and not keeps_mix:
            return content.replace("\r\n", "\n").replace("\n", "\r\n"), ""
        return content, ""

    return rewrite


def plan_edit(arguments: Edit, workspace: Workspace) -> PlannedCall:
    path = workspace.resolve(arguments.path)
    edits = [(edit.old_text, edit.new_text) for edit in arguments.edits]
    for _, new in edits:
        refuse_mask(new)

    def rewrite(old: str | None) -> tuple[str, str]:
        if old is None:
            raise ToolError(f"{arguments.path} does not exist. Use write to create it.")
        replaced = replace(old, edits, everywhere=arguments.replace_all or arguments.count > 1)
        if arguments.count not in (0, replaced.count):
            raise ToolError(f"oldText occurs {replaced.count} times, not {arguments.count}.")
        # Text that matches once proves that the model knows the place. Other matches do not.
        if replaced.count > len(edits) and not arguments.count:
            workspace.require_seen(path)
        return replaced.text, _LOOSE if replaced.was_loose else ""

    return _plan_change("edit", path, rewrite, workspace)


def _plan_change(tool: str, path: str, rewrite: Rewrite, workspace: Workspace) -> PlannedCall:
    def prepare() -> Change:
        return rewritten(path, rewrite, workspace)

    async def run(context: ToolContext) -> ToolOutput:
        require_readable(path, workspace, context)
        change = await asyncio.to_thread(prepare)
        details = next(iter(save([change], workspace)), None)
        return ToolOutput(with_notes([change.summary(workspace)], change.note), details=details)

    return PlannedCall(action_for(tool, path), run, preview_of(prepare))


def action_for(tool: str, path: str) -> Action:
    risk = Verdict("ask", "shared_cache") if _is_in_shared_cache(path) else None
    return Action(tool, "write", path, must_ask=risk)


def preview_of(prepare: Callable[[], Change]) -> Callable[[], Preview]:
    return lambda: Preview("diff", tuple(prepare().diff.split("\n")))


def require_readable(path: str, workspace: Workspace, context: ToolContext) -> None:
    """Whether an edit matches tells of the file's text, so it must not get around a read rule."""
    if os.path.exists(path) and context.judge(Action("read", "read", path)).decision != "allow":
        workspace.require_seen(path)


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


def put(path: str, content: bytes | None, mode: int | None = None) -> None:
    """None deletes the file."""
    if content is None:
        Path(path).unlink(missing_ok=True)
        return
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(Path(path), content)
    if mode is not None:
        os.chmod(path, mode)


def put_all(
    wanted: Mapping[str, bytes | None],
    now: Mapping[str, bytes | None],
    modes: Mapping[str, int | None],
    moves: Sequence[tuple[str, str]],
) -> None:
    """All or nothing: if one file fails, the others get back what they hold `now`.

    Each move (from, to) is tried as a rename, which keeps the file's owner, links and attributes.
    """
    held = dict(now)
    with ExitStack() as rollback:
        for source, target in moves:
            if held.get(source) is not None and target in held and held[target] is None:
                with suppress(OSError):
                    Path(target).parent.mkdir(parents=True, exist_ok=True)
                    os.rename(source, target)
                    rollback.callback(os.rename, target, source)
                    held[source], held[target] = None, held[source]
        # Deletions last: a file that is put back after one has lost its owner and links.
        for path, content in sorted(wanted.items(), key=lambda pair: pair[1] is None):
            if content != held[path]:
                put(path, content, modes[path])
                rollback.callback(put, path, held[path], modes[path])
        rollback.pop_all()


def rewritten(path: str, rewrite: Rewrite, workspace: Workspace) -> Change:
    before = content_of(path)
    encoding = encoding_of(before or b"", path)
    try:
        old = (before or b"").decode(encoding, lossless_errors(encoding))
    except UnicodeDecodeError as error:
        raise ToolError(f"{path} is not valid {encoding}. Use bash to change it.") from error
    bom, old = (BOM, old[1:]) if old.startswith(BOM) else ("", old)
    new, note = rewrite(None if before is None else old)
    refuse_copied_marks(old, new)
    after = (bom + new.removeprefix(bom)).encode(encoding, lossless_errors(encoding))
    if before not in (None, after) and not os.access(path, os.W_OK):
        raise ToolError(f"{workspace.shown(path)} is read-only.")
    shown = (workspace.secrets.mask(well_formed(text)) for text in (old, new))
    return Change(path, before, after, diff_of(workspace.shown(path), *shown), note)


def save(changes: Sequence[Change], workspace: Workspace) -> list[FileChange]:
    """Back up and save the files. It does not await, so a cancel never hides a change."""
    real = [change for change in changes if change.before != change.after]
    for path, before in ((change.path, change.before) for change in real):
        if os.path.realpath(path) != path or content_of(path) != before:
            raise ToolError(f"{workspace.shown(path)} changed just now. Call again.")
    known = {c.path: lines for c in real if (lines := _lines_known_after(c, workspace)) is not None}
    records = [_record(change, workspace) for change in real]
    put_all(
        {change.path: change.after for change in real},
        {change.path: change.before for change in real},
        {change.path: change.mode for change in real},
        [(change.moved_from, change.path) for change in real if change.moved_from],
    )
    for change in real:
        workspace.sandbox.keep(change.path)
    for path, lines in known.items():
        workspace.note_seen(path, os.stat(path), lines)
    return records


def _lines_known_after(change: Change, workspace: Workspace) -> range | None:
    """A file that the model knew in full stays known. An edit alone does not make it so."""
    if not change.after or (change.before and not workspace.has_seen(change.path)):
        return None
    was_whole = not change.before or workspace.first_unseen_line(change.path) == END
    return ALL_LINES if was_whole else range(0)


def _record(change: Change, workspace: Workspace) -> FileChange:
    backup = None
    if change.before is not None:
        backup = workspace.outputs.create(".before")
        backup.write_bytes(change.before)
    record: dict[str, object] = {
        "path": change.path,
        "diff": change.diff,
        # With its session's folder, so that a fork of the session finds it too.
        "backup": backup and f"{backup.parent.name}/{backup.name}",
        "sha256Before": digest(change.before),
        "sha256After": digest(change.after),
    }
    if change.moved_from:
        record["movedFrom"] = change.moved_from
    if change.after is None:
        status = os.stat(change.path)
        record["owner"] = [status.st_uid, status.st_gid]
    return record if change.mode is None else {**record, "mode": change.mode}
