"""The tree of a session's entries. A branch is the path from the root to one leaf."""

from collections.abc import Iterable

from ama.domain.conversation.entries import Entry
from ama.domain.errors import UsageError


class SessionTree:
    """Every entry of a session, and the leaf under which the next one goes."""

    def __init__(self, entries: Iterable[Entry] = (), leaf_id: str | None = None) -> None:
        self.by_id = {entry.id: entry for entry in entries}
        self.leaf_id = leaf_id

    def add(self, entry: Entry) -> None:
        self.by_id[entry.id] = entry
        self.leaf_id = entry.id

    def get(self, entry_id: str) -> Entry:
        if entry_id not in self.by_id:
            raise UsageError(f"This session has no entry '{entry_id}'. List its entries first.")
        return self.by_id[entry_id]

    def branch(self) -> list[Entry]:
        return self.path_to(self.leaf_id)

    def path_to(self, entry_id: str | None) -> list[Entry]:
        """The entries from the root down to this one."""
        path: dict[str, Entry] = {}
        # An edited file may link its entries in a ring.
        while entry_id in self.by_id and entry_id not in path:
            path[entry_id] = entry = self.by_id[entry_id]
            entry_id = entry.parent_id
        return list(reversed(path.values()))

    def children(self) -> dict[str | None, list[Entry]]:
        """The entries by parent id, oldest first. Roots are under None."""
        found: dict[str | None, list[Entry]] = {}
        for entry in self.by_id.values():
            parent = entry.parent_id if entry.parent_id in self.by_id else None
            found.setdefault(parent, []).append(entry)
        return found
