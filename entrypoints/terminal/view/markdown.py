"""Markdown that is still arriving. Each row is rendered once, and what is held back is bounded."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rich import box
from rich.table import Table
from rich.text import Text

from ama.terminal.view.blocks import QUOTE_BAR, Line, parse_line
from ama.terminal.view.printer import ACCENT, Printer, safe
from ama.terminal.view.styling import CodeBlock, spans

MAX_HELD_CHARS = 600
MAX_HELD_TABLE_ROWS = 40
_CODE_BATCH_LINES = 100
_TABLE_RULE = r"[\s|:]*-[\s|:-]*"
_CODE_KINDS = ("indented", "fence", "fenced")


def _cut_point(source: str) -> int:
    """Where to part a long line: at a space outside code and emphasis, if there is one."""
    cut = end = MAX_HELD_CHARS
    while (cut := source.rfind(" ", end // 2, cut)) > 0:
        if not (source.count("`", 0, cut) % 2 or source.count("**", 0, cut) % 2):
            return cut
    return end


def _cells(row: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", row.strip().removeprefix("|").removesuffix("|"))
    return [cell.strip().replace("\\|", "|") for cell in cells]


class VerbatimStream:
    """For an interface that cannot style text: whole lines, as they were written."""

    def __init__(self) -> None:
        self._pieces: list[str] = []

    def feed(self, text: str) -> list[str]:
        finished, newline, rest = text.rpartition("\n")
        rows = self._rows(finished) if newline else []
        self._pieces.append(rest)
        return rows

    def finish(self) -> list[str]:
        return self._rows("") if any(self._pieces) else []

    def tail(self) -> list[str]:
        return []

    def _rows(self, ending: str) -> list[str]:
        text, self._pieces = "".join(self._pieces) + ending, []
        return text.split("\n")


class MarkdownStream:
    """Turns the pieces of a reply into styled rows."""

    def __init__(self, printer: Printer, style: str = "") -> None:
        self._printer = printer
        self._style = style
        self._unfinished = ""
        self._previous = Line()
        self._carried: Text | None = None
        """The last row of a long line whose earlier rows are out."""
        self._code: CodeBlock | None = None
        self._code_lines: list[Line] = []
        self._table: list[str] = []
        self._last_shown: Line | None = None
        self._blank_lines = 0

    def feed(self, text: str) -> list[str]:
        """The rows that are now final."""
        rows: list[str] = []
        for number, piece in enumerate(text.split("\n")):
            if number:
                rows += self._end_line()
            for start in range(0, len(piece), MAX_HELD_CHARS):
                self._unfinished += piece[start : start + MAX_HELD_CHARS]
                while len(self._unfinished) > 2 * MAX_HELD_CHARS:
                    rows += self._shorten()
        return rows + self._release_code()

    def finish(self) -> list[str]:
        last = list(self._end_line()) if self._unfinished else []
        return last + self._release_code() + list(self._release_table())

    def tail(self) -> list[str]:
        """What is held back, as it would look if the text ended here."""
        rows = [self._printer.clipped(Text(row, "dim")) for row in self._table]
        if self._unfinished.strip():
            rows += self._wrapped(self._parsed(self._unfinished))
        return [""] * bool(rows and self._blank_lines and self._last_shown) + rows

    def _parsed(self, source: str) -> Line:
        source = safe(source).plain
        if self._carried is not None:
            return replace(self._previous, text=source)
        return parse_line(source, self._previous)

    def _end_line(self) -> Iterator[str]:
        line = self._previous = self._parsed(self._unfinished)
        is_whole = self._carried is None
        if is_whole and line.kind == "text" and line.text.startswith("|") and not line.lead.strip():
            self._table.append(line.text)
            if len(self._table) >= MAX_HELD_TABLE_ROWS:
                yield from self._release_table()
        elif line.kind == "fenced":
            self._code_lines.append(line)
            if len(self._code_lines) >= _CODE_BATCH_LINES:
                yield from self._release_code()
        else:
            yield from self._release_code()
            yield from self._release_table()
            yield from self._rows(line)
        self._unfinished, self._carried = "", None

    def _rows(self, line: Line) -> Iterator[str]:
        if line.kind == "blank" and not line.lead.strip():
            self._blank_lines += 1
            return
        yield from self._gap(line)
        if line.kind == "fence":
            self._code = CodeBlock("text" if self._style else line.detail)
        if line.kind in _CODE_KINDS:
            yield self._code_row(line, self._styled(line))
        else:
            yield from self._wrapped(line)

    def _styled(self, line: Line) -> Text:
        if line.kind in _CODE_KINDS:
            return Text(line.text, "dim" if line.kind == "fence" else self._style)
        if line.kind == "rule":
            return Text("─" * min(self._printer.width - len(line.lead), 40), "dim")
        style = "italic" if line.is_quoted else ""
        if line.kind == "heading":
            style = f"bold {ACCENT}" if len(line.detail) <= 2 else "bold"
        text = spans(line.text, self._style or style)
        return text if self._carried is None else self._carried + text

    def _margin(self, marks: str) -> Text:
        margin = Text(marks, self._style or ACCENT if marks.strip(QUOTE_BAR) else "")
        margin.highlight_words([QUOTE_BAR], "dim")
        return margin

    def _wrapped(self, line: Line) -> list[str]:
        lead, hang = self._margin(line.lead), self._margin(line.hang)
        return self._printer.wrapped(self._styled(line), lead, hang)

    def _code_row(self, line: Line, text: Text) -> str:
        # Not wrapped: the terminal does that, and copies the line back out whole.
        return (
            self._printer.row(self._margin(line.lead)) if line.lead else ""
        ) + self._printer.row(text)

    def _shorten(self) -> Iterator[str]:
        """Print the start of a long line."""
        printer, source = self._printer, self._unfinished
        cut = _cut_point(source)
        line, self._unfinished = self._parsed(source[:cut]), source[cut:]
        yield from self._release_code()
        yield from self._release_table()
        yield from self._gap(line)
        if line.kind in _CODE_KINDS:
            # Cut by length: wrapping at words would drop spaces.
            step = min(max(1, printer.width - len(line.lead)), MAX_HELD_CHARS // 4)
            whole = len(line.text) // step * step
            rows = [Text(line.text[at : at + step], self._style) for at in range(0, whole, step)]
            self._unfinished, self._carried = line.text[whole:] + self._unfinished, Text()
        else:
            *rows, self._carried = printer.lines(self._styled(line), len(line.lead))
        for row in rows:
            yield self._code_row(line, row)
            line = replace(line, lead=line.hang)
        self._previous = (
            line if line.kind in (*_CODE_KINDS, "heading") else replace(line, kind="text")
        )

    def _release_code(self) -> list[str]:
        lines, self._code_lines = self._code_lines, []
        highlighted = self._code.highlight([line.text for line in lines]) if self._code else []
        for text in highlighted:
            text.stylize(self._style)
        return [self._code_row(*pair) for pair in zip(lines, highlighted, strict=False)]

    def _release_table(self) -> Iterator[str]:
        lines, self._table = self._table, []
        if not lines:
            return
        yield from self._gap(Line("text"))
        has_heading = len(lines) > 1 and bool(re.fullmatch(_TABLE_RULE, lines[1]))
        rows = [_cells(line) for at, line in enumerate(lines) if not (has_heading and at == 1)]
        columns = max(map(len, rows))
        if 4 * columns > self._printer.width:
            yield from (row for line in lines for row in self._printer.wrapped(Text(line)))
            return
        table = Table(
            box=box.SIMPLE_HEAD,
            show_header=has_heading,
            show_edge=False,
            pad_edge=False,
            border_style="dim",
        )
        heading = rows.pop(0) if has_heading else []
        for title in [*heading, *[""] * (columns - len(heading))]:
            table.add_column(spans(title, self._style), overflow="fold")
        for row in rows:
            table.add_row(*(spans(cell, self._style) for cell in row))
        yield from self._printer.rendered(table)

    def _gap(self, line: Line) -> list[str]:
        """The blank rows before `line`: at most one, except within code."""
        last, count = self._last_shown, self._blank_lines
        self._last_shown, self._blank_lines = line, 0
        if last is None:
            return []
        return [""] * (count if last.kind == line.kind == "indented" else min(count, 1))
