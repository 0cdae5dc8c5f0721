"""The shapes that ama sends. A field that is None is left out, unless it is marked `NULL`."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, Literal

from ama.application.ports.tools import JobState
from ama.application.session.inbox import QueueMode
from ama.domain.conversation.entries import Entry
from ama.domain.conversation.messages import Content, Message
from ama.domain.mcp.server import McpServerState
from ama.domain.models.model import ModelRef, ThinkingLevel
from ama.domain.models.request import KeySource
from ama.domain.permissions.action import Access
from ama.domain.settings import PermissionMode, WarmingMode
from ama.domain.value import value
from ama.domain.version import VERSION

NULL = {"nullable": True}


@value
class Hello:
    type: Literal["hello"] = "hello"
    protocol_version: Literal[1] = 1
    agent: Literal["ama"] = "ama"
    version: str = VERSION
    capabilities: Sequence[str] = ("approvals", "images", "hooks")


@value
class Failure:
    id: str | None
    command: str
    error: str
    code: str
    type: Literal["response"] = "response"
    success: Literal[False] = False


@value
class Nothing:
    pass


@value
class Taken:
    disposition: Literal["started", "queued"]


@value
class Queued:
    steering: Sequence[str]
    follow_up: Sequence[str]


@value
class QueueModeSet:
    mode: QueueMode


@value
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


@value
class CustomNote:
    custom_type: str
    content: Content
    display: bool
    details: Any
    role: Literal["custom"] = "custom"


@value
class CompactionNote:
    summary: str
    tokens_before: int
    role: Literal["compactionSummary"] = "compactionSummary"


@value
class BranchNote:
    summary: str
    from_id: str
    role: Literal["branchSummary"] = "branchSummary"


ContextMessage = Message | CustomNote | CompactionNote | BranchNote


@value
class Messages:
    messages: Sequence[ContextMessage]


@value
class LastText:
    text: str | None = field(metadata=NULL)


@value
class ModelSet:
    model: ModelRef


@value
class ModelRow:
    provider: str
    id: str
    name: str
    has_key: bool
    key_source: KeySource
    context_window: int | None
    max_tokens: int
    reasoning: bool
    input: Sequence[Literal["text", "image"]]


@value
class Models:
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


@value
class McpServers:
    servers: tuple[McpServerState, ...]


@value
class Jobs:
    jobs: tuple[JobState, ...]


@value
class MovedToBackground:
    moved: bool


@value
class Plan:
    plan: str | None = field(metadata=NULL)


@value
class Level:
    level: ThinkingLevel


@value
class Levels:
    levels: Sequence[ThinkingLevel]


@value
class Enabled:
    enabled: bool


@value
class RetryAborted:
    aborted: bool


@value
class Switched:
    session_id: str
    session_file: str | None = field(metadata=NULL)


@value
class ForkPoint:
    entry_id: str
    text: str


@value
class ForkPoints:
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


@value
class Tree:
    tree: Sequence[TreeNode]


@value
class Named:
    name: str


@value
class Capabilities:
    capabilities: Sequence[str]


@value
class Accepted:
    accepted: bool


@value
class PermissionModeSet:
    mode: PermissionMode


@value
class ToolRow:
    name: str
    description: str
    parameters: Mapping[str, Any]
    permission: Access
    active: bool


@value
class Tools:
    tools: Sequence[ToolRow]


@value
class ToolNames:
    names: Sequence[str]


@value
class CommandRow:
    name: str
    description: str | None
    source: Literal["template", "skill"]


@value
class SlashCommands:
    commands: Sequence[CommandRow]


@value
class SkillRow:
    name: str
    description: str
    location: str


@value
class Skills:
    skills: Sequence[SkillRow]
