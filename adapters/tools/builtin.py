"""The built-in tools. Their code is imported at the first call."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self, assert_never

from ama.adapters.tools import specs
from ama.adapters.tools.arguments import ValueArguments
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import (
    FileChange,
    FileDiff,
    FileUndo,
    PlannedCall,
    Sandbox,
    Tool,
    ToolContext,
    ToolOutput,
)
from ama.domain.conversation.messages import ToolSpec
from ama.domain.errors import ToolError


class LocalTools:
    """The built-in tools, working on this machine."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.jobs = workspace.jobs
        self._tools = {name: _BuiltinTool(name, workspace) for name in specs.BUILT_IN}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        self._workspace.sandbox.close()
        self._workspace.outputs.close()

    def tools(self) -> Mapping[str, Tool]:
        return self._tools

    def for_subtask(self) -> "LocalTools":
        return LocalTools(replace(self._workspace))

    def sandbox(self) -> Sandbox:
        return self._workspace.sandbox()

    def save_output(self, text: str, suffix: str) -> str | None:
        try:
            path = self._workspace.outputs.create(suffix)
            path.write_bytes(text.encode(errors="replace"))
        except OSError:
            return None
        return str(path)

    def forget_reads(self, paths: Iterable[str], from_line: int = 1) -> None:
        for path in paths:
            self._workspace.forget_lines(path, from_line)

    def diff(self, changes: Sequence[FileChange]) -> tuple[FileDiff, ...]:
        from ama.adapters.tools.backups import diff_files

        return diff_files(changes, self._workspace)

    def plan_undo(self, changes: Sequence[FileChange]) -> tuple[FileUndo, ...]:
        from ama.adapters.tools.backups import plan_undo

        return plan_undo(changes, self._workspace)

    def undo(self, changes: Sequence[FileChange], plan: Sequence[FileUndo]) -> str | None:
        from ama.adapters.tools.backups import undo

        return undo(changes, plan, self._workspace)


class _BuiltinTool:
    """Checks a call's arguments, and turns the system's errors into ones for the model."""

    def __init__(self, name: str, workspace: Workspace) -> None:
        kind, self.access, description = specs.BUILT_IN[name]
        self._arguments = ValueArguments(kind)
        description = description.replace("{timeout_ms}", str(workspace.settings.bash_timeout_ms))
        self.spec = ToolSpec(name, description, self._arguments.schema)
        self._workspace = workspace

    def plan(self, arguments: Mapping[str, Any]) -> PlannedCall:
        with _as_tool_error():
            planned = _plan(self._arguments.parse(arguments), self._workspace)

        async def run(context: ToolContext) -> ToolOutput:
            with _as_tool_error():
                path = planned.action.path
                if path and os.path.realpath(path) != path:
                    raise ToolError(f"{path} became a link after it was checked. Call again.")
                return await planned.run(context)

        preview = planned.preview and _as_tool_error()(planned.preview)
        parts = tuple(replace(p, preview=_as_tool_error()(p.preview)) for p in planned.parts)
        return replace(planned, run=run, preview=preview, parts=parts)


def _plan(arguments: specs.Arguments, workspace: Workspace) -> PlannedCall:
    from ama.adapters.tools import bash, change, grep, list_files, patch, read

    match arguments:
        case specs.Read():
            return read.plan_read(arguments, workspace)
        case specs.Write():
            return change.plan_write(arguments, workspace)
        case specs.Edit():
            return change.plan_edit(arguments, workspace)
        case specs.ApplyPatch():
            return patch.plan_patch(arguments, workspace)
        case specs.Bash():
            return bash.plan_bash(arguments, workspace)
        case specs.Grep():
            return grep.plan_grep(arguments, workspace)
        case specs.Glob():
            return list_files.plan_glob(arguments, workspace)
        case specs.Ls():
            return list_files.plan_ls(arguments, workspace)
    assert_never(arguments)


@contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f"{str(error.filename)[:500]}: " if error.filename else ""
        raise ToolError(f"{where}{error.strerror or error}.") from error
