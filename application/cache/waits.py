"""What a session waits for between two requests: a tool, a sub-task or the user."""

from collections.abc import Callable
from dataclasses import field
from typing import Literal

from ama.application.events import (
    Event,
    PermissionRequest,
    PermissionResolved,
    ToolExecutionEnd,
    ToolExecutionStart,
)
from ama.application.ports.system import Clock
from ama.domain.cache.ledger import Ledger
from ama.domain.value import component

Pause = Literal["run_ended", "waiting_for_user"]


@component
class Waits:
    """Follows the gap before the next request, and tells `on_change` whether it is a pause."""

    ledger: Ledger
    clock: Clock
    on_change: Callable[[Pause | None], None]
    _tools_are_running: bool = False
    _user_spoke: bool = False
    _asked_at: float | None = None
    _waited_s: float = 0.0
    _subtasks: dict[str, float] = field(default_factory=dict)

    @property
    def is_after_pause(self) -> bool:
        """Whether the gap that ends now was mostly spent waiting for the user."""
        last = self.ledger.last
        gap_s = self.clock.now() - last.sent_at if last else 0.0
        return self._user_spoke or self._waited_s > gap_s / 2

    def user_spoke(self) -> None:
        self._user_spoke = True

    def start_gap(self) -> None:
        self._user_spoke, self._waited_s = False, 0.0

    def set_tools_running(self, *, running: bool) -> None:
        self._tools_are_running = running
        self._report()

    def watch_questions(self, event: Event) -> None:
        if isinstance(event, PermissionRequest):
            self._asked_at = self.clock.now()
            self._report()
        elif isinstance(event, PermissionResolved) and self._asked_at is not None:
            self._waited_s += self.clock.now() - self._asked_at
            self._asked_at = None
            self._report()

    def watch_subtasks(self, event: Event) -> None:
        if isinstance(event, ToolExecutionStart) and event.tool_name == "task":
            self._subtasks[event.tool_call_id] = self.clock.now()
        elif isinstance(event, ToolExecutionEnd) and event.tool_call_id in self._subtasks:
            self.ledger.note_subtask(self._subtasks.pop(event.tool_call_id), self.clock.now())

    def _report(self) -> None:
        if not self._tools_are_running:
            self.on_change("run_ended")
        else:
            self.on_change(None if self._asked_at is None else "waiting_for_user")
