"""The `glob` and `ls` tools: files by a pattern, or those of one folder."""

import asyncio
import os
import re

from ama.adapters.tools.search import FileFilter, Query, permitted, search
from ama.adapters.tools.specs import Glob, Ls
from ama.adapters.tools.text_file import listing, take
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Action
from ama.domain.text import well_formed

GLOB_LIMIT = 200
LS_LIMIT = 500
MAX_FILES = 500_000


def plan_glob(arguments: Glob, workspace: Workspace) -> PlannedCall:
    # The folders before the first wildcard are where the search starts, and what is judged.
    folder, slash, _ = re.split(r"[*?\[{!\\]", arguments.pattern)[0].rpartition("/")
    pattern = arguments.pattern[len(folder + slash) :] or "**"
    root = workspace.resolve(os.path.join(arguments.path, folder + slash))
    action = Action("glob", "read", root, searches=True)
    files = FileFilter(f"./{pattern}" if slash else pattern, root)

    async def run(context: ToolContext) -> ToolOutput:
        if not os.path.isdir(root):
            raise ToolError(f"{workspace.shown(root)} is not a folder.")
        listed: list[str] = []

        def add(record: bytes) -> bool:
            listed.append(os.fsdecode(record))
            return len(listed) >= MAX_FILES

        query = Query(root, files.file_names)
        unfinished = await search(query, add, workspace.cwd, workspace.environ)
        if len(listed) >= MAX_FILES:
            unfinished = f"Stopped after {MAX_FILES} files, unfinished. Narrow the path."
        lines, more = await asyncio.to_thread(choose, listed, context)
        note = "More files match. Narrow the pattern or raise limit." if more else ""
        return listing(context, lines, note, unfinished, if_none="No files match.")

    def choose(listed: list[str], context: ToolContext) -> tuple[list[str], bool]:
        newest_first = sorted(sorted(filter(files.accepts, listed)), key=_age)
        paths = filter(permitted(action, context), newest_first)
        names = (well_formed(workspace.shown(path)) for path in paths)
        return take(names, *workspace.room(context, arguments.limit, GLOB_LIMIT))

    return PlannedCall(action, run)


def _age(path: str) -> int:
    try:
        return -os.stat(path).st_mtime_ns
    except OSError:
        return 0


def plan_ls(arguments: Ls, workspace: Workspace) -> PlannedCall:
    folder = workspace.resolve(arguments.path)

    def list_folder(context: ToolContext) -> ToolOutput:
        paths = ((name, os.path.join(folder, name)) for name in sorted(os.listdir(folder)))
        names = (
            well_formed(name) + ("/" if os.path.isdir(path) else "")
            for name, path in paths
            if context.judge(Action("ls", "read", path)).decision != "deny"
        )
        lines, more = take(names, *workspace.room(context, arguments.limit, LS_LIMIT))
        note = "More entries exist. Raise limit or use glob." if more else ""
        return listing(context, lines, note, if_none="The folder is empty.")

    async def run(context: ToolContext) -> ToolOutput:
        return await asyncio.to_thread(list_folder, context)

    return PlannedCall(Action("ls", "read", folder, searches=True), run)
