"""Puts back the protected paths that no mount can guard: links, and names that do not exist.

A placeholder would guard a missing name, but one called AGENTS.md would be in the way of every
`*.md`, and would mislead whoever lists the folder.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import count


class Repair:
    """Make it before a command starts, and call it once the command has ended."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._before = {
            path: _link_at(path)
            for path in paths
            if os.path.islink(path) or not os.path.lexists(path)
        }

    def __call__(self) -> str:
        """Returns a note for the model; empty if nothing had changed."""
        notes = []
        for path, link in self._before.items():
            folder = os.path.dirname(path)
            # A folder that has become a link could lead this change out of the sandbox.
            if os.path.realpath(folder) == folder:
                with suppress(OSError):
                    notes += _put_back(path, link)
        if not notes:
            return ""
        return (
            f"[The sandbox protects git's and an agent's config, so {', and '.join(notes)}. "
            "To change such a file, use write or outsideSandbox: true, which ask the user.]"
        )


def _link_at(path: str) -> str | None:
    return os.readlink(path) if os.path.islink(path) else None


def _put_back(path: str, link: str | None) -> list[str]:
    """Nothing is deleted: the user may have made the file while the command ran."""
    if link is not None and _link_at(path) == link:
        return []
    done = []
    if os.path.lexists(path):
        names = (f"{path}.proposed{number or ''}" for number in count())
        os.rename(path, aside := next(name for name in names if not os.path.lexists(name)))
        done.append(f"the new {path} was renamed to {os.path.basename(aside)}")
    if link is not None:
        os.symlink(link, path)
        done.append(f"the link {path} was restored")
    return done
