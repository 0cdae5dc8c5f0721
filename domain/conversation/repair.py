"""Making a stored history acceptable to one model, the same way every time."""

from collections.abc import Iterable
from dataclasses import replace

from ama.domain.conversation.messages import (
    AssistantMessage,
    Image,
    Message,
    ReplyBlock,
    SystemMessage,
    Text,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from ama.domain.models.model import Model

UNSEEN_IMAGE = Text("[image omitted: this model takes no images]")


def interrupted(call: ToolCall) -> ToolResultMessage:
    """Stands in for a result that was never saved."""
    said = Text("The call was interrupted and left no result.")
    return ToolResultMessage(call.id, call.name, (said,), is_error=True)


class RepairedHistory:
    """The messages for one model. None is ever revised, so each request extends the last."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._done: list[Message] = []
        self._used_ids: set[str] = set()
        self._open: list[tuple[str, ToolCall]] = []
        """The calls without a result, each with the id that it was stored under."""

    def messages(self) -> tuple[Message, ...]:
        return (*self._done, *self._stand_in_results())

    def add(self, message: Message) -> None:
        if isinstance(message, ToolResultMessage):
            self._add_result(message)
            return
        self._done += self._stand_in_results()
        self._open.clear()
        if isinstance(message, AssistantMessage):
            self._add_reply(message)
        elif isinstance(message, SystemMessage):
            if message.sections:
                self._done.append(message)
        else:
            self._done.append(self._visible(message))

    def _stand_in_results(self) -> list[ToolResultMessage]:
        return [interrupted(call) for _, call in self._open]

    def _add_result(self, result: ToolResultMessage) -> None:
        for position, (stored_id, call) in enumerate(self._open):
            if stored_id == result.tool_call_id:
                del self._open[position]
                renamed = result if call.id == stored_id else replace(result, tool_call_id=call.id)
                self._done.append(self._visible(renamed))
                return

    def _add_reply(self, reply: AssistantMessage) -> None:
        if reply.failed:
            return
        model = self.model
        own = (reply.provider, reply.model, reply.api) == (model.provider, model.id, model.api)
        blocks = reply.content if own else _unsigned(reply.content)
        content = tuple(self._opened(b) if isinstance(b, ToolCall) else b for b in blocks)
        if any(
            isinstance(b, ToolCall) or (isinstance(b, Text) and b.text.strip()) for b in content
        ):
            self._done.append(
                reply if content == reply.content else replace(reply, content=content)
            )

    def _opened(self, stored: ToolCall) -> ToolCall:
        call = stored
        while not call.id or call.id in self._used_ids:
            call = replace(call, id=f"{call.id or 'call'}_{len(self._used_ids)}")
        self._used_ids.add(call.id)
        self._open.append((stored.id, call))
        return call

    def _visible(self, message: UserMessage | ToolResultMessage) -> Message:
        if self.model.accepts_images or not any(isinstance(b, Image) for b in message.content):
            return message
        content = tuple(UNSEEN_IMAGE if isinstance(b, Image) else b for b in message.content)
        return replace(message, content=content)


def _unsigned(blocks: Iterable[ReplyBlock]) -> Iterable[ReplyBlock]:
    """The blocks without their signatures, which only the model that made them accepts."""
    for block in blocks:
        if isinstance(block, ToolCall):
            yield replace(block, thought_signature=None, namespace=None)
        elif isinstance(block, Text):
            yield Text(block.text)
        elif block.thinking.strip() and not block.redacted:
            yield Text(block.thinking)


def repair(messages: Iterable[Message], model: Model) -> tuple[Message, ...]:
    history = RepairedHistory(model)
    for message in messages:
        history.add(message)
    return history.messages()
