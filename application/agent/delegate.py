"""The `task` tool: a sub-session that works on its own and reports back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ama.application.agent.branch import tool_results
from ama.application.agent.inbox import Prompt
from ama.application.agent.session import Session
from ama.application.events import (
    AutoRetryStart,
    Event,
    ModelFallback,
    Notification,
    ToolExecutionStart,
)
from ama.application.notices import setback_text
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.conversation.entries import TASK_MARK, Custom
from ama.domain.conversation.messages import SystemMessage, Text, ToolSpec
from ama.domain.conversation.tally import TASK_REPORT
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Access, Action

_SPEC = ToolSpec(
    "task",
    "Hand a self-contained job to a sub-agent that has your tools and a fresh context, and get "
    "its report. Good for wide searches and independent work; several calls run at once.",
    {
        "type": "object",
        "properties": {
            "description": {"type": "string", "description": "The job in a few words"},
            "prompt": {"type": "string", "description": "All that the sub-agent needs to know"},
            "model": {"type": "string", "description": "provider/model; omit to use yours"},
        },
        "required": ["description", "prompt"],
    },
)
# It goes in the prompt, not the system prompt, so that the parent's cached prefix is read.
_BRIEF = "You are a sub-agent: do this yourself, without the task tool, and end with a report."


@dataclass(eq=False, repr=False)
class TaskTool:
    """It only reads, as far as permissions go: each call of the sub-session is judged by itself."""

    parent: Callable[[], Session]
    open_child: Callable[[str | None], Session] | None
    """None inside a sub-task, where the tool is listed but refused."""
    spec: ToolSpec = _SPEC
    access: Access = "read"

    def plan(self, arguments: Mapping[str, Any]) -> PlannedCall:
        open_child = self.open_child
        if open_child is None:
            raise ToolError("A sub-task cannot start another. Do the work yourself.")
        prompt, model = arguments.get("prompt"), arguments.get("model") or None
        if not (isinstance(prompt, str) and prompt.strip() and isinstance(model, str | None)):
            raise ToolError("`prompt` must be text, and `model` a model reference if given.")
        description = str(arguments.get("description") or "")

        async def run(context: ToolContext) -> ToolOutput:
            return await self._run(open_child(model), description, prompt, context)

        return PlannedCall(Action("task", "read"), run)

    async def _run(
        self, child: Session, description: str, prompt: str, context: ToolContext
    ) -> ToolOutput:
        parent = self.parent()

        def relay(event: Event) -> None:
            if isinstance(event, ToolExecutionStart):
                subject = next(iter(event.args.values()), "")
                context.report_progress(f"{event.tool_name} {subject}"[:200])
            elif isinstance(event, Notification) and event.level == "warn":
                parent.bus.emit(event)
            elif isinstance(event, AutoRetryStart | ModelFallback):
                # In words: as events, a host would take them for the parent's own.
                parent.bus.warn(f"In a sub-task: {setback_text(event)}")

        child.bus.subscribe(relay, deltas=False)
        started_at = parent.cache.clock.now()
        try:
            self._seed(child, parent, description)
            result = await child.prompt(Prompt(f"{_BRIEF}\n\n{prompt}"))
        finally:
            parent.cache.ledger.note_subtask(started_at, parent.cache.clock.now())
            try:
                await child.close()  # First, as its last warming may still add to the totals.
            finally:
                parent.transcript.append(Custom(TASK_REPORT, _report(child)))
        problem = result.error or (result.limit and f"The {result.limit.kind} limit was reached.")
        text = f"{result.text}\n\nThe sub-task is unfinished. {problem}" if problem else result.text
        return ToolOutput((Text(text.strip()),), bool(problem), {"sessionId": child.id})

    def _seed(self, child: Session, parent: Session, description: str) -> None:
        inherited = parent.transcript.context.instructions
        child.transcript.append(Custom(TASK_MARK, {"description": description}))
        child.cache.is_subtask = True
        child.choice.record()
        now_ms = child.transcript.now_ms()
        child.transcript.append(SystemMessage(inherited.opening, inherited.tools, timestamp=now_ms))
        child.toolbox.activate_only(parent.toolbox.active)


def _report(child: Session) -> dict[str, Any]:
    changes = [
        {"toolName": result.tool_name, "details": result.details}
        for result in tool_results(child.transcript.tree.branch())
        if result.tool_name in ("write", "edit") and not result.is_error
    ]
    return {"sessionId": child.id, **child.transcript.tally.report(), "changes": changes}
