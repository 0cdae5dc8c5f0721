"""Puts back the protected paths that no mount can guard: links, and names that do not exist.

A placeholder would guard a missing name, but one called AGENTS.md would be in the way of every
`*.md`, and would mislead whoever lists the folder.

It imports only the standard library, since it is also the program that repairs after `kill -9`.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

_RECORD = "repairs"

Repaired = tuple[str, str | None]
"""A path that was put back, and the new name of what had taken its place, if anything had."""


class Repairs:
    """Knows how the paths were before the commands that are running now began."""

    def __init__(self, folder: Path) -> None:
        self._record = folder / _RECORD
        self._links: dict[str, str | None] = {}
        """Where each path led. None if it did not exist."""
        self._commands = 0

    @contextmanager
    def watching(self, paths: Iterable[str]) -> Iterator[None]:
        """Stay in the block while a command runs, and call `run` before leaving it."""
        unguarded = (path for path in paths if os.path.islink(path) or not os.path.lexists(path))
        self._save({path: _link_at(path) for path in unguarded} | self._links)
        self._commands += 1
        try:
            yield
        finally:
            self._commands -= 1
            if not self._commands:
                with suppress(OSError):
                    self._save({})

    def keep(self, path: str) -> None:
        """Leave this path alone, since the user has allowed the change."""
        if path in self._links:
            self._save({other: link for other, link in self._links.items() if other != path})

    def run(self) -> list[Repaired]:
        return _repair(self._links)

    def _save(self, links: dict[str, str | None]) -> None:
        self._links = links
        self._record.write_text(json.dumps(links))


def note_for_model(repaired: Iterable[Repaired]) -> str:
    """Empty if nothing was repaired."""
    notes = [
        f"the new {path} was renamed to {aside}" if aside else f"the link {path} was restored"
        for path, aside in repaired
    ]
    if not notes:
        return ""
    return (
        f"[The sandbox protects git's and an agent's config, so {', and '.join(notes)}. "
        "To change such a file, use write or edit, which ask the user. If git checked it out, "
        "do not commit its loss: restore it with outsideSandbox: true.]"
    )


def _repair(links: Mapping[str, str | None]) -> list[Repaired]:
    repaired = []
    for path, link in links.items():
        folder = os.path.dirname(path)
        is_changed = os.path.lexists(path) if link is None else _link_at(path) != link
        # A folder that has become a link could lead this change out of the sandbox.
        if is_changed and os.path.realpath(folder) == folder:
            with suppress(OSError):
                repaired.append((path, _put_back(path, link)))
    return repaired


def _link_at(path: str) -> str | None:
    return os.readlink(path) if os.path.islink(path) else None


def _put_back(path: str, link: str | None) -> str | None:
    """Nothing is deleted: the user may have made the file while the command ran."""
    aside = None
    if os.path.lexists(path):
        names = (f"{path}.proposed{number or ''}" for number in count())
        os.rename(path, aside := next(name for name in names if not os.path.lexists(name)))
    if link is not None:
        os.symlink(link, path)
    return aside and os.path.basename(aside)


if __name__ == "__main__":
    _repair(json.loads(Path(sys.argv[1], _RECORD).read_text()))
