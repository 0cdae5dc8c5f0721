"""Every name that `import ama` offers."""

from ama.application import events
from ama.application.cache.view import SwitchPrice
from ama.application.events import Event, PermissionRequest
from ama.application.host import Host, tool
from ama.application.loop.run_tools import DeniedTool
from ama.application.ports.resources import Approval
from ama.application.ports.tools import JobState
from ama.application.session.run_shell import ShellResult
from ama.application.session.stats import CacheStats, SessionStats, Tokens
from ama.application.session.undo import SessionDiff, Undone, UndoPlan
from ama.domain.cache.warming import WarmingOffer
from ama.domain.conversation.messages import (
    AssistantMessage,
    Image,
    Message,
    Text,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from ama.domain.conversation.stream import BlockEvent
from ama.domain.errors import (
    AmaError,
    Busy,
    ConfigError,
    HostError,
    ModelError,
    SessionError,
    ToolError,
    UsageError,
)
from ama.domain.mcp.server import McpServerState
from ama.domain.models.failure import CallFailed
from ama.domain.report.context import ContextPart, ContextUsage
from ama.sdk.blocking import run
from ama.sdk.client import Client
from ama.sdk.options import CallOptions, ChatMessage, RunOptions
from ama.sdk.results import (
    Aborted,
    BudgetExceeded,
    CutOff,
    InvalidOutput,
    Reply,
    Result,
    Unfinished,
)
from ama.sdk.session import Session
from ama.sdk.stream import Stream

__all__ = [
    "Aborted",
    "AmaError",
    "Approval",
    "AssistantMessage",
    "BlockEvent",
    "BudgetExceeded",
    "Busy",
    "CacheStats",
    "CallFailed",
    "CallOptions",
    "ChatMessage",
    "Client",
    "ConfigError",
    "ContextPart",
    "ContextUsage",
    "CutOff",
    "DeniedTool",
    "Event",
    "Host",
    "HostError",
    "Image",
    "InvalidOutput",
    "JobState",
    "McpServerState",
    "Message",
    "ModelError",
    "PermissionRequest",
    "Reply",
    "Result",
    "RunOptions",
    "Session",
    "SessionDiff",
    "SessionError",
    "SessionStats",
    "ShellResult",
    "Stream",
    "SwitchPrice",
    "Text",
    "Tokens",
    "ToolCall",
    "ToolError",
    "ToolResultMessage",
    "UndoPlan",
    "Undone",
    "Unfinished",
    "UsageError",
    "UserMessage",
    "WarmingOffer",
    "events",
    "run",
    "tool",
]
