"""The `task` tool: a sub-session that works on its own and reports back."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from typing import Any

from ama.application.events import (
    AutoRetryStart,
    Event,
    ModelFallback,
    Notification,
    ToolExecutionStart,
)
from ama.application.notices import setback_notice
from ama.application.ports.tools import MakeArgumentType, PlannedCall, ToolContext, ToolOutput
from ama.application.session.inbox import Prompt
from ama.application.session.parts import SessionParts
from ama.application.session.session import Session
from ama.application.session.undo import undo_record
from ama.domain.conversation.entries import TASK_MARK, Custom
from ama.domain.conversation.messages import SystemMessage, Text, ToolSpec
from ama.domain.conversation.tally import TASK_REPORT
from ama.domain.errors import ModelError, ToolError
from ama.domain.models.model import Model
from ama.domain.notice import Notice
from ama.domain.permissions.action import Access, Action, Preview, Verdict
from ama.domain.value import component, value

MAX_AT_ONCE = 4
_MAX_NAME_CHARS = 60
# It goes in the prompt, not the system prompt, so that the parent's cached prefix is read.
_BRIEF = "You are a sub-agent: do this yourself, without the task tool, and end with a report."


@value
class _Arguments:
    prompt: str = field(metadata={"description": "All that the sub-agent needs to know"})
    description: str = field(default="", metadata={"description": "The job in a few words"})
    model: str = ""


def _spec(parameters: Mapping[str, Any], models: Sequence[str]) -> ToolSpec:
    choices = f", or one of: {', '.join(models)}" if models else ""
    model = f"Omit to use yours{choices}. Any other needs the user's approval"
    parameters["properties"]["model"]["description"] = model
    return ToolSpec(
        "task",
        "Hand a self-contained job to a sub-agent that has your tools and a fresh context, and get "
        "its report. Good for wide searches and independent work; several calls run at once.",
        parameters,
    )


@component
class TaskTool:
    """Runs sub-tasks. It counts as reading, since each of their own calls is judged by itself."""

    parent: Callable[[], SessionParts]
    open_child: Callable[[Model], SessionParts] | None
    """None inside a sub-task, where the tool is listed but refused."""
    models: Sequence[str]
    """Those that run without approval, besides the session's own."""
    argument_type: MakeArgumentType
    access: Access = "read"
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_AT_ONCE))

    def __post_init__(self) -> None:
        self._arguments = self.argument_type(_Arguments)
        self.spec = _spec(self._arguments.schema, self.models)

    def plan(self, arguments: Mapping[str, Any]) -> PlannedCall:
        open_child = self.open_child
        if open_child is None:
            raise ToolError("A sub-task cannot start another. Do the work yourself.")
        given, choice = self._arguments.parse(arguments), self.parent().choice
        if not (prompt := given.prompt).strip():
            raise ToolError("prompt is empty. Say what the sub-agent should do.")
        model = choice.resolve(given.model) if given.model else None

        async def run(context: ToolContext) -> ToolOutput:
            async with self._slots:
                child = open_child(model or choice.model)
                return await self._run(child, given.description, prompt, context)

        if model is None or self._is_chosen(model):
            return PlannedCall(Action("task", "read"), run)
        risk = self.parent().bus.word(Notice("subtask_model_unchosen", {"model": str(model.ref)}))
        action = Action("task", "read", must_ask=Verdict("ask", "unchosen_model", str(model.ref)))
        return PlannedCall(action, run, lambda: Preview("text", (risk, prompt), "warn"))

    def _is_chosen(self, model: Model) -> bool:
        choice = self.parent().choice
        chosen = [choice.model]
        for name in self.models:
            with suppress(ModelError):  # A call that names such an entry gets the error.
                chosen.append(choice.resolve(name))
        return any((each.provider, each.id) == (model.provider, model.id) for each in chosen)

    async def _run(
        self, child: SessionParts, description: str, prompt: str, context: ToolContext
    ) -> ToolOutput:
        parent, session = self.parent(), Session(child)
        child.run_prompt.run_tools.task = (description.strip() or prompt.strip())[:_MAX_NAME_CHARS]

        def relay(event: Event) -> None:
            if isinstance(event, ToolExecutionStart):
                subject = next(iter(event.args.values()), "")
                context.report_progress(f"{event.tool_name} {subject}"[:200])
            elif isinstance(event, Notification) and event.level == "warn":
                parent.bus.emit(event)
            elif isinstance(event, AutoRetryStart | ModelFallback):
                # As a notice: as events, a host would take them for the parent's own.
                parent.bus.notify(Notice("in_subtask", {"notice": setback_notice(event)}))

        parent.transcript.tally.running.append(child.transcript.tally)
        try:
            self._seed(child, parent, description)
            # Only now: the user has heard what there is to say about the parent's model.
            child.bus.subscribe(relay, deltas=False)
            result = await session.prompt(Prompt(f"{_BRIEF}\n\n{prompt}"))
        finally:
            try:
                await session.close()  # First, as its last warming may still add to the totals.
            finally:
                parent.transcript.tally.running.remove(child.transcript.tally)
                parent.transcript.append(Custom(TASK_REPORT, _report(child)))
        problem = result.error or (result.limit and f"The {result.limit.kind} limit was reached.")
        text = f"{result.text}\n\nThe sub-task is unfinished. {problem}" if problem else result.text
        return ToolOutput((Text(text.strip()),), bool(problem), {"sessionId": session.id})

    def _seed(self, child: SessionParts, parent: SessionParts, description: str) -> None:
        inherited = parent.transcript.context.instructions
        child.transcript.append(Custom(TASK_MARK, {"description": description}))
        child.choice.record()
        now_ms = child.transcript.now_ms()
        child.transcript.append(SystemMessage(inherited.opening, inherited.tools, timestamp=now_ms))
        child.toolbox.activate_only(parent.toolbox.active)


def _report(child: SessionParts) -> dict[str, Any]:
    for_undo = undo_record(child.transcript.tree.branch(), child.toolbox)
    return {"sessionId": child.transcript.header.id, **child.transcript.tally.report(), **for_undo}
