"""Estimates of token counts, for use before a vendor has given one."""

from collections.abc import Iterable

from ama.domain.conversation.messages import (
    Image,
    Message,
    ReplyBlock,
    SystemMessage,
    Text,
    ToolCall,
)
from ama.domain.text import clip_middle

CHARS_PER_TOKEN = 4
_IMAGE_TOKENS = 1600


def text_tokens(text: str) -> int:
    # A CJK character is about one token, and takes two bytes more than a Latin one.
    wide = 0 if text.isascii() else (len(text.encode(errors="replace")) - len(text)) // 2
    return wide + max(0, len(text) - wide + CHARS_PER_TOKEN - 1) // CHARS_PER_TOKEN


def clip_to_tokens(text: str, max_tokens: int) -> str:
    """The text, without as much of its middle as it takes to fit."""
    clipped, max_chars = text, len(text)
    while max_chars and (size := text_tokens(clipped)) > max_tokens:
        max_chars = max_chars * max(0, max_tokens) // size
        clipped = clip_middle(text, max_chars)
    return clipped


def message_tokens(message: Message) -> int:
    """Thinking is left out: most vendors drop it from earlier turns."""
    if isinstance(message, SystemMessage):
        tools = (f"{tool.description}{tool.parameters}" for tool in message.tools_added or ())
        return sum(text_tokens(text or "") for text in (*message.sections.values(), *tools))
    return content_tokens(message.content)


def content_tokens(blocks: Iterable[ReplyBlock | Image]) -> int:
    total = 0
    for block in blocks:
        if isinstance(block, Text):
            total += text_tokens(block.text)
        elif isinstance(block, ToolCall):
            total += sum(text_tokens(f"{key}: {value}") for key, value in block.arguments.items())
        elif isinstance(block, Image):
            total += _IMAGE_TOKENS
    return total
