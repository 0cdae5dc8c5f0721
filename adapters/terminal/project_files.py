import os
from collections.abc import Sequence

from ama.adapters.tools.search import Query, search
from ama.adapters.tools.workspace import Workspace

MAX_FILES = 50_000


async def list_project_files(workspace: Workspace) -> Sequence[str]:
    root_chars = len(os.path.join(workspace.cwd, ""))
    paths: list[str] = []

    def add(record: bytes) -> bool:
        paths.append(os.fsdecode(record)[root_chars:].replace(os.sep, "/"))
        return len(paths) >= MAX_FILES

    await search(Query(workspace.cwd), add, workspace)
    return paths
