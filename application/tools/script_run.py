"""One run of a codemode script: its calls, its time limit, and the result for the model."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import field
from functools import partial
from itertools import count
from typing import Any

from ama.application.loop.run_tools import CallOutcome, RunTools
from ama.application.ports.scripts import ScriptFunction, ScriptOutput, ScriptRunner
from ama.application.ports.system import Clock
from ama.application.ports.tools import BuiltinTools, FileChange, Tool, ToolContext, ToolOutput
from ama.application.session.undo import SCRIPT_CHANGES
from ama.domain.conversation.entries import Custom
from ama.domain.conversation.messages import Text, ToolCall, file_changes, text_of
from ama.domain.errors import ToolError
from ama.domain.text import clip_middle, well_formed
from ama.domain.tool_spellings import own_arguments
from ama.domain.value import component

MAX_AT_ONCE = 8
TIME_LIMIT_S = 900
_TICK_S = 15
_ERROR_CHARS = 4000
_NOTE_CHARS = 500
_REFUSED_BY_PERSON = ("declined", "redirected", "timed_out")


@component
class ScriptRun:
    run_tools: RunTools
    built_in: BuiltinTools
    clock: Clock
    context: ToolContext
    _numbers: "count[int]" = field(default_factory=lambda: count(1))
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_AT_ONCE))
    _writing: asyncio.Lock = field(default_factory=asyncio.Lock)
    _stop: asyncio.Future[str] = field(default_factory=asyncio.Future)
    """Why the script must end now."""
    _ends_run: bool = False
    _changes: list[FileChange] = field(default_factory=list)
    _notes: dict[str, None] = field(default_factory=dict)
    """What hooks and tools remarked. It is for the model, so the script's data stays clean."""

    async def __call__(self, script: str, run_script: ScriptRunner) -> ToolOutput:
        output = ScriptOutput()
        running = asyncio.ensure_future(run_script(script, self._functions(), output))
        timer = asyncio.ensure_future(self._limit_time())
        try:
            try:
                either: list[asyncio.Future[Any]] = [running, self._stop]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            finally:
                running.cancel()
                timer.cancel()
                await asyncio.wait([running, timer])
            if not running.cancelled():
                running.result()
        except BaseException:
            self._keep_changes_for_undo()
            raise
        stopped = f"The script was stopped. {self._stop.result()}" if self._stop.done() else ""
        return self._result(output.text, stopped or output.error)

    def _functions(self) -> dict[str, ScriptFunction]:
        # File tools of its own: what a script reads, the model has not seen.
        shared, own = self.built_in.tools(), self.built_in.for_subtask().tools()
        return {
            re.sub(r"\W", "_", name): partial(
                self._call, own[name] if tool is shared.get(name) else tool
            )
            for name, tool in self.run_tools.toolbox.active.items()
            if name != "codemode"
        }

    async def _call(self, tool: Tool, by_position: Sequence[Any], named: Mapping[str, Any]) -> Any:
        name, parameters = tool.spec.name, tool.spec.parameters.get("properties", {})
        placed = dict(zip(parameters, by_position, strict=False))
        if len(placed) < len(by_position) or placed.keys() & named.keys():
            raise ToolError(f"Name the arguments of {name}: {', '.join(parameters)}.")
        arguments = own_arguments({**placed, **named}, tool.spec)
        call = ToolCall(f"{self.context.call_id}.{next(self._numbers)}", name, arguments)
        async with self._writing if tool.access == "write" else nullcontext(), self._slots:
            if self._stop.done():
                raise ToolError("The script is being stopped.")
            outcome = await self.run_tools.run_for_script(call, tool, self.context)
        return self._value_of(name, outcome)

    def _value_of(self, name: str, outcome: CallOutcome) -> Any:
        output, refusal = outcome.output, outcome.refusal
        text = self.run_tools.secrets.mask(well_formed(text_of(output.content)))
        self._changes += file_changes(output.details)
        self._notes |= dict.fromkeys(outcome.notes)
        self._ends_run |= bool(output.ends_run)
        # A script could catch the refusal, and ask the person again and again.
        if output.ends_run or (refusal and refusal.verdict.cause in _REFUSED_BY_PERSON):
            self._end(text)
        if name == "bash" and isinstance(output.details, dict):
            job = {"job": output.details["job"]} if "job" in output.details else {}
            return {"output": text, "exitCode": output.details.get("exitCode"), **job}
        if output.is_error:
            raise ToolError(text)
        return text

    async def _limit_time(self) -> None:
        """The time in which a person is being asked does not count."""
        left_s = TIME_LIMIT_S
        while left_s > 0:
            await self.clock.sleep(_TICK_S)
            left_s -= 0 if self.run_tools.permissions.is_asking else _TICK_S
        self._end(f"It may run for {TIME_LIMIT_S} s.")

    def _end(self, reason: str) -> None:
        if not self._stop.done():
            self._stop.set_result(reason)

    def _keep_changes_for_undo(self) -> None:
        """An aborted call has no details, which is where the changes otherwise go."""
        if self._changes:
            details = self.run_tools.secrets.mask_data({"changes": self._changes})
            record = {"changes": [{"toolName": "codemode", "details": details}]}
            self.run_tools.transcript.append(Custom(SCRIPT_CHANGES, record))

    def _result(self, printed: str, error: str) -> ToolOutput:
        text = self.run_tools.secrets.mask(well_formed(printed)).rstrip("\n")
        ending = [clip_middle(self.run_tools.secrets.mask(error), _ERROR_CHARS), *self._notes]
        if error and (made := next(self._numbers) - 1):
            ending.append(f"[It began {made} call(s). Those that finished stand.]")
        details: dict[str, Any] = {"changes": self._changes} if self._changes else {}
        room = self.run_tools.settings.result_chars - sum(map(len, ending)) - _NOTE_CHARS
        if len(text) > room and (path := self.built_in.save_output(text, ".txt")):
            details["fullOutputPath"] = path
            text = f"{clip_middle(text, max(room, _NOTE_CHARS))}\n[All of it is in {path}]"
        whole = "\n".join(filter(None, (text, *ending))) or "[It printed and returned nothing.]"
        return ToolOutput((Text(whole),), bool(error), details or None, self._ends_run or None)
