"""The `ls` tool: lists one folder."""

import asyncio
import os

from ama.adapters.tools.lines import answer, take
from ama.adapters.tools.specs import Ls
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.permissions.action import Action
from ama.domain.text import well_formed

DEFAULT_LIMIT = 500


def plan_ls(arguments: Ls, workspace: Workspace) -> PlannedCall:
    folder = workspace.resolve(arguments.path)

    def list_folder(context: ToolContext) -> ToolOutput:
        paths = ((name, os.path.join(folder, name)) for name in sorted(os.listdir(folder)))
        names = (
            well_formed(name) + ("/" if os.path.isdir(path) else "")
            for name, path in paths
            if context.judge(Action("ls", "read", path)).decision != "deny"
        )
        lines, more = take(names, arguments.limit or DEFAULT_LIMIT, workspace.max_chars)
        note = "More entries exist. Raise limit or use glob." if more else ""
        return answer(lines or ["The folder is empty."], note)

    async def run(context: ToolContext) -> ToolOutput:
        return await asyncio.to_thread(list_folder, context)

    return PlannedCall(Action("ls", "read", folder), run)
