"""Running the tool calls of one reply. Each gets a result, even if it fails or is aborted."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import field, replace
from itertools import groupby
from typing import Any

from ama.application.events import ToolExecutionEnd, ToolExecutionStart, ToolExecutionUpdate
from ama.application.ports.tools import BuiltinTools, PlannedCall, Tool, ToolContext, ToolOutput
from ama.application.session.event_bus import EventBus
from ama.application.session.transcript import Transcript
from ama.application.tools.hooks import Hooks
from ama.application.tools.permissions import Permissions
from ama.application.tools.toolbox import Toolbox
from ama.domain.conversation.clipping import SharedRoom, fold_repeats
from ama.domain.conversation.messages import (
    NEVER_RAN,
    AssistantMessage,
    Content,
    Image,
    Text,
    ToolCall,
    ToolResultMessage,
    file_changes,
    text_of,
)
from ama.domain.conversation.progress import Repeats, is_waiting
from ama.domain.conversation.reads import cut_at, path_of
from ama.domain.errors import AmaError, ToolError
from ama.domain.models.model import Model
from ama.domain.permissions.action import Action, Verdict
from ama.domain.permissions.denials import denial_text
from ama.domain.resources.hooks import HookAnswer
from ama.domain.secrets import Secrets
from ama.domain.settings import ToolSettings
from ama.domain.text import clip_middle, well_formed
from ama.domain.tool_spellings import own_arguments
from ama.domain.value import component, value

_NOT_RUN = {
    "length": "Not run: the reply hit its output limit. Send it again, in smaller pieces.",
    "refusal": "Not run: the reply was withdrawn.",
}


@value
class DeniedTool:
    tool_call_id: str
    tool_name: str
    reason: str
    """As the model was told it."""
    verdict: Verdict
    target: str = ""
    """The command or the file, if the call has one."""


@value
class CallOutcome:
    output: ToolOutput
    refusal: DeniedTool | None = None
    notes: tuple[str, ...] = ()
    """What hooks add for the model."""


def _failure(text: str) -> ToolOutput:
    return ToolOutput((Text(text),), is_error=True)


@component
class RunTools:
    toolbox: Toolbox
    files: BuiltinTools
    permissions: Permissions
    hooks: Hooks
    transcript: Transcript
    bus: EventBus
    secrets: Secrets
    settings: ToolSettings
    denied: list[DeniedTool]
    """The calls that were denied, including those of sub-tasks."""
    on_allowed: Callable[[ToolCall, Action], None]
    ended_run: bool = False
    """Whether a tool gave the final answer, or a hook said to stop, in the latest reply."""
    task: str | None = None
    """In a sub-task, its description."""
    repeats: Repeats = field(default_factory=Repeats)
    _started: set[str] = field(default_factory=set)
    """The ids of the latest reply's calls that got as far as running."""

    async def __call__(
        self, reply: AssistantMessage, model: Model, room_tokens: int | None
    ) -> tuple[ToolResultMessage, ...]:
        """Run the calls, and save their results in order. They share `room_tokens`."""
        calls = reply.tool_calls
        self._started.clear()
        room = None if room_tokens is None else SharedRoom(room_tokens, len(calls))
        results: list[ToolResultMessage] = []
        running: list[asyncio.Task[ToolOutput]] = []
        try:
            for batch in self._batches(calls):
                running += (asyncio.create_task(self._answer(c, reply, model, room)) for c in batch)
                for call, task in zip(batch, running[len(results) :], strict=True):
                    results.append(self._save(call, await asyncio.shield(task)))
        except BaseException as stop:
            for task in running:
                task.cancel()
            outputs = await asyncio.gather(*running, return_exceptions=True)
            if isinstance(stop, asyncio.CancelledError):
                self._save_aborted(calls[len(results) :], outputs[len(results) :])
            raise
        self.ended_run = any(task.result().ends_run for task in running)
        return tuple(results)

    def _save_aborted(
        self, calls: Sequence[ToolCall], outputs: Sequence[ToolOutput | BaseException]
    ) -> None:
        """Give each call a result after an abort. One that had finished keeps its own."""
        for position, call in enumerate(calls):
            output = outputs[position] if position < len(outputs) else None
            if not isinstance(output, ToolOutput):
                output = _failure("aborted by user")
                if position < len(outputs):
                    self.bus.emit(ToolExecutionEnd(call.id, call.name, output, is_error=True))
            self._save(call, output)

    def _batches(self, calls: Sequence[ToolCall]) -> list[list[ToolCall]]:
        """The calls in groups that run together: adjacent reads, or any other call alone."""
        reading = {name for name, tool in self.toolbox.active.items() if tool.access == "read"}
        runs = groupby(enumerate(calls), lambda pair: -1 if pair[1].name in reading else pair[0])
        return [[call for _, call in run] for _, run in runs]

    async def _answer(
        self, call: ToolCall, reply: AssistantMessage, model: Model, room: SharedRoom | None
    ) -> ToolOutput:
        self.bus.emit(ToolExecutionStart(call.id, call.name, call.arguments))
        outcome = await self._attempt(self._run_for_model(call, reply, model))
        output = self._fit_to_send(call, outcome.output, outcome.notes)
        self._count_repeat(call, output)
        if room:
            output = _fitted(output, room)
        self.bus.emit(_ended(call, output, outcome.refusal))
        return output

    async def run_for_script(self, call: ToolCall, tool: Tool, script: ToolContext) -> CallOutcome:
        """Run a call that a script makes. Faces see it, but the conversation does not."""
        self.bus.emit(ToolExecutionStart(call.id, call.name, call.arguments, script.call_id))
        outcome = CallOutcome(_failure("The script ended first."))
        try:
            outcome = await self._attempt(self._run(call, tool, script.model, for_model=False))
        finally:
            shown = self._fit_to_send(call, outcome.output, outcome.notes)
            self.bus.emit(_ended(call, shown, outcome.refusal, script.call_id))
        if is_waiting(call, shown.details) or file_changes(shown.details):
            self.repeats.start_again()
        return outcome

    async def _attempt(self, running: Awaitable[CallOutcome]) -> CallOutcome:
        try:
            return await running
        except AmaError as error:
            return CallOutcome(_failure(error.message))
        except Exception as error:  # A tool's own bug is a failed call, not a failed session.
            return CallOutcome(_failure(f"{type(error).__name__}: {error}"))

    async def _run_for_model(
        self, call: ToolCall, reply: AssistantMessage, model: Model
    ) -> CallOutcome:
        if reply.stop_reason in _NOT_RUN:
            raise ToolError(_NOT_RUN[reply.stop_reason])
        tool = self.toolbox.for_call(call.name)
        if call.raw_arguments is not None:
            raise ToolError("The arguments were not a valid JSON object. Send the call again.")
        return await self._run(call, tool, model, for_model=True)

    async def _run(
        self, call: ToolCall, tool: Tool, model: Model, *, for_model: bool
    ) -> CallOutcome:
        planned = tool.plan(call.arguments)
        cleared: list[tuple[ToolCall, Action, HookAnswer]] = []
        for part, plan in _parts(call, planned):
            before = await self.hooks("PreToolUse", _hook_fields(part), plan.action)
            if before.updated_input is not None:
                if planned.parts:
                    raise ToolError("A hook would rewrite this change. Use edit or write for it.")
                part = call = replace(
                    call, arguments=own_arguments(before.updated_input, tool.spec)
                )
                plan = planned = tool.plan(call.arguments)
            verdict = await self.permissions.decide(part, plan, before, self.task)
            if verdict.decision != "allow":
                return self._denial(call, plan, verdict, before)
            cleared.append((part, plan.action, before))
        for part, action, _ in cleared:
            self.on_allowed(part, action)
        notes: list[str | None] = []
        output = await self._execute(call, planned, model, notes, for_model=for_model)
        result = {"toolResult": self.secrets.mask(text_of(output.content))}
        for part, action, before in cleared:
            fields = {**_hook_fields(part), **result, "isError": output.is_error}
            after = await self.hooks("PostToolUse", fields, action)
            objection = after.reason if after.decision == "deny" else None
            notes += (before.additional_context, after.additional_context, objection)
            output = replace(output, ends_run=after.ends_run or output.ends_run)
        return CallOutcome(output, notes=tuple(filter(None, notes)))

    def _denial(
        self, call: ToolCall, planned: PlannedCall, verdict: Verdict, hook: HookAnswer
    ) -> CallOutcome:
        verdict = replace(verdict, subject=self.secrets.mask(verdict.subject))
        target = self.secrets.mask(planned.action.command or planned.action.path or "")
        refusal = DeniedTool(call.id, call.name, denial_text(verdict), verdict, target)
        denial = _failure(f"Denied. {refusal.reason}")
        self.denied.append(refusal)
        return CallOutcome(replace(denial, ends_run=hook.ends_run or None), refusal)

    async def _execute(
        self,
        call: ToolCall,
        planned: PlannedCall,
        model: Model,
        notes: list[str | None],
        *,
        for_model: bool,
    ) -> ToolOutput:
        def remark(note: str) -> None:
            notes.append(f"From {call.name}: {note}")

        def report(partial: str) -> None:
            self.bus.emit(ToolExecutionUpdate(call.id, call.name, self.secrets.mask(partial)))

        self._started.add(call.id)
        confined = self.permissions.policy.confines(planned.action)
        return await planned.run(
            ToolContext(model, self.permissions.judge, report, confined, for_model, call.id, remark)
        )

    def _fit_to_send(
        self, call: ToolCall, output: ToolOutput, notes: Sequence[str] = ()
    ) -> ToolOutput:
        text = self.secrets.mask(well_formed(text_of((*output.content, *map(Text, notes)))))
        if call.name == "bash":
            text = fold_repeats(text)
        max_chars = self.settings.read_chars if call.name == "read" else self.settings.result_chars
        images = (block for block in output.content if isinstance(block, Image))
        content: Content = (Text(clip_middle(text, max_chars)), *images)
        return replace(output, content=content, details=self.secrets.mask_data(output.details))

    def _count_repeat(self, call: ToolCall, output: ToolOutput) -> None:
        if is_waiting(call, output.details):
            self.repeats.start_again()
            return
        text, images = text_of(output.content), output.content[1:]
        details = output.details if isinstance(output.details, dict) else {}
        # Saved output gets a new name each time, a job a new number, and a command new words.
        if saved := details.get("fullOutputPath"):
            text = text.replace(str(saved), "")
        arguments = dict(call.arguments)
        if call.name == "bash":
            text = text.replace(f"[Job {details.get('job')} ", "")
            arguments.pop("description", None)
        tool = self.toolbox.active.get(call.name)
        wrote = tool is not None and tool.access == "write" and not output.is_error
        path = arguments.get("path") or " ".join(c["path"] for c in file_changes(details))
        outcome = (call.name, repr(arguments), call.raw_arguments, text, images)
        self.repeats.add(outcome, str(path) if wrote and path else None)

    def _save(self, call: ToolCall, output: ToolOutput) -> ToolResultMessage:
        at = self.transcript.now_ms()
        details = output.details if call.id in self._started else {NEVER_RAN: True}
        result = ToolResultMessage(call.id, call.name, output.content, output.is_error, details, at)
        if (path := path_of(result)) and (line := cut_at(result)):
            self.files.forget_reads([path], line)
        self.transcript.say(result)
        return result


def _ended(
    call: ToolCall, output: ToolOutput, refusal: DeniedTool | None, script_id: str | None = None
) -> ToolExecutionEnd:
    denied, verdict = (True, refusal.verdict) if refusal else (None, None)
    return ToolExecutionEnd(call.id, call.name, output, output.is_error, denied, script_id, verdict)


def _fitted(output: ToolOutput, room: SharedRoom) -> ToolOutput:
    content, line = room.fit(output.content)
    details = output.details
    if line and isinstance(details, dict) and "path" in details:
        details = {**details, "cutAt": line}
    return replace(output, content=content, details=details)


def _parts(call: ToolCall, planned: PlannedCall) -> list[tuple[ToolCall, PlannedCall]]:
    """What rules, hooks and people are asked about: each file of a patch, or else the call."""
    return [
        (
            replace(call, name=part.action.tool, arguments=part.arguments),
            PlannedCall(part.action, planned.run, part.preview),
        )
        for part in planned.parts
    ] or [(call, planned)]


def _hook_fields(call: ToolCall) -> dict[str, Any]:
    return {"toolName": call.name, "toolInput": call.arguments}
