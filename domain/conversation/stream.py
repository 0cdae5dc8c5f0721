"""The events of a reply that is arriving, which are the same for every protocol."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ama.domain.conversation.messages import ToolCall
from ama.domain.usage import Quota
from ama.domain.value import value


@value
class StreamStart:
    """The server accepted the request; no content has come yet."""

    type: Literal["start"] = "start"


@value
class BlockStart:
    type: Literal["text_start", "thinking_start", "toolcall_start"]
    content_index: int
    id: str | None = None
    name: str | None = None


@dataclass(slots=True)
class Delta:
    """A piece of a block. One is made for every token, so it skips the cost of freezing."""

    type: Literal["text_delta", "thinking_delta", "toolcall_delta"]
    content_index: int
    delta: str


@value
class BlockEnd:
    type: Literal["text_end", "thinking_end", "toolcall_end"]
    content_index: int
    tool_call: ToolCall | None = None


BlockEvent = BlockStart | Delta | BlockEnd
StreamEvent = StreamStart | BlockEvent | Quota
StreamListener = Callable[[StreamEvent], None]
