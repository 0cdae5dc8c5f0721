"""Completions of commands, their arguments and `@files`."""

import asyncio
import heapq
import os
import re
import time
from collections.abc import Iterable, Sequence

from ama.common.commands.table import own_commands
from ama.common.language import translate
from ama.terminal.app import TerminalApp
from ama.terminal.commands.table import COMMANDS
from ama.terminal.ui import Suggestion

_MAX_FILES = 50
_LISTING_LIFE_S = 10


def best_paths(paths: Iterable[str], query: str) -> list[str]:
    """Those that hold the query: by the start of their name first, then shallow before deep."""
    query = query.casefold()

    def rank(path: str) -> tuple[bool, bool, int, str]:
        name = path.rpartition("/")[2].casefold()
        return not name.startswith(query), query not in name, path.count("/"), path

    fitting = (path for path in paths if query in path.casefold() and path.isprintable())
    return heapq.nsmallest(_MAX_FILES, fitting, key=rank)


class Suggester:
    def __init__(self, app: TerminalApp) -> None:
        self._app = app
        self._listing: asyncio.Future[Sequence[str]] | None = None
        self._listed_at = 0.0

    async def __call__(self, typed: str) -> Sequence[Suggestion]:
        if re.fullmatch(r"/[\w:-]*", typed):
            known = [Suggestion(name, translate(each.summary)) for name, each in COMMANDS.items()]
            known += (Suggestion(name, about) for name, about in own_commands(self._app.session))
            found = [each for each in known if typed[1:] in each.text]
            return sorted(found, key=lambda s: (s.text != typed, not s.text.startswith(typed)))
        if (argument := re.fullmatch(r"(/\w+) +(.*)", typed)) and argument[1] in COMMANDS:
            return self._arguments(argument[1], argument[2])
        if mention := re.search(r"(?:^|\s)@(\S*)\Z", typed[-1024:]):
            paths = await self._paths(mention[1])
            return [Suggestion(f'@"{path}"' if " " in path else f"@{path}") for path in paths]
        return ()

    def _arguments(self, name: str, typed: str) -> list[Suggestion]:
        choices = COMMANDS[name].choices(self._app, typed)
        word_start = typed.rfind(" ") + 1
        return [Suggestion(choice[word_start:]) for choice in choices if choice.startswith(typed)]

    async def _paths(self, query: str) -> list[str]:
        if query.startswith(("/", "~/", "./", "../")):
            folder, slash, start = query.rpartition("/")
            with os.scandir(self._app.path_of(folder + slash)) as entries:
                names = [
                    f"{e.name}/" if e.is_dir() else e.name
                    for e in entries
                    if e.name.startswith(start)
                ]
            return [folder + slash + name for name in sorted(names) if name.isprintable()]
        if self._listing is None or time.monotonic() - self._listed_at > _LISTING_LIFE_S:
            self._listing = asyncio.ensure_future(self._app.services.list_project_files())
            self._listed_at = time.monotonic()
        # Each key cancels the completion before it, but they share one listing.
        return best_paths(await asyncio.shield(self._listing), query)
