"""What a session stores: a tree of entries. Field names are the session file's, in snake case."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal

from ama.domain.conversation.messages import Content, Message
from ama.domain.errors import SessionError, UsageError
from ama.domain.models.model import ThinkingLevel
from ama.domain.phrase import phrase, with_commas
from ama.domain.usage import Usage
from ama.domain.value import compact_value, value
from ama.domain.version import VERSION

EditReason = Literal["prune", "cost", "abort", "retry", "overflow", "manual", "image_budget"]
"""`prune` makes room in the window, and `cost` is pruning to save money."""

TASK_MARK = "ama.task"
"""The `custom_type` of a sub-task session's first entry."""
_MOST_NAMED = 5


@value
class ModelChange:
    type: ClassVar[str] = "model_change"
    provider: str
    model_id: str
    channel: str | None = None


@value
class ThinkingLevelChange:
    type: ClassVar[str] = "thinking_level_change"
    thinking_level: ThinkingLevel


@value
class Compaction:
    """A summary that replaces all before the first kept entry; everything, if that id is empty."""

    type: ClassVar[str] = "compaction"
    summary: str
    first_kept_entry_id: str
    tokens_before: int
    usage: Usage | None = None
    details: Any = None


@value
class BranchSummary:
    type: ClassVar[str] = "branch_summary"
    from_id: str
    summary: str
    usage: Usage | None = None
    details: Any = None


@value
class ContextEdit:
    """Replaces the text of an earlier entry for the model. The entry itself stays as it is."""

    type: ClassVar[str] = "context_edit"
    target_id: str
    replacement: str | None
    """None drops the target, and is written as null."""
    reason: EditReason

    @property
    def is_pruning(self) -> bool:
        return self.reason in ("prune", "cost")


@value
class SideUsage:
    """A billed request that left no message: `cache_warm`, or `summary` for one that failed."""

    type: ClassVar[str] = "usage"
    kind: str
    provider: str
    model: str
    usage: Usage


@value
class Custom:
    """Data that is saved with the session and never sent to the model."""

    type: ClassVar[str] = "custom"
    custom_type: str
    data: Any = None


@value
class CustomMessage:
    """A note for the model that the user did not type."""

    type: ClassVar[str] = "custom_message"
    custom_type: str
    content: Content
    display: bool = False
    details: Any = None


@value
class Label:
    type: ClassVar[str] = "label"
    target_id: str
    label: str | None = None


@value
class SessionInfo:
    type: ClassVar[str] = "session_info"
    name: str | None = None


@value
class Unknown:
    """An entry of a later version: kept whole, and never shown to a model."""

    fields: Mapping[str, Any]


Item = (
    Message
    | ModelChange
    | ThinkingLevelChange
    | Compaction
    | BranchSummary
    | ContextEdit
    | SideUsage
    | Custom
    | CustomMessage
    | Label
    | SessionInfo
    | Unknown
)


@compact_value
class Entry:
    id: str
    parent_id: str | None
    timestamp: int
    """Epoch milliseconds."""
    item: Item


@value
class SessionHeader:
    id: str
    timestamp: int
    cwd: str
    parent_session: str | None = None
    """The path of the session that this one was forked or started from."""
    one_shot: bool = False
    """Whether it was started for a single prompt, as `ama -p` does."""
    agent_version: str = VERSION
    """The release of ama that started it."""


def pick_session(name: str, paths_by_id: Mapping[str, str]) -> str | None:
    """The path of the session whose id is `name`, or starts with it."""
    if name in paths_by_id:
        return paths_by_id[name]
    ids = sorted(session_id for session_id in paths_by_id if name and session_id.startswith(name))
    if len(ids) > 1:
        named = with_commas((*ids[:_MOST_NAMED], "…" if len(ids) > _MOST_NAMED else ""))
        raise SessionError(
            phrase(
                "{count} session ids start with '{name}': {named}. Give more of the id.",
                count=len(ids),
                name=name,
                named=named,
            ),
            code="session_ambiguous",
        )
    return paths_by_id[ids[0]] if ids else None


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
            raise UsageError(
                phrase(
                    "This session has no entry '{entry_id}'. List its entries first.",
                    entry_id=entry_id,
                )
            )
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
