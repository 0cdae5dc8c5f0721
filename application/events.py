"""The one stream of events that every face renders. `type` is the name on the wire."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ama.application.ports.tools import ToolOutput
from ama.domain.cache.record import MissCause
from ama.domain.conversation.compaction import Trigger
from ama.domain.conversation.entries import Entry
from ama.domain.conversation.messages import (
    AssistantMessage,
    Message,
    StopReason,
    ToolResultMessage,
)
from ama.domain.conversation.stream import BlockEvent
from ama.domain.models.model import ModelRef, ThinkingLevel
from ama.domain.notice import Level, Notice
from ama.domain.permissions.action import Preview, Verdict
from ama.domain.settings import PermissionMode
from ama.domain.usage import QuotaWindow, Usage
from ama.domain.value import value

Decision = Literal["allow", "deny", "allow_session", "allow_always"]
StartReason = Literal["startup", "resume", "new", "fork"]


@value
class SessionStart:
    session_id: str
    session_file: str | None
    cwd: str
    reason: StartReason
    type: Literal["session_start"] = "session_start"


@value
class SessionChanged:
    session_id: str
    session_file: str | None
    type: Literal["session_changed"] = "session_changed"


@value
class BeforeAgentStart:
    prompt: str
    type: Literal["before_agent_start"] = "before_agent_start"


@value
class Milestone:
    type: Literal["agent_start", "turn_start", "agent_before_settle"]


@value
class MessageStart:
    message: Message
    type: Literal["message_start"] = "message_start"


@dataclass(slots=True)
class MessageUpdate:
    assistant_message_event: BlockEvent
    type: Literal["message_update"] = "message_update"


@value
class MessageEnd:
    message: Message
    type: Literal["message_end"] = "message_end"


@value
class TurnEnd:
    message: AssistantMessage
    tool_results: tuple[ToolResultMessage, ...] = ()
    type: Literal["turn_end"] = "turn_end"


@value
class AgentEnd:
    stop_reason: StopReason
    will_retry: bool = False
    type: Literal["agent_end"] = "agent_end"


@value
class AgentSettled:
    warning: str | None = None
    type: Literal["agent_settled"] = "agent_settled"


@value
class ToolExecutionStart:
    tool_call_id: str
    tool_name: str
    args: Mapping[str, Any]
    parent_tool_call_id: str | None = None
    """Set if a script makes the call: the id of its `codemode` call."""
    type: Literal["tool_execution_start"] = "tool_execution_start"


@value
class ToolExecutionUpdate:
    tool_call_id: str
    tool_name: str
    partial: str
    type: Literal["tool_execution_update"] = "tool_execution_update"


@value
class ToolExecutionEnd:
    tool_call_id: str
    tool_name: str
    result: ToolOutput
    is_error: bool
    denied: bool | None = None
    parent_tool_call_id: str | None = None
    verdict: Verdict | None = None
    """Why it was denied."""
    type: Literal["tool_execution_end"] = "tool_execution_end"


@value
class QueueUpdate:
    steering: tuple[str, ...]
    follow_up: tuple[str, ...]
    type: Literal["queue_update"] = "queue_update"


@value
class CompactionResult:
    summary: str
    first_kept_entry_id: str
    tokens_before: int
    tokens_after: int
    usage: Usage | None


@value
class CompactionStart:
    trigger: Trigger
    type: Literal["compaction_start"] = "compaction_start"


@value
class CompactionEnd:
    trigger: Trigger
    result: CompactionResult | None = None
    aborted: bool = False
    will_retry: bool = False
    error: str | None = None
    type: Literal["compaction_end"] = "compaction_end"


@value
class AutoRetryStart:
    attempt: int
    max_attempts: int
    delay_ms: int
    error_message: str
    type: Literal["auto_retry_start"] = "auto_retry_start"


@value
class AutoRetryEnd:
    success: bool
    attempt: int
    final_error: str | None = None
    type: Literal["auto_retry_end"] = "auto_retry_end"


@value
class ModelChanged:
    model: ModelRef
    type: Literal["model_changed"] = "model_changed"


@value
class ThinkingLevelChanged:
    level: ThinkingLevel
    type: Literal["thinking_level_changed"] = "thinking_level_changed"


@value
class PermissionModeChanged:
    mode: PermissionMode
    type: Literal["permission_mode_changed"] = "permission_mode_changed"


@value
class ModelFallback:
    from_: ModelRef
    to: ModelRef
    reason: str
    reread_tokens: int
    reread_cost: float | None
    code: str
    """That of the failure, or `model_may_be_back`."""
    type: Literal["model_fallback"] = "model_fallback"


@value
class LimitReached:
    kind: Literal["turns", "cost", "repeats"]
    value: float
    limit: float
    type: Literal["limit_reached"] = "limit_reached"


@value
class EntryAppended:
    entry: Entry
    type: Literal["entry_appended"] = "entry_appended"


@value
class HookExecuted:
    event: str
    command: str
    exit_code: int | None
    """None if it was killed."""
    duration_ms: int
    type: Literal["hook_executed"] = "hook_executed"


@value
class CallReference:
    tool_call_id: str
    task: str | None = None
    """The description of the sub-task that made the call."""


@value
class PermissionRequest:
    request_id: str
    tool_name: str
    input: Mapping[str, Any]
    reason: Literal["mode", "dangerous", "hook"]
    hook_reason: str | None
    timeout_ms: int
    """0: it waits for as long as it takes."""
    preview: Preview | None
    context: CallReference
    rules: tuple[str, ...]
    """What an answer for the session, or for always, would allow; nothing, if it is dangerous."""
    verdict: Verdict
    """Why it asks, as a code."""
    wider_rules: tuple[str, ...] = ()
    """What an answer may choose instead of `rules`: a command's prefix, all edits, or a folder."""
    everyday_rules: tuple[str, ...] = ()
    """Wider still, for a command such as `make test`: the others that check, build or serve."""
    type: Literal["permission_request"] = "permission_request"

    @property
    def rules_to_offer(self) -> tuple[str, ...]:
        """There are none where the question is asked in spite of the rules."""
        return self.rules if self.reason == "mode" else ()


@value
class PermissionResolved:
    request_id: str
    decision: Decision
    type: Literal["permission_resolved"] = "permission_resolved"


@value
class CacheMiss:
    missed_tokens: int
    missed_cost: float | None
    reason: MissCause
    detail: str | None
    where: str | None
    idle_ms: int
    advice: str | None
    change: Notice | None
    fix: Notice | None
    type: Literal["cache_miss"] = "cache_miss"


@value
class CacheWarm:
    phase: Literal["scheduled", "sent", "stopped"]
    next_warm_at: int | None = None
    usage: Usage | None = None
    cost: float | None = None
    reason: str | None = None
    type: Literal["cache_warm"] = "cache_warm"


@value
class ContextPressure:
    percent: float
    threshold: int
    remaining_tokens: int | None
    estimated_turns_left: int | None
    type: Literal["context_pressure"] = "context_pressure"


@value
class QuotaUpdate:
    provider: str
    plan_type: str | None
    primary: QuotaWindow | None
    secondary: QuotaWindow | None
    type: Literal["quota_update"] = "quota_update"


@value
class Notification:
    level: Level
    message: str
    """In English."""
    code: str
    fields: Mapping[str, Any]
    type: Literal["notification"] = "notification"


Event = (
    SessionStart
    | SessionChanged
    | BeforeAgentStart
    | Milestone
    | MessageStart
    | MessageUpdate
    | MessageEnd
    | TurnEnd
    | AgentEnd
    | AgentSettled
    | ToolExecutionStart
    | ToolExecutionUpdate
    | ToolExecutionEnd
    | QueueUpdate
    | CompactionStart
    | CompactionEnd
    | AutoRetryStart
    | AutoRetryEnd
    | ModelChanged
    | ThinkingLevelChanged
    | PermissionModeChanged
    | ModelFallback
    | LimitReached
    | EntryAppended
    | HookExecuted
    | PermissionRequest
    | PermissionResolved
    | CacheMiss
    | CacheWarm
    | ContextPressure
    | QuotaUpdate
    | Notification
)
Listener = Callable[[Event], None]
