"""The events of a reply that is arriving, which are the same for every protocol."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ama.domain.conversation.messages import ToolCall
from ama.domain.models.quota import Quota


class StreamStart(NamedTuple):
    """The server accepted the request; no content has come yet."""

    type: Literal["start"] = "start"


class BlockStart(NamedTuple):
    type: Literal["text_start", "thinking_start", "toolcall_start"]
    content_index: int
    id: str | None = None
    name: str | None = None


class Delta(NamedTuple):
    type: Literal["text_delta", "thinking_delta", "toolcall_delta"]
    content_index: int
    delta: str


class BlockEnd(NamedTuple):
    type: Literal["text_end", "thinking_end", "toolcall_end"]
    content_index: int
    tool_call: ToolCall | None = None


BlockEvent = BlockStart | Delta | BlockEnd
StreamEvent = StreamStart | BlockEvent | Quota
StreamListener = Callable[[StreamEvent], None]
