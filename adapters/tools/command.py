"""A command of the `bash` tool while it runs, in the foreground or as a background job."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from ama.adapters.shell.process import Exit, shell_argv, stream, wait_for
from ama.adapters.shell.sandbox.launch import Launch
from ama.adapters.shell.sandbox.repair import Repaired, note_for_model
from ama.adapters.tools.output import Output
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import JobState, ToolContext, ToolOutput
from ama.domain.conversation.messages import Text
from ama.domain.notice import Notice
from ama.domain.permissions.action import Action

_LATEST_CHARS = 4000
_LOOK_EVERY_S = 0.1
_REPAIR_EVERY_S = 1
_CHILDREN_NOTES = {
    "ended": "[It left processes in the background, and they were ended. To keep one running, "
    "start it with background: true and without &.]",
    "escaped": "[It left a detached process, which ama can neither read nor stop.]",
}
# Nobody is there to page, type a password or close an editor.
_UNATTENDED = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true"}


@asynccontextmanager
async def _prepare_launch(
    command: str, cwd: str, workspace: Workspace, context: ToolContext
) -> AsyncIterator[Launch]:
    """Stay in the block until the command has ended. Raises ToolError if it must not start."""
    environ = {**workspace.environ, **_UNATTENDED, "PWD": cwd}
    argv = shell_argv(command, environ)
    if context.confined:
        async with workspace.sandbox().confine(argv, cwd, environ) as launch:
            yield launch
    else:
        yield Launch(argv, environ)


class Command:
    """Runs in a task of its own, so that it can outlive the call that started it."""

    def __init__(self, text: str, action: Action, workspace: Workspace, *, has_stdin: bool) -> None:
        self.text = text
        self.action = action
        """As it was judged."""
        self.stdin: asyncio.Queue[bytes] | None = asyncio.Queue() if has_stdin else None
        self.sent = ""
        """All that was written to its stdin."""
        self.ended: Exit | None = None
        self.was_stopped = False
        self.is_end_told = False
        self.on_end: Callable[[], None] = lambda: None
        self._workspace = workspace
        self._output = Output(workspace)
        self._read_tail = ""
        self._repaired: list[Repaired] = []
        self._failure: Exception | None = None
        self._timed_out_ms = 0
        self._stop = asyncio.Event()
        self._wake = asyncio.Event()
        self._launch: Launch
        self._task: asyncio.Task[None]

    async def start(self, cwd: str, context: ToolContext) -> None:
        """Raises ToolError if it must not start."""
        self._task = asyncio.create_task(self._run(cwd, context))
        try:
            await self._wake.wait()
        except asyncio.CancelledError:
            await self.stop()
            raise
        self.raise_failure()

    def raise_failure(self) -> None:
        """Raise the error that kept it from running, if there was one."""
        if self._failure:
            raise self._failure

    async def watch(self, context: ToolContext, seconds: float | None, until: str = "") -> bool:
        """Show its output until it ends, prints `until`, or the user lets it go on unwatched.

        False if the time ran out first.
        """
        if self.ended or self._has_printed(until):
            return True
        self._wake.clear()
        looking = asyncio.create_task(self._look(context, until))
        try:
            with self._workspace.jobs.watching(self._wake.set):
                return await wait_for(self._wake, seconds)
        finally:
            looking.cancel()

    async def stop(self, *, timed_out_ms: int = 0) -> None:
        """Returns once all its processes have ended."""
        if not self.ended:
            self.was_stopped, self._timed_out_ms = True, timed_out_ms
            self._stop.set()
            await asyncio.wait([self._task])

    def state(self, job_id: int) -> JobState:
        command, output = map(self._workspace.secrets.mask, (self.text, self._latest_output()))
        if not self.ended:
            return JobState(job_id, command, "running", None, output)
        if self.was_stopped:
            return JobState(job_id, command, "stopped", None, output)
        return JobState(job_id, command, "exited", self.ended.code, output)

    def result(self, context: ToolContext, status: str = "", **details: Any) -> ToolOutput:
        """The output that is still unread, then how it ended, if it has, and `status`."""
        self._read_tail = self._latest_output()
        output, self._output = self._output, self._output.continuation()
        printed = output.finish(is_last=self.ended is not None, whole=not context.for_model)
        failure = children = explanation = ""
        if ended := self.ended:
            self.is_end_told = True
            details["exitCode"] = ended.code
            failure, children = self._failure_note(ended), _CHILDREN_NOTES.get(ended.children, "")
            explanation = self._launch.explain(printed if failure else "")
        if output.spill_path:
            details["fullOutputPath"] = str(output.spill_path)
        repaired, self._repaired = note_for_model(self._repaired), []
        notes = (failure, explanation, repaired, children, status)
        if context.for_model:
            printed = "\n".join(filter(None, (printed, *notes))) or "[No output]"
        else:  # A script has the exit code already.
            for note in filter(None, notes if self._failure or self._timed_out_ms else notes[1:]):
                context.remark(note)
        return ToolOutput((Text(printed),), is_error=bool(failure), details=details)

    def _latest_output(self) -> str:
        """The end of its output, whether or not the model has read it."""
        return (self._read_tail + self._output.latest(_LATEST_CHARS))[-_LATEST_CHARS:]

    def _failure_note(self, ended: Exit) -> str:
        if self._failure:
            return f"[It could not be run: {self._failure}]"
        if self._timed_out_ms:
            return f"[Timed out after {self._timed_out_ms} ms. Raise timeoutMs if it needs longer.]"
        if self.was_stopped or not ended.code:
            return ""
        return f"[Exit code {ended.code}]" if ended.code > 0 else f"[Signal {-ended.code}]"

    async def _run(self, cwd: str, context: ToolContext) -> None:
        ended = Exit(-1, timed_out=False)
        try:
            async with _prepare_launch(self.text, cwd, self._workspace, context) as self._launch:
                self._wake.set()
                repairing = asyncio.create_task(self._repair_while_a_job())
                try:
                    ended = await stream(
                        self._launch.argv,
                        cwd=cwd,
                        environ=self._launch.environ,
                        timeout_s=None,
                        on_stdout=lambda data: self._output.feed(data),
                        stdin=self.stdin,
                        stop=self._stop,
                    )
                finally:
                    repairing.cancel()
                    self._repair()
        except Exception as error:  # Nobody may be waiting for this task.
            self._failure = error
        finally:
            self.ended = ended
            self._wake.set()
            self.on_end()

    async def _repair_while_a_job(self) -> None:
        """A job may run for hours, and each prompt reads the instruction files again."""
        while True:
            await asyncio.sleep(_REPAIR_EVERY_S)
            if self in self._workspace.jobs.by_id.values():
                self._repair()

    def _repair(self) -> None:
        for path, aside in self._launch.repair():
            self._repaired.append((path, aside))
            if aside:  # Nothing tells who made the file, and it may have been the user.
                fields = {"path": self._workspace.shown(path), "name": aside}
                self._workspace.jobs.notify(Notice("file_set_aside", fields))

    async def _look(self, context: ToolContext, until: str) -> None:
        reported = ""
        while not self._has_printed(until):
            await asyncio.sleep(_LOOK_EVERY_S)
            if (latest := self._latest_output()) != reported:
                reported = latest
                context.report_progress(latest)
        self._wake.set()

    def _has_printed(self, text: str) -> bool:
        return bool(text) and text in self._output.latest(self._workspace.max_chars)
