"""Markdown within one line: emphasis, code and links."""

import re
from functools import cache
from typing import TYPE_CHECKING

from rich.text import Text

from ama.domain.text import printable
from ama.terminal.view.printer import ACCENT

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
