"""The events of a reply that is arriving, the same for every protocol, and their masking."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from ama.domain.conversation.messages import Text, Thinking, ToolCall
from ama.domain.secrets import Secrets, StreamMask
from ama.domain.usage import Quota
from ama.domain.value import value

Block = TypeVar("Block", bound=Text | Thinking | ToolCall)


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


def masked_block(block: Block, secrets: Secrets) -> Block:
    if isinstance(block, Text):
        return replace(block, text=secrets.mask(block.text))
    if isinstance(block, Thinking):
        return replace(block, thinking=secrets.mask(block.thinking))
    assert isinstance(block, ToolCall)
    raw = block.raw_arguments and secrets.mask(block.raw_arguments)
    return replace(block, arguments=secrets.mask_data(block.arguments), raw_arguments=raw)


def masking(listener: StreamListener | None, secrets: Secrets) -> StreamListener | None:
    """What could be the start of a secret is held back until the next delta tells."""
    if listener is None or not secrets.longest:
        return listener
    open_blocks: dict[int, tuple[Delta, StreamMask]] = {}

    def forward(event: StreamEvent) -> None:
        if type(event) is Delta:
            index, text = event.content_index, event.delta
            if index not in open_blocks:
                open_blocks[index] = (event, StreamMask(secrets))
            if not (shown := open_blocks[index][1].feed(text)):
                return
            event = event if shown == text else Delta(event.type, index, shown)
        elif type(event) is BlockEnd:
            first, mask = open_blocks.pop(event.content_index, (None, None))
            if first and mask and (rest := mask.feed("", final=True)):
                listener(Delta(first.type, first.content_index, rest))
            if event.tool_call:
                event = replace(event, tool_call=masked_block(event.tool_call, secrets))
        listener(event)

    return forward
