"""A tool call: one line, and under it some of the output or the diff."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rich.text import Text

from ama.common.language import tr, translate
from ama.domain.conversation.messages import file_changes
from ama.domain.permissions.action import Preview
from ama.domain.phrase import joined, plural
from ama.domain.text import one_line
from ama.domain.units import duration
from ama.domain.value import value
from ama.terminal.view.printer import Printer, exact, safe

_SHORT_OUTPUT_LINES = 4
_SHORT_DIFF_LINES = 24
_DIFF_STYLES = {"+": "green", "-": "red"}
_INDENT = "  "


@value
class FinishedCall:
    name: str
    subject: str
    output: str
    is_error: bool
    details: Any = None
    took_s: float | None = None

    @property
    def is_listing(self) -> bool:
        return isinstance(self.details, dict) and "lines" in self.details

    @property
    def diff(self) -> list[str]:
        diff = self.details.get("diff") if isinstance(self.details, dict) else None
        return diff.split("\n") if isinstance(diff, str) else []


def elapsed(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 10 else duration(seconds)


def call_line(printer: Printer, mark: Text, name: str, subject: str, *notes: Text) -> str:
    """The subject gives way, so that the notes always fit."""
    start = Text.assemble(mark, " ", safe(one_line(name), "bold"), " ")
    end = Text.assemble(*(Text.assemble("  ", note) for note in notes if note))
    middle = exact(subject)
    middle.truncate(max(1, printer.width - start.cell_len - end.cell_len), overflow="ellipsis")
    return printer.clipped(Text.assemble(start, middle, end))


def call_rows(printer: Printer, call: FinishedCall, *, expanded: bool) -> tuple[list[str], bool]:
    """The rows, and whether expanding would show more. A patch is shown file by file."""
    changes = file_changes(call.details) if call.name == "apply_patch" else []
    files = [replace(call, details=change, took_s=None) for change in changes]
    calls = [replace(f, subject=f.diff[0].removeprefix("--- ")) for f in files if f.diff] or [call]
    shown = [_rows(printer, each, expanded=expanded) for each in calls]
    return [row for rows, _ in shown for row in rows], any(more for _, more in shown)


def _rows(printer: Printer, call: FinishedCall, *, expanded: bool) -> tuple[list[str], bool]:
    mark = Text("✗", "red") if call.is_error else Text("●", "green")
    took = Text(elapsed(call.took_s) if call.took_s and call.took_s >= 0.1 else "", "dim")
    lines = safe(call.output).plain.rstrip().split("\n")
    if call.diff:
        note = _diff_size(call.diff)
        body, has_more = _diff_body(printer, call.diff, expanded=expanded)
    elif call.is_listing and len(lines) > 1 and not expanded:
        note, body, has_more = Text(tr("{count} lines", count=len(lines)), "dim"), [], True
    else:
        note = Text()
        body, has_more = _output_body(printer, lines, call.is_error, expanded=expanded)
    return [call_line(printer, mark, call.name, call.subject, note, took), *body], has_more


def file_rows(printer: Printer, status: str, name: str, diff: str) -> list[str]:
    """A file's heading, and its whole diff."""
    lines = diff.split("\n")
    heading = call_line(printer, Text("●", "green"), translate(status), name, _diff_size(lines))
    return [heading, *_diff_rows(printer, lines)]


def output_tail(printer: Printer, output: str) -> list[str]:
    lines = safe(output).plain.rstrip().split("\n")[-_SHORT_OUTPUT_LINES:]
    return [printer.clipped(Text(_INDENT + line, "dim")) for line in lines if output]


def preview_rows(printer: Printer, preview: Preview) -> list[str]:
    """All of it: nobody can approve what they were not shown."""
    if preview.kind == "diff":
        return list(_diff_rows(printer, preview.lines))
    if preview.kind == "command":
        leads = [Text("  $ ", "dim"), *[Text("  > ", "dim")] * len(preview.lines)]
    else:
        leads = [Text(_INDENT)] * len(preview.lines)
    style = "" if preview.severity == "info" else "yellow"
    lines = zip(preview.lines, leads, strict=False)
    return [row for line, lead in lines for row in printer.wrapped(exact(line, style), lead)]


def more_row(printer: Printer, count: int) -> str:
    key = printer.ui.keymap.hint("app.tools.expand", tr("expands")) if printer.ui.is_inline else ""
    lines = plural("… {count:,} more line", "… {count:,} more lines", count)
    more = translate(joined((lines, key), " · "))
    return printer.clipped(Text(_INDENT + more, "dim"))


def _output_body(
    printer: Printer, lines: list[str], is_error: bool, *, expanded: bool
) -> tuple[list[str], bool]:
    is_brief = len(lines) <= _SHORT_OUTPUT_LINES + 1
    style = "red" if is_error and len(lines) == 1 else "dim"
    if expanded or (is_brief and sum(map(len, lines)) <= 3 * printer.width):
        return [row for line in lines for row in printer.wrapped(Text(line, style), _INDENT)], False
    shown = lines if is_brief else lines[-_SHORT_OUTPUT_LINES:]
    rows = [printer.clipped(Text(_INDENT + line, style)) for line in shown]
    return (rows if is_brief else [more_row(printer, len(lines) - len(shown)), *rows]), True


def _diff_size(diff: Sequence[str]) -> Text:
    added, removed = (sum(line.startswith(sign) for line in diff[2:]) for sign in "+-")
    return Text.assemble((f"+{added}", "green"), " ", (f"-{removed}", "red"))


def _diff_body(printer: Printer, diff: Sequence[str], *, expanded: bool) -> tuple[list[str], bool]:
    if expanded or len(diff) <= _SHORT_DIFF_LINES + 4:
        return list(_diff_rows(printer, diff)), False
    rows = _diff_rows(printer, diff[:_SHORT_DIFF_LINES])
    return [*rows, more_row(printer, len(diff) - _SHORT_DIFF_LINES)], True


def _diff_rows(printer: Printer, diff: Sequence[str]) -> Iterator[str]:
    """A unified diff, with line numbers in place of its headers."""
    old = new = 0
    for position, line in enumerate(diff[2:]):
        sign = line[:1]
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(hunk[1]), int(hunk[2])
            if position:
                yield printer.row(Text("    ⋮", "dim"))
        elif sign in ("+", "-", " "):
            style = _DIFF_STYLES.get(sign, "")
            lead = Text.assemble((f"{old if sign == '-' else new:>5} ", "dim"), (f"{sign} ", style))
            yield from printer.wrapped(exact(line[1:], style), lead)
            old, new = old + (sign != "+"), new + (sign != "-")
        else:
            yield from printer.wrapped(exact(line, "dim"), _INDENT)
