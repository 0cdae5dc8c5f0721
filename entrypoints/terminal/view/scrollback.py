"""The scrollback: what was said and done, printed once."""

from collections.abc import Sequence

from rich.text import Text

from ama.common.calls import subject_of
from ama.common.language import translate
from ama.domain.conversation.entries import BranchSummary, Compaction, CustomMessage, Entry
from ama.domain.conversation.messages import (
    AssistantMessage,
    Image,
    ToolResultMessage,
    UserMessage,
    text_of,
)
from ama.domain.conversation.past_calls import PastCall, with_past_calls
from ama.domain.phrase import phrase, plural
from ama.domain.resources.prompts import as_typed
from ama.domain.units import tokens
from ama.terminal.view.markdown import MarkdownStream, VerbatimStream
from ama.terminal.view.printer import ACCENT, Printer, safe
from ama.terminal.view.tools import FinishedCall, call_rows

_MAX_PROMPT_LINES = 20
_MAX_PROMPT_CHARS = 4000
_FOLDED_END_LINES = 3
_FOLDED_END_CHARS = 300
_REPLAYED_ENTRIES = 60


class Scrollback:
    def __init__(self, printer: Printer, cwd: str) -> None:
        self._printer = printer
        self._cwd = cwd
        self.shows_thinking = printer.ui.is_inline
        self._is_expanded = False
        self._shortened: list[FinishedCall] = []
        """Since the last prompt."""
        self._stream: MarkdownStream | VerbatimStream | None = None
        self._is_thinking = False
        self._text_ends_at_row: int | None = None
        self._deltas: list[str] = []

    def typed(self, text: str, images: int = 0) -> None:
        """Print what the user typed. A streaming reply goes on below, with its fence still open."""
        printer = self._printer
        self.catch_up()
        line = _folded(text.strip("\n"))
        if images:
            attached = translate(plural("{count:,} image", "{count:,} images", images))
            line.append(f"  [{attached}]", "dim not bold")
        printer.block(printer.wrapped(line, Text("› ", f"bold {ACCENT}")))

    def prompt(self, message: UserMessage) -> None:
        self.end_text()
        self._shortened.clear()
        images = sum(isinstance(block, Image) for block in message.content)
        self.typed(as_typed(text_of(message.content)), images)

    def stream(self, delta: str, *, thinking: bool) -> None:
        """Deltas wait for `catch_up`, so that the work goes by frames and not by their number."""
        if thinking and not self.shows_thinking:
            return
        if self._stream is None or thinking != self._is_thinking:
            self.end_text()
            self._is_thinking = thinking
            self._stream = (
                MarkdownStream(self._printer, "dim italic" if thinking else "")
                if self._printer.ui.is_inline
                else VerbatimStream()
            )
        self._deltas.append(delta)

    def markdown(self, text: str) -> None:
        """Print a whole text in the way that a reply is printed."""
        self.end_text()
        self.stream(text, thinking=False)
        self.end_text()

    def catch_up(self) -> None:
        if self._stream and self._deltas:
            text, self._deltas = "".join(self._deltas), []
            self._print_text(self._stream.feed(text))

    def tail(self) -> list[str]:
        rows = self._stream.tail() if self._stream else []
        return rows if self._ends_in_text or self._printer.ends_in_gap or not rows else ["", *rows]

    def end_text(self) -> None:
        self.catch_up()
        if self._stream:
            self._print_text(self._stream.finish())
        self._stream = self._text_ends_at_row = None

    def call(self, call: FinishedCall, *, expanded: bool = False) -> None:
        rows, has_more = call_rows(self._printer, call, expanded=expanded or self._is_expanded)
        if has_more:
            self._shortened.append(call)
        self._printer.item(rows)

    def toggle_thinking(self) -> None:
        if self._is_thinking:
            self.end_text()
        self.shows_thinking = not self.shows_thinking
        self._printer.notice(
            phrase("Thinking is shown from here.")
            if self.shows_thinking
            else phrase("Thinking is hidden from here.")
        )

    def toggle_expanded(self) -> None:
        """The scrollback cannot be rewritten, so this turn's shortened calls are printed again."""
        self._is_expanded = not self._is_expanded
        self._printer.notice(
            phrase("Tool output is whole from here.")
            if self._is_expanded
            else phrase("Tool output is short from here.")
        )
        calls, self._shortened = self._shortened, []
        for call in calls:
            self.call(call)

    def replay(self, branch: Sequence[Entry]) -> None:
        if (skipped := len(branch) - _REPLAYED_ENTRIES) > 0:
            self._printer.notice(
                phrase(
                    "{count} earlier entries are not shown. /export has them all.", count=skipped
                )
            )
        for item in with_past_calls(branch[-_REPLAYED_ENTRIES:]):
            match item:
                case UserMessage():
                    self.prompt(item)
                case AssistantMessage():
                    self._replay_reply(item)
                case PastCall(arguments, ToolResultMessage(_, name, content, is_error, details)):
                    subject = subject_of(arguments, self._cwd)
                    self.call(FinishedCall(name, subject, text_of(content), is_error, details))
                case Compaction():
                    self._printer.notice(
                        phrase("Compacted from {tokens} tokens.", tokens=tokens(item.tokens_before))
                    )
                case BranchSummary():
                    self._printer.notice(
                        phrase(
                            "Summary of the branch that was left:\n{summary}", summary=item.summary
                        )
                    )
                case CustomMessage(display=True):
                    self._printer.notice(text_of(item.content)[:_MAX_PROMPT_CHARS])

    def _replay_reply(self, reply: AssistantMessage) -> None:
        for thought in reply.thoughts:
            self.stream(thought, thinking=True)
            self.end_text()
        if reply.text:
            self.stream(reply.text, thinking=False)
        self.end_text()

    @property
    def _ends_in_text(self) -> bool:
        return self._text_ends_at_row == self._printer.rows_shown

    def _print_text(self, rows: Sequence[str]) -> None:
        if rows:
            (self._printer.show if self._ends_in_text else self._printer.block)(rows)
            self._text_ends_at_row = self._printer.rows_shown


def _folded(prompt: str) -> Text:
    """A long prompt keeps both ends: the question is at one of them, and a paste is between."""
    if len(prompt) <= _MAX_PROMPT_CHARS and prompt.count("\n") < _MAX_PROMPT_LINES:
        return safe(prompt, "bold")
    head = "\n".join(prompt[:_FOLDED_END_CHARS].split("\n")[:_FOLDED_END_LINES])
    tail = "\n".join(prompt[-_FOLDED_END_CHARS:].split("\n")[-_FOLDED_END_LINES:])
    hidden = prompt[len(head) : len(prompt) - len(tail)]
    lines = hidden.count("\n") - 1
    if lines > 0:
        more = plural("… {count:,} more line", "… {count:,} more lines", lines)
    else:
        more = plural("… {count:,} more character", "… {count:,} more characters", len(hidden))
    return Text("\n").join((safe(head, "bold"), safe(more, "dim"), safe(tail, "bold")))
