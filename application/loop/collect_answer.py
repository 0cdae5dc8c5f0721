"""Getting a typed answer out of a run: a tool that ends it, and a bounded number of retries."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ama.application.events import Event, MessageEnd, TurnEnd
from ama.application.loop.run_prompt import RunPrompt
from ama.application.ports.tools import ArgumentType, PlannedCall, ToolContext, ToolOutput
from ama.application.session.inbox import Prompt
from ama.domain.conversation.draft import parse_arguments
from ama.domain.conversation.messages import AssistantMessage, Text, ToolSpec, UserMessage
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Access, Action
from ama.domain.phrase import phrase

ANSWER_TOOL = "final_answer"
_DESCRIPTION = "Deliver your final answer. Always finish by calling this, never with plain text."
_REMINDER = f"Give your answer by calling the tool {ANSWER_TOOL}."


class CollectAnswer:
    """Both the tool and a listener, for one run."""

    access: Access = "read"

    def __init__(self, kind: ArgumentType[Any], run: RunPrompt, retries: int) -> None:
        self.spec = ToolSpec(ANSWER_TOOL, _DESCRIPTION, kind.schema)
        self.value: Any = None
        self.problem: str | None = phrase(
            "{answer_tool} was never called with a JSON object.", answer_tool=ANSWER_TOOL
        )
        """Why there is no value; None once there is one."""
        self._kind = kind
        self._run = run
        self._retries_left = retries

    def plan(self, arguments: Mapping[str, Any]) -> PlannedCall:
        async def run(context: ToolContext) -> ToolOutput:
            self._take(arguments)
            return ToolOutput((Text("Received."),), ends_run=True)

        return PlannedCall(Action(ANSWER_TOOL, self.access), run)

    def watch(self, event: Event) -> None:
        if type(event) is MessageEnd and isinstance(event.message, UserMessage):
            self.problem = self.problem or phrase("The last message was not answered.")
        elif type(event) is TurnEnd and self.problem and not event.message.failed:
            self._after_miss(event.message)
        elif event.type == "agent_before_settle" or (type(event) is TurnEnd and not self.problem):
            self._withdraw_reminder()

    def _withdraw_reminder(self) -> None:
        """A limit, an abort or a late answer may have left it in the queue, to start a new run."""
        inbox = self._run.inbox
        if inbox.waiting.follow_up[:1] == (_REMINDER,):
            inbox.done_with(inbox.take("followUp")[0])

    def _after_miss(self, reply: AssistantMessage) -> None:
        called = any(call.name == ANSWER_TOOL for call in reply.tool_calls)
        spoke = reply.stop_reason == "stop" and not self._run.inbox
        # Some models write the JSON instead of calling the tool.
        if spoke and (written := parse_arguments(reply.text)):
            with suppress(ToolError):
                self._take(written)
        if not self.problem or not (called or spoke):
            return
        self._retries_left -= 1
        if self._retries_left < 0:
            self._run.run_tools.ended_run = True
        elif spoke:
            self._run.inbox.put("followUp", Prompt(_REMINDER))

    def _take(self, arguments: Mapping[str, Any]) -> None:
        try:
            self.value, self.problem = self._kind.parse(arguments), None
        except ToolError as error:
            self.problem = self.problem and error.message
            raise
