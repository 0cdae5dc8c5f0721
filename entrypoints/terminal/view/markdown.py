"""Markdown that is still arriving. Each row is rendered once, and what is held back is bounded."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rich import box
from rich.table import Table
from rich.text import Text

from ama.terminal.view.code import CodeBlock
from ama.terminal.view.page import ACCENT, Page, safe
from ama.terminal.view.spans import spans

MAX_HELD_CHARS = 600
MAX_HELD_TABLE_ROWS = 40
_CODE_BATCH_LINES = 100
_MAX_INDENT = 16
_FENCE = r"\s*(`{3,}(?=[^`]*$)|~{3,})\s*([\w+#.-]*)"
_TABLE_RULE = r"[\s|:]*-[\s|:-]*"


class _Shape(NamedTuple):
    """What goes before the first row of a line and before the others, and its style."""

    lead: Text
    hang: Text
    style: str = ""


def _shaped(line: str, style: str) -> tuple[_Shape, str]:
    if heading := re.match(r"(#{1,6}) +", line):
        emphasis = f"bold {ACCENT}" if len(heading[1]) <= 2 else "bold"
        return _Shape(Text(), Text(), style or emphasis), line[heading.end() :]
    if quote := re.match(r" {0,3}> ?", line):
        bar = Text("│ ", "dim")
        return _Shape(bar, bar, style or "italic"), line[quote.end() :]
    words = line.lstrip(" ")
    lead = " " * min(len(line) - len(words), _MAX_INDENT)
    if item := re.match(r"([-*+]|\d{1,9}[.)]) +", words):
        lead += "• " if item[1] in "-*+" else f"{item[1]} "
        words = words[item.end() :]
    return _Shape(Text(lead, style or ACCENT), Text(" " * len(lead)), style), words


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
    """For a face that cannot style text: whole lines, as they were written."""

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
    def __init__(self, page: Page, style: str = "") -> None:
        self._page = page
        self._style = style
        self._unfinished = ""
        self._carried: tuple[_Shape, Text] | None = None
        """The last row of a long line whose earlier rows are out."""
        self._code: CodeBlock | None = None
        self._code_lines: list[str] = []
        self._table: list[str] = []
        self._has_begun = self._owes_gap = False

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
        page, line = self._page, safe(self._unfinished).plain
        if self._code:
            return page.wrapped(Text(line)) if line else []
        rows = [page.clipped(Text(row, "dim")) for row in self._table]
        if line.strip():
            shape, text = self._prose(line)
            rows += page.wrapped(text, shape.lead, shape.hang)
        return [""] * (self._owes_gap and bool(rows)) + rows

    def _end_line(self) -> Iterator[str]:
        line, self._unfinished = safe(self._unfinished).plain, ""
        if self._code:
            yield from self._code_line(self._code, line)
        elif line.lstrip().startswith("|") and not self._carried:
            self._table.append(line)
            if len(self._table) >= MAX_HELD_TABLE_ROWS:
                yield from self._release_table()
        else:
            yield from self._release_table()
            yield from self._text_line(line)

    def _code_line(self, code: CodeBlock, line: str) -> Iterator[str]:
        if code.is_closed_by(line):
            yield from self._release_code()
            yield self._page.row(Text(line, "dim"))
            self._code = None
        else:
            self._code_lines.append(line)
            if len(self._code_lines) >= _CODE_BATCH_LINES:
                yield from self._release_code()

    def _text_line(self, line: str) -> Iterator[str]:
        page, is_whole = self._page, self._carried is None
        if is_whole and not line.strip():
            self._owes_gap = self._has_begun
            return
        yield from self._gap()
        if is_whole and (fence := re.match(_FENCE, line)):
            self._code = CodeBlock(fence[1], "text" if self._style else fence[2])
            yield page.row(Text(line, "dim"))
        elif is_whole and re.fullmatch(r" {0,3}([-*_])( *\1){2,} *", line):
            yield page.row(Text("─" * min(page.width, 40), "dim"))
        else:
            shape, text = self._prose(line)
            self._carried = None
            yield from page.wrapped(text, shape.lead, shape.hang)

    def _prose(self, source: str) -> tuple[_Shape, Text]:
        if self._carried:
            shape, begun = self._carried
            return shape, begun + spans(source, shape.style)
        shape, words = _shaped(source, self._style)
        return shape, spans(words, shape.style)

    def _shorten(self) -> Iterator[str]:
        page, source = self._page, self._unfinished
        cut = MAX_HELD_CHARS // page.width * page.width if self._code else _cut_point(source)
        cut = cut or MAX_HELD_CHARS
        head, self._unfinished = safe(source[:cut]).plain, source[cut:]
        if self._code:
            yield from self._release_code()
            yield from page.wrapped(Text(head, self._style))
            return
        yield from self._release_table()
        yield from self._gap()
        shape, text = self._prose(head)
        *final, last = page.lines(text, shape.hang.cell_len)
        for line in final:
            yield page.row(shape.lead) + page.row(line)
            shape = shape._replace(lead=shape.hang)
        self._carried = shape, last

    def _release_code(self) -> list[str]:
        lines, self._code_lines = self._code_lines, []
        highlighted = self._code.highlight(lines) if self._code else []
        for line in highlighted:
            line.stylize(self._style)
        # Not wrapped: the terminal does that, and copies the line back out whole.
        return [self._page.row(line) for line in highlighted]

    def _release_table(self) -> Iterator[str]:
        lines, self._table = self._table, []
        if not lines:
            return
        yield from self._gap()
        has_heading = len(lines) > 1 and bool(re.fullmatch(_TABLE_RULE, lines[1]))
        rows = [_cells(line) for at, line in enumerate(lines) if not (has_heading and at == 1)]
        columns = max(map(len, rows))
        if 4 * columns > self._page.width:
            yield from (row for line in lines for row in self._page.wrapped(Text(line)))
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
        yield from self._page.rendered(table)

    def _gap(self) -> list[str]:
        rows = [""] * self._owes_gap
        self._has_begun, self._owes_gap = True, False
        return rows
