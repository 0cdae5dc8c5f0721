"""What the editor shows of one conversation."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from acp import schema
from pydantic import BaseModel

from ama.acp import content
from ama.acp.wire import Wire
from ama.application import events
from ama.application.notices import announcement
from ama.application.ports.tools import ToolOutput
from ama.common.columns import aligned
from ama.common.language import translate
from ama.common.presenter import word
from ama.domain.conversation.entries import Entry
from ama.domain.conversation.messages import (
    AssistantMessage,
    Text,
    ToolResultMessage,
    UserMessage,
)
from ama.domain.conversation.past_calls import PastCall, with_past_calls
from ama.domain.conversation.stream import BlockStart, Delta
from ama.domain.resources.prompts import as_typed
from ama.domain.text import fenced, printable


class Chat:
    """Turns events, saved entries and the output of commands into session updates."""

    def __init__(self, wire: Wire, session_id: str, cwd: str, *, cache_notices: bool) -> None:
        self._wire = wire
        self.session_id = session_id
        self.cwd = cwd
        self._cache_notices = cache_notices
        # The protocol wants ids that are unique in a session, and a model's may repeat.
        self.call_ids = (f"call-{number}" for number in count(1))
        self.running: dict[tuple[str, str], str] = {}
        """The editor's id for each call, by the model's id and the tool's name."""
        self._joins_text = True
        self._is_in_paragraph = False

    def send(self, update: BaseModel) -> None:
        self._wire.update(self.session_id, update)

    def show_event(self, event: events.Event) -> None:
        match event:
            case events.MessageUpdate(Delta("text_delta", _, words)):
                self._say(words)
            case events.MessageUpdate(Delta("thinking_delta", _, words)):
                self.send(schema.AgentThoughtChunk(content=content.text(words)))
            case events.MessageUpdate(BlockStart("text_start")) if not self._joins_text:
                self._end_paragraph()
            case events.MessageStart(AssistantMessage() as reply):
                self._joins_text = reply.has_continuous_text
                self._end_paragraph()
            case events.ToolExecutionStart(call_id, name, arguments):
                self.running[call_id, name] = self.start_call(name, arguments)
            case events.ToolExecutionUpdate(call_id, name, partial):
                if shown_id := self.running.get((call_id, name)):
                    shown: content.CallContent = [content.verbatim(partial)]
                    self.send(schema.ToolCallProgress(tool_call_id=shown_id, content=shown))
            case events.ToolExecutionEnd(call_id, name, output):
                if shown_id := self.running.pop((call_id, name), None):
                    self.send(content.call_end(shown_id, output, self.cwd))
            case events.Notification(code="run_failed"):
                pass  # It is the prompt's error.
            case _ if news := announcement(event, cache_notices=self._cache_notices):
                self.notice(word(news[1]))

    def begin_turn(self) -> None:
        self._is_in_paragraph = False

    def replay(self, branch: Sequence[Entry]) -> None:
        for item in with_past_calls(branch):
            match item:
                case UserMessage():
                    self.begin_turn()
                    for part in item.content:
                        typed = Text(as_typed(part.text)) if isinstance(part, Text) else part
                        self.send(schema.UserMessageChunk(content=content.block(typed)))
                case AssistantMessage():
                    for thought in item.thoughts:
                        self.send(schema.AgentThoughtChunk(content=content.text(thought)))
                    if item.text:
                        self._end_paragraph()
                        self._say(item.text)
                case PastCall(arguments, ToolResultMessage(_, name, result, is_error, details)):
                    shown_id = self.start_call(name, arguments)
                    output = ToolOutput(result, is_error, details)
                    self.send(content.call_end(shown_id, output, self.cwd))

    def notice(self, message: str) -> None:
        lines = printable(translate(message)).split("\n")
        self.paragraph("\n".join(f"> {line}" for line in lines))

    def table(self, rows: Iterable[tuple[str, str]]) -> None:
        self.output(aligned([(translate(name), translate(text)) for name, text in rows]))

    def output(self, text: str) -> None:
        self.paragraph(fenced(printable(translate(text))))

    def start_call(self, name: str, arguments: Mapping[str, Any]) -> str:
        call_id, self._is_in_paragraph = next(self.call_ids), False
        self.send(content.call_start(call_id, name, arguments, self.cwd))
        return call_id

    def paragraph(self, markdown: str) -> None:
        self._end_paragraph()
        self._say(f"{translate(markdown)}\n\n")
        self._is_in_paragraph = False

    def _end_paragraph(self) -> None:
        if self._is_in_paragraph:
            self._say("\n\n")
            self._is_in_paragraph = False

    def _say(self, words: str) -> None:
        self._is_in_paragraph = True
        self.send(schema.AgentMessageChunk(content=content.text(words)))
