"""Keeping secrets out of a reply, whole or as it streams."""

from dataclasses import replace
from typing import TypeVar

from ama.domain.conversation.messages import Text, Thinking, ToolCall
from ama.domain.conversation.stream import BlockEnd, Delta, StreamEvent, StreamListener
from ama.domain.secrets import Secrets

Block = TypeVar("Block", bound=Text | Thinking | ToolCall)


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
    held: dict[int, Delta] = {}

    def forward(event: StreamEvent) -> None:
        if type(event) is Delta:
            kind, index, text = event
            text = secrets.mask(held.pop(index).delta + text if index in held else text)
            if (safe := secrets.opening_at_end(text)) < len(text):
                held[index], text = Delta(kind, index, text[safe:]), text[:safe]
            if not text:
                return
            event = event if text is event.delta else Delta(kind, index, text)
        elif type(event) is BlockEnd:
            if rest := held.pop(event.content_index, None):
                listener(rest)
            if event.tool_call:
                event = event._replace(tool_call=masked_block(event.tool_call, secrets))
        listener(event)

    return forward
