"""Undo: taking back the last prompt, and what the tools wrote in answer to it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from zlib import crc32

from ama.application.ports.tools import BuiltinTools, FileChange, FileDiff, FileUndo
from ama.application.session.branches import Branches
from ama.application.tools.toolbox import Toolbox
from ama.domain.conversation.entries import Custom, Entry
from ama.domain.conversation.messages import (
    NEVER_RAN,
    ToolResultMessage,
    UserMessage,
    file_changes,
    text_of,
)
from ama.domain.conversation.tally import TASK_REPORT
from ama.domain.errors import UsageError
from ama.domain.phrase import joined, phrase
from ama.domain.value import component, value

SCRIPT_CHANGES = "ama.script_changes"
"""An entry that keeps the changes of an aborted script, as a sub-task's report does."""


@value
class UndoPlan:
    """What an undo would do, for a face to show."""

    id: str
    """Confirms this plan and no other."""
    prompt: str
    files: tuple[FileUndo, ...]
    ran_commands: bool
    """A command is not undone, so a file that undo deletes may be the last copy of its text."""
    needs_confirmation: bool


@value
class Undone:
    """What an undo did."""

    prompt: str
    files: tuple[FileUndo, ...]
    ran_commands: bool
    copies_folder: str | None
    """Holds each file that was overwritten or deleted, as it was just before."""


@value
class SessionDiff:
    """What the file tools have changed in a session, on any of its branches."""

    files: tuple[FileDiff, ...]
    ran_commands: bool
    """A file that only a command has changed is not among `files`."""


@component
class UndoTurn:
    """Plans and carries out an undo. One that cannot take back the whole turn needs a yes."""

    branches: Branches
    toolbox: Toolbox
    files: BuiltinTools

    def plan(self) -> UndoPlan:
        prompt, turn = self._last_turn()
        files = self.files.plan_undo(_file_changes(turn))
        ran_commands = _ran_commands(turn, self.toolbox)
        is_partial = ran_commands or any(file.is_left for file in files)
        plan_id = f"{crc32(ascii((turn[-1].id, files)).encode()):08x}"
        return UndoPlan(plan_id, prompt, files, ran_commands, needs_confirmation=is_partial)

    async def __call__(self, confirm: str | None) -> Undone:
        """`confirm` is the id of the plan that the user agreed to."""
        plan = self.plan()
        if confirm != plan.id and (confirm or plan.needs_confirmation):
            cause = (
                phrase("Things have changed since, so nothing was undone.")
                if confirm
                else phrase("Only part of the turn can be undone, so nothing was undone.")
            )
            advice = phrase("Get the plan of the undo, and confirm its id.")
            raise UsageError(joined((cause, advice)), code="undo_unconfirmed")
        _, turn = self._last_turn()
        copies_folder = self.files.undo(_file_changes(turn), plan.files)
        await self.branches.move(turn[0].parent_id)
        return Undone(plan.prompt, plan.files, plan.ran_commands, copies_folder)

    def _last_turn(self) -> tuple[str, Sequence[Entry]]:
        branch = self.branches.transcript.tree.branch()
        for position in reversed(range(len(branch))):
            item = branch[position].item
            if isinstance(item, UserMessage) and item.origin != "steer":
                return text_of(item.content), branch[position:]
        raise UsageError(phrase("There is no turn to undo."), code="nothing_to_undo")


def session_diff(entries: Sequence[Entry], toolbox: Toolbox, files: BuiltinTools) -> SessionDiff:
    return SessionDiff(files.diff(_file_changes(entries)), _ran_commands(entries, toolbox))


def undo_record(entries: Sequence[Entry], toolbox: Toolbox) -> dict[str, Any]:
    """What a sub-task's report must keep, so that its parent's turn can be undone."""
    changes = [
        {"toolName": result.tool_name, "details": result.details}
        for result in _results(entries)
        if file_changes(result.details)
    ]
    return {"changes": changes, "ranCommands": _ran_commands(entries, toolbox)}


def _file_changes(entries: Sequence[Entry]) -> list[FileChange]:
    return [change for result in _results(entries) for change in file_changes(result.details)]


def _ran_commands(entries: Sequence[Entry], toolbox: Toolbox) -> bool:
    """When in doubt, yes: the tool may be gone, or a sub-task's report may not say."""
    harmless = {name for name, tool in toolbox.known.items() if tool.access != "execute"}
    ran = (result for result in _results(entries) if result.details != {NEVER_RAN: True})
    return any(result.tool_name not in harmless for result in ran) or any(
        _report(entry).get("ranCommands", True) for entry in entries if _report(entry)
    )


def _results(entries: Sequence[Entry]) -> Iterator[ToolResultMessage]:
    """Those of sub-tasks too, as far as their reports keep them."""
    for entry in entries:
        if isinstance(entry.item, ToolResultMessage):
            yield entry.item
        elif isinstance(changes := _report(entry).get("changes"), list):
            for change in changes:
                match change:
                    case {"toolName": str(name), "details": details}:
                        yield ToolResultMessage("", name, (), details=details)


def _report(entry: Entry) -> Mapping[str, Any]:
    match entry.item:
        case Custom(custom_type=kind, data=dict(data)) if kind in (TASK_REPORT, SCRIPT_CHANGES):
            return data
    return {}
