import os
from collections.abc import Mapping, Sequence

from ama.adapters.tools.search import Query, search

MAX_FILES = 50_000


async def list_project_files(cwd: str, environ: Mapping[str, str]) -> Sequence[str]:
    cwd = os.path.realpath(cwd)
    root_chars = len(os.path.join(cwd, ""))
    paths: list[str] = []

    def add(record: bytes) -> bool:
        paths.append(os.fsdecode(record)[root_chars:].replace(os.sep, "/"))
        return len(paths) >= MAX_FILES

    await search(Query(cwd), add, cwd, environ)
    return paths
