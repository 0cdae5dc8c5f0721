"""A saved branch as a face shows it again: each tool call together with its result."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ama.domain.conversation.entries import Entry, Item
from ama.domain.conversation.messages import (
    AssistantMessage,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from ama.domain.conversation.repair import interrupted
from ama.domain.value import value


@value
class PastCall:
    arguments: Mapping[str, Any]
    result: ToolResultMessage


def with_past_calls(branch: Iterable[Entry]) -> Iterator[Item | PastCall]:
    """A call that a crash left without a result is among them, since it may have done something."""
    waiting: dict[str, ToolCall] = {}
    for item in (entry.item for entry in branch):
        if isinstance(item, ToolResultMessage):
            call = waiting.pop(item.tool_call_id, None)
            yield PastCall(call.arguments if call else {}, item)
            continue
        if isinstance(item, UserMessage | AssistantMessage):
            yield from _unfinished(waiting.values())
            waiting = {}
        if isinstance(item, AssistantMessage) and not item.failed:
            waiting = {call.id: call for call in item.tool_calls}
        yield item
    yield from _unfinished(waiting.values())


def _unfinished(calls: Iterable[ToolCall]) -> Iterator[PastCall]:
    return (PastCall(call.arguments, interrupted(call)) for call in calls)
