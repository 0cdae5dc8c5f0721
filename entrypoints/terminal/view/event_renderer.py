"""Renders events: finished things go to the scrollback, and running ones into the live rows."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.text import Text

from ama.application import events
from ama.application.events import Event, QueueUpdate
from ama.application.notices import announcement
from ama.application.session.run_shell import PRIVATE_SHELL, SHARED_SHELL
from ama.common.calls import subject_of
from ama.common.language import tr, translate
from ama.common.presenter import word
from ama.common.verdicts import why_denied
from ama.domain.conversation.messages import AssistantMessage, UserMessage, text_of
from ama.domain.conversation.stream import BlockEvent, BlockStart, Delta
from ama.domain.phrase import phrase
from ama.domain.text import one_line
from ama.domain.units import duration
from ama.terminal.view.printer import ACCENT, Printer, safe
from ama.terminal.view.scrollback import Scrollback
from ama.terminal.view.tools import FinishedCall, call_line, output_tail

SPIN_S = 0.2
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MAX_QUEUED_SHOWN = 5
_WORKING = phrase("Working")


@dataclass
class _RunningCall:
    name: str
    subject: str
    started_at: float = field(default_factory=time.monotonic)
    output: str = ""


class EventRenderer:
    def __init__(
        self, printer: Printer, scrollback: Scrollback, cwd: str, *, cache_notices: bool
    ) -> None:
        self._printer = printer
        self._scrollback = scrollback
        self._cwd = cwd
        self._cache_notices = cache_notices
        self._doing: str | None = None
        self._began_at = 0.0
        self._calls: dict[str, _RunningCall] = {}
        self._awaited_call: str | None = None
        self._is_asking = False
        self._joins_text = True
        self._queue = QueueUpdate((), ())

    @property
    def is_spinning(self) -> bool:
        return self._doing is not None and not self._is_asking

    def begin(self, doing: str = _WORKING) -> None:
        self._doing, self._began_at = doing, time.monotonic()
        self._printer.ui.refresh()

    def end(self) -> None:
        self._scrollback.end_text()
        self._doing = None
        self._calls.clear()
        self._printer.ui.refresh()

    def __call__(self, event: Event) -> None:
        if isinstance(event, events.MessageUpdate):
            self._follow_reply(event.assistant_message_event)
        elif news := announcement(event, cache_notices=self._cache_notices):
            level, notice = news
            self._scrollback.catch_up()
            self._printer.notice(word(notice), level)
        else:
            self._follow_run(event)
            self._follow_calls(event)
        self._printer.ui.refresh()

    def live_rows(self) -> list[str]:
        printer, now = self._printer, time.monotonic()
        spinner = Text(_SPINNER[int(now / SPIN_S) % len(_SPINNER)], ACCENT)
        rows: list[str] = []
        if self.is_spinning:
            for call in self._calls.values():
                timer = Text(duration(now - call.started_at), "dim")
                rows.append(call_line(printer, Text("○", ACCENT), call.name, call.subject, timer))
                rows += output_tail(printer, call.output)
            key = printer.ui.keymap.hint("app.interrupt", tr("interrupts"))
            can_move = any(call.name in ("bash", SHARED_SHELL) for call in self._calls.values())
            move = printer.ui.keymap.hint("app.tools.background", tr("moves it to the background"))
            hints = (duration(now - self._began_at), key, move if can_move else "")
            notes = " · ".join(filter(None, hints))
            doing = safe(f" {translate(self._doing or _WORKING)}  ")
            rows.append(printer.clipped(Text.assemble(spinner, doing, (notes, "dim"))))
        rows += self._queue_rows()
        return self._scrollback.tail() + (["", *rows] if rows else [])

    def _queue_rows(self) -> Iterator[str]:
        printer, steers, follow_ups = self._printer, self._queue.steering, self._queue.follow_up
        queued = [(tr("steer"), text) for text in steers] + [
            (tr("then"), text) for text in follow_ups
        ]
        for kind, text in queued[:_MAX_QUEUED_SHOWN]:
            words = safe(one_line(text[:500]))
            yield printer.clipped(Text.assemble((f"  ↳ {kind}: ", "dim"), words))
        if queued:
            key = printer.ui.keymap.hint("app.message.dequeue", tr("edits"))
            notes = " · ".join(filter(None, (tr("{count} queued", count=len(queued)), key)))
            yield printer.clipped(Text(f"    {notes}", "dim"))

    def _now_doing(self, doing: str) -> None:
        if self._doing:
            self._doing = doing

    def _follow_reply(self, event: BlockEvent) -> None:
        if isinstance(event, Delta):
            if event.type != "toolcall_delta":
                self._scrollback.stream(event.delta, thinking=event.type == "thinking_delta")
            return
        if not (self._joins_text and event.type in ("text_start", "text_end")):
            self._scrollback.end_text()
        if isinstance(event, BlockStart):
            name = one_line(event.name) if event.name else phrase("a call")
            preparing = phrase("Preparing {name}", name=name)
            doings = {"thinking_start": phrase("Thinking"), "toolcall_start": preparing}
            self._now_doing(doings.get(event.type, _WORKING))

    def _follow_run(self, event: Event) -> None:
        match event:
            case events.MessageEnd(UserMessage() as message):
                ui = self._printer.ui
                # A plain terminal has echoed it already.
                if ui.is_inline or not ui.is_attended:
                    self._scrollback.prompt(message)
            case events.MessageEnd(AssistantMessage()):
                self._scrollback.end_text()
                self._now_doing(_WORKING)
            case events.MessageStart(AssistantMessage() as reply):
                self._joins_text = reply.has_continuous_text
                self._now_doing(_WORKING)
            case events.Milestone("turn_start") | events.MessageStart():
                self._now_doing(_WORKING)
            case events.CompactionStart():
                self._now_doing(phrase("Compacting"))
            case events.QueueUpdate():
                self._queue = event

    def _follow_calls(self, event: Event) -> None:
        match event:
            case events.ToolExecutionStart(call_id, name, arguments):
                self._calls[call_id] = _RunningCall(name, subject_of(arguments, self._cwd))
            case events.ToolExecutionUpdate(call_id, _, partial) if call_id in self._calls:
                self._calls[call_id].output = partial
            case events.PermissionRequest():
                self._is_asking, self._awaited_call = True, event.context.tool_call_id
            case events.PermissionResolved():
                self._is_asking = False
                if call := self._calls.get(self._awaited_call or ""):
                    call.started_at = time.monotonic()
            case events.ToolExecutionEnd(call_id, name, result) if call_id in self._calls:
                call = self._calls.pop(call_id)
                took_s, output = time.monotonic() - call.started_at, text_of(result.content)
                if event.verdict:
                    output = tr("Denied. {why}", why=why_denied(event.verdict))
                self._scrollback.call(
                    FinishedCall(
                        name, call.subject, output, result.is_error, result.details, took_s
                    ),
                    expanded=name in (SHARED_SHELL, PRIVATE_SHELL),
                )
