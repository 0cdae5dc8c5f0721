"""Path globs: `*`, `?` and `[...]` within a name, `**` across folders. Never backtracks."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase


def escape(text: str) -> str:
    """A pattern that matches only `text`."""
    return re.sub(r"[*?\[]", r"[\g<0>]", text)


def names(path: str) -> tuple[str, ...]:
    return tuple(name for name in path.replace(os.sep, "/").split("/") if name not in ("", "."))


def matches(pattern: Sequence[str], path: Sequence[str]) -> bool:
    """Whether the path matches the pattern. Split both with `names` first."""
    if pattern and path and not fnmatchcase(path[-1], pattern[-1]):
        return False
    reached = [0]
    for part in pattern:
        if part == "**":
            reached = list(range(reached[0], len(path) + 1))
        else:
            reached = [at + 1 for at in reached if at < len(path) and fnmatchcase(path[at], part)]
        if not reached:
            return False
    return reached[-1] == len(path)


def is_within(path: str, folder: str) -> bool:
    inner, outer = os.path.normcase(path), os.path.normcase(folder).rstrip(os.sep)
    return inner == outer or inner.startswith(outer + os.sep)


def with_home(path: str, home: str) -> str:
    """The path with a leading `~` replaced by `home`. `~name` is a plain name."""
    return home + path[1:] if path == "~" or path.startswith("~/") else path
