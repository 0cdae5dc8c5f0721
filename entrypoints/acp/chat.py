"""What the editor shows of one conversation, and the questions that it asks for ama."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from acp import schema
from pydantic import BaseModel

from ama.acp import content
from ama.acp.wire import Wire
from ama.application import events
from ama.application.notices import announcement
from ama.application.ports.resources import Approval
from ama.application.ports.tools import ToolOutput
from ama.common.columns import aligned
from ama.common.commands.app import Answer, Question
from ama.common.language import tr, translate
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
from ama.domain.phrase import phrase
from ama.domain.resources.prompts import as_typed
from ama.domain.text import fenced, one_line, printable, spelled_out

_LABELS: dict[events.Decision, tuple[schema.PermissionOptionKind, str]] = {
    "allow": ("allow_once", phrase("Yes")),
    "allow_session": ("allow_always", phrase("Yes, and {rules} for this session")),
    "allow_always": ("allow_always", phrase("Yes, and {rules} always in this project")),
    "deny": ("reject_once", phrase("No")),
}


class Chat:
    """Turns events, saved entries and the output of commands into session updates."""

    def __init__(self, wire: Wire, session_id: str, cwd: str, *, cache_notices: bool) -> None:
        self._wire = wire
        self._session_id = session_id
        self._cwd = cwd
        self._cache_notices = cache_notices
        # The protocol wants ids that are unique in a session, and a model's may repeat.
        self._new_ids = (f"call-{number}" for number in count(1))
        self._running: dict[tuple[str, str], str] = {}
        """The editor's id for each call, by the model's id and the tool's name."""
        self._joins_text = True
        self._is_in_paragraph = False

    def send(self, update: BaseModel) -> None:
        self._wire.update(self._session_id, update)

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
                self._running[call_id, name] = self._start_call(name, arguments)
            case events.ToolExecutionUpdate(call_id, name, partial):
                if shown_id := self._running.get((call_id, name)):
                    shown: content.CallContent = [content.verbatim(partial)]
                    self.send(schema.ToolCallProgress(tool_call_id=shown_id, content=shown))
            case events.ToolExecutionEnd(call_id, name, output):
                if shown_id := self._running.pop((call_id, name), None):
                    self.send(content.call_end(shown_id, output, self._cwd))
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
                    shown_id = self._start_call(name, arguments)
                    output = ToolOutput(result, is_error, details)
                    self.send(content.call_end(shown_id, output, self._cwd))

    async def approve(self, request: events.PermissionRequest) -> Approval | None:
        """None if the question is dismissed."""
        answers = _answers(request)
        options = [_option(name, answer, request) for name, answer in answers.items()]
        # A sub-task's call, or one file of a patch, is shown only when it needs an answer.
        key = (request.context.tool_call_id, request.tool_name)
        running = None if request.context.task else self._running.get(key)
        call_id = running or self._start_call(request.tool_name, request.input)
        call = content.call_start(call_id, request.tool_name, request.input, self._cwd)
        call.content = content.to_approve(request, self._cwd)
        chosen = await self._ask(call, options, then="in_progress" if running else "completed")
        return answers.get(chosen or "")

    # What the shared slash commands use

    def notice(self, message: str) -> None:
        lines = printable(translate(message)).split("\n")
        self.paragraph("\n".join(f"> {line}" for line in lines))

    def table(self, rows: Iterable[tuple[str, str]]) -> None:
        self.output(aligned([(translate(name), translate(text)) for name, text in rows]))

    def output(self, text: str) -> None:
        self.paragraph(fenced(printable(translate(text))))

    def offer(self, text: str) -> None:
        self.notice(phrase("This prompt is no longer part of the conversation:"))
        self.output(text)

    async def choose(self, question: Question) -> Answer | None:
        options = [
            schema.PermissionOption(
                option_id=str(position),
                kind="reject_once" if option.key == "n" else "allow_once",
                name=one_line(
                    " · ".join(map(translate, filter(None, (option.label, option.detail))))
                ),
            )
            for position, option in enumerate(question.options)
        ]
        call = schema.ToolCallStart(
            tool_call_id=next(self._new_ids), title=translate(question.title)
        )
        self.send(call)
        chosen = await self._ask(call, options, then="completed")
        return None if chosen is None else Answer(int(chosen))

    async def _ask(
        self,
        call: schema.ToolCallStart,
        options: list[schema.PermissionOption],
        then: schema.ToolCallStatus,
    ) -> str | None:
        fields = {name: getattr(call, name) for name in call.model_fields_set}
        waiting = schema.ToolCallUpdate(**{**fields, "status": "pending"})
        request = schema.RequestPermissionRequest(
            session_id=self._session_id, tool_call=waiting, options=options
        )
        is_refused = True
        try:
            chosen = await self._wire.ask(request)
            is_refused = chosen in (None, "deny")
            return chosen
        finally:
            status = "failed" if is_refused else then
            self.send(schema.ToolCallProgress(tool_call_id=call.tool_call_id, status=status))

    def _start_call(self, name: str, arguments: Mapping[str, Any]) -> str:
        call_id, self._is_in_paragraph = next(self._new_ids), False
        self.send(content.call_start(call_id, name, arguments, self._cwd))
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


def _answers(request: events.PermissionRequest) -> dict[str, Approval]:
    """By the option's id. An editor has no way to edit a rule, so each rule is an option."""
    if not request.rules_to_offer:
        return {"allow": Approval("allow"), "deny": Approval("deny")}
    wider = {"wider": request.wider_rules, "everyday": request.everyday_rules}
    return {
        "allow": Approval("allow"),
        "allow_session": Approval("allow_session"),
        **{name: Approval("allow_session", rules) for name, rules in wider.items() if rules},
        "allow_always": Approval("allow_always"),
        "deny": Approval("deny"),
    }


def _option(
    option_id: str, answer: Approval, request: events.PermissionRequest
) -> schema.PermissionOption:
    kind, label = _LABELS[answer.decision]
    rules = spelled_out(", ".join(answer.rules or request.rules))
    return schema.PermissionOption(option_id=option_id, kind=kind, name=tr(label, rules=rules))
