"""Styling the text of a reply: highlighted code, and Markdown's inline spans."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from rich.syntax import Syntax
from rich.text import Text

from ama.domain.text import printable
from ama.terminal.view.printer import ACCENT

_USUAL_CONTEXT_LINES = 20
_MAX_CONTEXT_CHARS = 4000


class CodeBlock:
    """Each batch is lexed after the lines before it, which may have opened a string or a comment.

    That context is bounded, and is dropped where it most likely holds nothing open.
    """

    def __init__(self, language: str) -> None:
        self._syntax = Syntax("", language, theme="ansi_dark", background_color="default")
        self._context: list[str] = []

    def highlight(self, lines: Sequence[str]) -> list[Text]:
        if not lines:
            return []
        text = self._syntax.highlight("\n".join([*self._context, *lines, ""]))
        known = len(self._context)
        highlighted = list(text.split("\n", allow_blank=True))[known : known + len(lines)]
        for line in lines:
            self._keep(line)
        return highlighted

    def _keep(self, line: str) -> None:
        context = self._context
        starts_afresh = len(context) > _USUAL_CONTEXT_LINES and not context[-1] and line[:1].strip()
        if starts_afresh or sum(map(len, context)) + len(context) > _MAX_CONTEXT_CHARS:
            context.clear()
        context.append(line)


if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable("entity")


def spans(source: str, style: str = "") -> Text:
    """A link shows its address, so that its words cannot disguise it."""
    if not re.search(r"[*_`~\[\\]", source):
        return Text(source, style)
    text = Text(style=style)
    opened: list[tuple[int, str, bool]] = []
    for token in _parser().parseInline(source)[0].children or ():
        kind, _, edge = token.type.rpartition("_")
        if edge == "open":
            # `__init__` and `a*b*c` are far more often code than emphasis.
            in_word = re.fullmatch(r"[A-Za-z0-9]", text.plain[-1:])
            is_code = token.markup == "__" or bool(kind != "link" and in_word)
            opened.append((len(text), str(token.attrs.get("href", "")), is_code))
            text.append(token.markup if is_code else "")
        elif edge == "close":
            start, address, is_code = opened.pop()
            if is_code:
                text.append(token.markup)
                continue
            text.stylize(_STYLES[kind], start)
            if address and address != text.plain[start:]:
                text.append(f" ({printable(address)})", "dim")
        else:
            text.append(token.content, ACCENT if token.type == "code_inline" else None)
    return text
