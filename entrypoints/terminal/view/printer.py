"""Wraps and colours text, and prints it through the interface."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.text import Text

from ama.common.columns import has_chinese, line_breaks
from ama.common.language import translate
from ama.domain.text import printable, well_formed
from ama.terminal.ui import TerminalUI

ACCENT = "cyan"
_MIN_WIDTH = 12
_NOTICE_MARKS = {"info": ("· ", "dim"), "warn": ("! ", "yellow"), "error": ("✗ ", "red")}


def safe(text: str, style: str = "") -> Text:
    """Untrusted text without its control sequences, or a phrase in the person's language."""
    return Text(printable(well_formed(translate(text))).expandtabs(4), style)


def exact(text: str, style: str = "") -> Text:
    """Untrusted text that the user must approve, with every invisible character spelled out."""
    text = text.expandtabs(4)
    if text.isprintable():
        return Text(text, style)
    spelled = (char if char.isprintable() else (ascii(char)[1:-1], "reverse") for char in text)
    return Text.assemble(*spelled, style=style)


def _broken(text: Text, width: int) -> Iterator[Text]:
    for paragraph in text.split(allow_blank=True):
        yield from paragraph.divide(line_breaks(paragraph.plain, width))


class Printer:
    def __init__(self, ui: TerminalUI, *, colours: bool) -> None:
        self.ui = ui
        self._colours = colours
        self._console = Console(force_terminal=True, color_system="standard", _environ={})
        self.ends_in_gap = self._ends_in_short_item = False
        self.rows_shown = 0

    @property
    def width(self) -> int:
        """One short of the terminal's, where a full row would wrap in some."""
        return max(_MIN_WIDTH, self.ui.width - 1)

    def show(self, rows: Sequence[str]) -> None:
        if rows:
            self.ui.show(rows)
            self.rows_shown += len(rows)
            self.ends_in_gap, self._ends_in_short_item = not rows[-1], False

    def gap(self) -> None:
        if not self.ends_in_gap:
            self.show([""])

    def block(self, rows: Sequence[str]) -> None:
        self.gap()
        self.show(rows)

    def item(self, rows: Sequence[str]) -> None:
        """As a block, but one that follows a single row stands right under it."""
        (self.show if self._ends_in_short_item else self.block)(rows)
        self._ends_in_short_item = len(rows) == 1

    def notice(self, message: str, level: str = "info") -> None:
        mark, style = _NOTICE_MARKS[level]
        self.block(self.wrapped(safe(message, style), Text(mark, style)))

    def table(self, rows: Iterable[tuple[str, str]]) -> None:
        """Print two columns. A name too long for its column gets a row of its own."""
        pairs = [(safe(name, ACCENT), safe(value)) for name, value in rows]
        widths = (name.cell_len for name, _ in pairs)
        column = max((width for width in widths if width <= self.width * 2 // 5), default=0) + 2
        self.gap()
        for name, value in pairs:
            if name.cell_len + 2 > column:
                self.show(self.wrapped(name))
                name = Text()
            name.pad_right(column - name.cell_len)
            self.show(self.wrapped(value, name))

    def wrapped(self, text: Text, lead: Text | str = "", hang: Text | None = None) -> list[str]:
        """`lead` starts the first row, and `hang`, or as much space, the others."""
        first = Text(lead) if isinstance(lead, str) else lead
        rest = hang or Text(" " * first.cell_len)
        lines = self.lines(text, first.cell_len)
        for line in lines:
            line.rstrip()
        return [self.row(rest if n else first) + self.row(line) for n, line in enumerate(lines)]

    def lines(self, text: Text, indent: int = 0) -> list[Text]:
        width = max(_MIN_WIDTH, self.width - indent)
        if "\n" not in text.plain and cell_len(text.plain) <= width:
            return [text.copy()]
        # Rich breaks lines only at spaces, which Chinese does not have.
        parts = _broken(text, width) if has_chinese(text.plain) else [text]
        return [line for part in parts for line in part.wrap(self._console, width, overflow="fold")]

    def clipped(self, text: Text) -> str:
        text.truncate(self.width, overflow="ellipsis")
        return self.row(text)

    def row(self, text: Text) -> str:
        if not text.spans:
            return self._painted([Segment(text.plain, self._console.get_style(text.style))])
        return self._painted(text.render(self._console))

    def rendered(self, renderable: RenderableType) -> list[str]:
        options = self._console.options.update_width(self.width)
        lines = self._console.render_lines(renderable, options, pad=False)
        return [self._painted(line) for line in lines if any(s.text.strip() for s in line)]

    def _painted(self, segments: Iterable[Segment]) -> str:
        if not self.ui.is_inline:
            return "".join(segment.text for segment in segments)
        return "".join(
            (style if self._colours else style.without_color).render(
                text, color_system=ColorSystem.STANDARD
            )
            if style
            else text
            for text, style, _ in segments
        )
