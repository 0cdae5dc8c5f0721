"""The `grep` tool: finds lines in files."""

import os
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from ama.adapters.tools.search import MAX_FILE_BYTES, FileFilter, Query, permitted, search
from ama.adapters.tools.specs import Grep
from ama.adapters.tools.text_file import clip_line, listing, open_regular
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.errors import ToolError
from ama.domain.globs import is_within
from ama.domain.permissions.action import Action
from ama.domain.text import well_formed

DEFAULT_LIMIT = 100
MAX_LINE_CHARS = 500


def plan_grep(arguments: Grep, workspace: Workspace) -> PlannedCall:
    if not re.fullmatch(r"[^\0\n]+", arguments.pattern):
        raise ToolError("pattern must be one line of text. A match cannot span lines.")
    root = workspace.resolve(arguments.path)
    action = Action("grep", "read", root, searches=True)
    files = FileFilter(_below(root, arguments.glob, workspace) or "*", root)
    query = Query(
        root,
        files.file_names,
        arguments.pattern,
        arguments.literal,
        arguments.ignore_case,
        0 if arguments.files_only or arguments.count else arguments.context,
        arguments.files_only and not arguments.count,
    )

    async def run(context: ToolContext) -> ToolOutput:
        _check_root(root)
        permits = permitted(action, context)

        @lru_cache(maxsize=1)
        def shows(path: str) -> bool:
            # What follows a line break in a file's name would pass for a path of its own.
            is_real = is_within(path, root) and "\n" not in path
            return is_real and files.accepts(path) and permits(path)

        hits = _Hits(arguments, shows, workspace, context)
        unfinished = await search(query, hits.add, workspace.cwd, workspace.environ)
        more = "More matches exist. Narrow the search or raise limit." if hits.is_full else ""
        if_none = "" if unfinished else _no_matches(arguments)
        return listing(context, hits.lines(), more, unfinished, if_none=if_none)

    return PlannedCall(action, run)


def _no_matches(arguments: Grep) -> str:
    """Models also write the syntax of the grep program, which here means other things."""
    if not arguments.literal and {"|", "<", ">"} & set(re.findall(r"\\(.)", arguments.pattern)):
        return r"No matches. This is not GNU grep: write | for \|, and \b for \< and \>."
    return "No matches."


def _below(root: str, glob: str, workspace: Workspace) -> str:
    """The glob as seen from `root`. For ripgrep, models write it from the working folder."""
    negation, pattern = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    for folder in (root, workspace.shown(root), f"./{workspace.shown(root)}"):
        is_nested = not os.path.isabs(folder) and os.path.isdir(os.path.join(root, folder))
        if pattern.startswith(f"{folder}/") and not is_nested:
            return f"{negation}.{pattern.removeprefix(folder)}"
    return glob


def _check_root(root: str) -> None:
    if not os.path.isdir(root):
        with open_regular(root) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise ToolError(f"{root} is over 2 MB. Use bash to search it.")


class _Hits:
    """The matching lines that may be shown, up to the limit and the room for a result."""

    def __init__(
        self,
        arguments: Grep,
        shows: Callable[[str], bool],
        workspace: Workspace,
        context: ToolContext,
    ) -> None:
        self._files_only = arguments.files_only or arguments.count
        self._shows_counts = arguments.count
        self._counts = Counter[str]()
        self._shows = shows
        self._workspace = workspace
        self._matches_left, self._chars_left = workspace.room(
            context, arguments.limit, DEFAULT_LIMIT
        )
        self._line_chars = MAX_LINE_CHARS if context.for_model else self._chars_left
        self._found: list[tuple[str, int, str]] = []
        self.is_full = False

    def add(self, record: bytes) -> bool:
        parts = re.match(rb"([^\0]+)\0(\d+)([:-])", record)
        if not parts or not self._shows(path := os.fsdecode(parts[1])):
            return False
        name, number, mark = self._workspace.shown(path), int(parts[2]), parts[3].decode()
        line = name = well_formed(name)
        self._counts[name] += 1
        if self._files_only and self._counts[name] > 1:
            return False
        if not self._files_only:
            text = record[parts.end() :].decode(errors="replace").removesuffix("\r")
            text = clip_line(text, self._line_chars, self._workspace.secrets)
            line = f"{name}{mark}{number}{mark} {text}"
        self._matches_left -= mark == ":"
        self._chars_left -= len(line) + 1
        self.is_full = self._matches_left < 0 or (self._chars_left < 0 and bool(self._found))
        if not self.is_full:
            self._found.append((name, number, line))
        return self.is_full

    def lines(self) -> list[str]:
        found = sorted(self._found)
        if self._shows_counts:
            return [f"{name}:{self._counts[name]}" for name, _, _ in found]
        return [line for _, _, line in found]
