"""The shapes that ama sends. A field that is None is left out, unless it is marked `NULL`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ama.application.agent.inbox import QueueMode
from ama.domain.conversation.entries import Entry
from ama.domain.conversation.messages import Content, Message
from ama.domain.models.credential import KeySource
from ama.domain.models.model import ModelRef, ThinkingLevel
from ama.domain.permissions.action import Access
from ama.domain.settings import PermissionMode, WarmingMode
from ama.domain.value import value
from ama.domain.version import VERSION

NULL = {"nullable": True}


class Hello(NamedTuple):
    type: Literal["hello"] = "hello"
    protocol_version: Literal[1] = 1
    agent: Literal["ama"] = "ama"
    version: str = VERSION
    capabilities: Sequence[str] = ("approvals", "images", "hooks")


class Failure(NamedTuple):
    id: str | None
    command: str
    error: str
    code: str
    type: Literal["response"] = "response"
    success: Literal[False] = False


class Nothing(NamedTuple):
    pass


class Taken(NamedTuple):
    disposition: Literal["started", "queued"]


class Queued(NamedTuple):
    steering: Sequence[str]
    follow_up: Sequence[str]


class QueueModeSet(NamedTuple):
    mode: QueueMode


@dataclass(frozen=True, kw_only=True)
class State:
    is_streaming: bool
    is_compacting: bool
    is_retrying: bool
    model: ModelRef | None
    thinking_level: ThinkingLevel
    permission_mode: PermissionMode
    session_id: str
    session_file: str | None = field(metadata=NULL)
    cwd: str
    session_name: str | None = field(metadata=NULL)
    message_count: int
    pending_message_count: int
    steering_mode: QueueMode
    follow_up_mode: QueueMode
    auto_compaction: bool
    auto_retry: bool
    warming_mode: WarmingMode


class CustomNote(NamedTuple):
    custom_type: str
    content: Content
    display: bool
    details: Any
    role: Literal["custom"] = "custom"


class CompactionNote(NamedTuple):
    summary: str
    tokens_before: int
    role: Literal["compactionSummary"] = "compactionSummary"


class BranchNote(NamedTuple):
    summary: str
    from_id: str
    role: Literal["branchSummary"] = "branchSummary"


ContextMessage = Message | CustomNote | CompactionNote | BranchNote


class Messages(NamedTuple):
    messages: Sequence[ContextMessage]


@value
class LastText:
    text: str | None = field(metadata=NULL)


class ModelSet(NamedTuple):
    model: ModelRef


class ModelRow(NamedTuple):
    provider: str
    id: str
    name: str
    has_key: bool
    key_source: KeySource
    context_window: int | None
    max_tokens: int
    reasoning: bool
    input: Sequence[Literal["text", "image"]]


class Models(NamedTuple):
    models: Sequence[ModelRow]


@value
class WarmingModeSet:
    mode: WarmingMode


@value
class Moved:
    prompt: str | None
    """The text of the prompt that the session now stands before, if the entry was one."""


@value
class Exported:
    markdown: str


class Level(NamedTuple):
    level: ThinkingLevel


class Levels(NamedTuple):
    levels: Sequence[ThinkingLevel]


class Enabled(NamedTuple):
    enabled: bool


class RetryAborted(NamedTuple):
    aborted: bool


@value
class Switched:
    session_id: str
    session_file: str | None = field(metadata=NULL)


class ForkPoint(NamedTuple):
    entry_id: str
    text: str


class ForkPoints(NamedTuple):
    messages: Sequence[ForkPoint]


@value
class Entries:
    entries: Sequence[Entry]
    leaf_id: str | None = field(metadata=NULL)


@value
class TreeNode:
    entry: Entry
    label: str | None
    children: Sequence["TreeNode"]
    """Last, so that a node's own JSON can be written before its children's."""


class Tree(NamedTuple):
    tree: Sequence[TreeNode]


class Named(NamedTuple):
    name: str


class Capabilities(NamedTuple):
    capabilities: Sequence[str]


class Accepted(NamedTuple):
    accepted: bool


class PermissionModeSet(NamedTuple):
    mode: PermissionMode


class ToolRow(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]
    permission: Access
    active: bool


class Tools(NamedTuple):
    tools: Sequence[ToolRow]


class ToolNames(NamedTuple):
    names: Sequence[str]


class CommandRow(NamedTuple):
    name: str
    description: str | None
    source: Literal["template", "skill"]


class SlashCommands(NamedTuple):
    commands: Sequence[CommandRow]


class SkillRow(NamedTuple):
    name: str
    description: str
    location: str


class Skills(NamedTuple):
    skills: Sequence[SkillRow]
