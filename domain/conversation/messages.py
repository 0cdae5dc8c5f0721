"""Messages and their blocks. Field names are those of the session file, in snake case.

Timestamps are epoch milliseconds.
"""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any, ClassVar, Literal, cast

from ama.domain.cache.record import CacheRecord
from ama.domain.models.model import ThinkingLevel
from ama.domain.usage import Usage
from ama.domain.value import compact_value, value

StopReason = Literal["stop", "length", "toolUse", "aborted", "error", "refusal"]


@compact_value
class Text:
    type: ClassVar[str] = "text"
    text: str
    text_signature: str | None = None


@value
class Image:
    type: ClassVar[str] = "image"
    data: str
    """Bare base64."""
    mime_type: str


@compact_value
class Thinking:
    type: ClassVar[str] = "thinking"
    thinking: str
    thinking_signature: str | None = None
    redacted: bool | None = None


@compact_value
class ToolCall:
    type: ClassVar[str] = "toolCall"
    id: str
    name: str
    arguments: Mapping[str, Any]
    thought_signature: str | None = None
    raw_arguments: str | None = None
    """Set only when the model's arguments were not a JSON object; such a call never runs."""
    namespace: str | None = None


@value
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]


Content = tuple[Text | Image, ...]
ReplyBlock = Text | Thinking | ToolCall


def text_of(blocks: Iterable[ReplyBlock | Image]) -> str:
    return "\n".join(block.text for block in blocks if isinstance(block, Text))


@value
class SystemMessage:
    """The system prompt, or a later change to it: sections replace by name, and None deletes."""

    role: ClassVar[str] = "system"
    sections: Mapping[str, str | None]
    tools_added: tuple[ToolSpec, ...] | None = None
    tools_removed: tuple[str, ...] | None = None
    timestamp: int = 0

    @property
    def update_text(self) -> str:
        """The text that tells the model of a later change."""
        changes = (
            f'<section name="{name}">\n{text or "This section no longer applies."}\n</section>'
            for name, text in self.sections.items()
        )
        lead = "These sections replace those of the same name in your instructions."
        return "\n".join(("<instructions-update>", lead, *changes, "</instructions-update>"))


@compact_value
class UserMessage:
    role: ClassVar[str] = "user"
    content: Content
    origin: str | None = None
    timestamp: int = 0


@compact_value
class AssistantMessage:
    role: ClassVar[str] = "assistant"
    content: tuple[ReplyBlock, ...]
    api: str
    provider: str
    model: str
    usage: Usage
    stop_reason: StopReason
    response_id: str | None = None
    error_message: str | None = None
    thinking_level: ThinkingLevel | None = None
    provider_thinking_level: str | None = None
    raw_stop_reason: str | None = None
    retry_after_ms: int | None = None
    channel: str | None = None
    cache: CacheRecord | None = None
    timestamp: int = 0
    """When the request was sent."""

    @property
    def has_continuous_text(self) -> bool:
        """Whether text blocks may end in mid-word. On Responses each is a message of its own."""
        return self.api != "openai-responses"

    @property
    def text(self) -> str:
        """Pieces are joined as they came. Only a call or a new message begins a new line."""
        joiner = "" if self.has_continuous_text else "\n"
        runs = groupby(self.content, lambda block: isinstance(block, ToolCall))
        texts = (joiner.join(b.text for b in run if isinstance(b, Text)) for _, run in runs)
        return "\n".join(filter(None, texts))

    @property
    def thoughts(self) -> list[str]:
        """The thinking that a person can read."""
        blocks = (block for block in self.content if isinstance(block, Thinking))
        return [block.thinking for block in blocks if block.thinking and not block.redacted]

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(block for block in self.content if isinstance(block, ToolCall))

    @property
    def failed(self) -> bool:
        return self.stop_reason in ("error", "aborted")


@compact_value
class ToolResultMessage:
    role: ClassVar[str] = "toolResult"
    tool_call_id: str
    tool_name: str
    content: Content
    is_error: bool = False
    details: Any = None
    """Stored and shown, never sent."""
    timestamp: int = 0


Message = SystemMessage | UserMessage | AssistantMessage | ToolResultMessage

NEVER_RAN = "neverRan"
"""Marks the `details` of a call that was denied, invalid or aborted before it began."""


def file_changes(details: object) -> list[Mapping[str, Any]]:
    """The changes to files that a result's details record: its own, or those in `changes`."""
    match details:
        case {"path": str(), "sha256After": _}:
            return [cast("Mapping[str, Any]", details)]
        case {"changes": [*changes]}:
            return [change for each in changes for change in file_changes(each)]
    return []
