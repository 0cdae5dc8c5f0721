"""A list with one row highlighted, as questions and completions show it."""

from collections.abc import Sequence

from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.utils import get_cwidth

from ama.common.language import tr
from ama.domain.text import printable

Line = StyleAndTextTuples
ACCENT = "ansicyan"


def fitted(text: str, width: int) -> str:
    """On one line, and no wider than this."""
    text = printable(text[: 4 * max(0, width)]).replace("\n", " ").replace("\t", " ")
    if get_cwidth(text) <= width:
        return text
    while text and get_cwidth(text) >= width:
        text = text[:-1]
    return f"{text}…"


def folded(line: Line, width: int) -> list[Line]:
    """All of it, on as many lines as that takes."""
    lines: list[Line] = [[]]
    room = width
    for style, text, *_ in line:
        for char in text:
            if (cells := get_cwidth(char)) > room:
                lines.append([])
                room = width
            lines[-1].append((style, char))
            room -= cells
    return lines


def menu_lines(
    items: Sequence[tuple[str, str]], selected: int | None, *, width: int, height: int
) -> list[Line]:
    """Labels and details in two columns, scrolled to the selected one."""
    first = max(0, min((selected or 0) - height // 2, len(items) - height))
    printer = items[first : first + height]
    room = width - 3
    detail_width = max((get_cwidth(detail[:width]) for _, detail in printer), default=0)
    longest = max((get_cwidth(label[:width]) for label, _ in printer), default=0)
    column = min(longest, max(room - detail_width - 2, room // 2))
    lines: list[Line] = []
    for position, (label, detail) in enumerate(printer, first):
        is_selected = position == selected
        label = fitted(label, column if detail else room)
        gap = " " * (column + 2 - get_cwidth(label))
        lines.append(
            [
                (f"{ACCENT} bold", f"❯ {label}") if is_selected else ("", f"  {label}"),
                ("dim", gap + fitted(detail, room - column - 2) if detail else ""),
            ]
        )
    if len(items) > height:
        place = tr("{number} of {count}", number=(selected or 0) + 1, count=len(items))
        lines.append([("dim", f"  {place}")])
    return lines
