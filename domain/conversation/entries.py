"""The entries that a session stores. Field names are those of the session file, in snake case."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from ama.domain.conversation.messages import Content, Message
from ama.domain.errors import SessionError
from ama.domain.models.model import ThinkingLevel
from ama.domain.usage import Usage
from ama.domain.value import value

EditReason = Literal["prune", "abort", "retry", "overflow", "manual", "image_budget"]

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


@dataclass(frozen=True, slots=True)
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


def pick_session(name: str, paths_by_id: Mapping[str, str]) -> str | None:
    """The path of the session whose id is `name`, or starts with it."""
    if name in paths_by_id:
        return paths_by_id[name]
    ids = sorted(session_id for session_id in paths_by_id if name and session_id.startswith(name))
    if len(ids) > 1:
        named = ", ".join(ids[:_MOST_NAMED]) + (", …" if len(ids) > _MOST_NAMED else "")
        raise SessionError(
            f"{len(ids)} session ids start with '{name}': {named}. Give more of the id.",
            code="session_ambiguous",
        )
    return paths_by_id[ids[0]] if ids else None
