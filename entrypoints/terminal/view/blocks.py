"""Finds which Markdown block a line belongs to, one line at a time.

markdown-it cannot resume a parse. So each line is parsed after one made-up line that reopens the
lists, quotes and fence around it, and the work for a line does not grow with the reply.
"""

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Literal

from ama.domain.value import value

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

QUOTE_BAR = "│ "
_QUOTE = "> "
_MAX_DEPTH = 8
"""Deeper than this, markdown-it would soon drop the text."""
_MAX_ITEM_WIDTH = 11

Kind = Literal["blank", "text", "heading", "rule", "indented", "fence", "fenced"]


@value
class Line:
    """One parsed line. `fence` is a fence's first or last line, and `fenced` one between them."""

    kind: Kind = "blank"
    text: str = ""
    detail: str = ""
    """A heading's marks, or a fence's language."""
    lead: str = ""
    """The bullets, bars and spaces to show before the text."""
    containers: tuple[str, ...] = ()
    """Marks that reopen each list item and quote around it, outermost first."""
    open_fence: str = ""

    @property
    def is_quoted(self) -> bool:
        return _QUOTE in self.containers

    @property
    def hang(self) -> str:
        """The `lead` of further rows."""
        return "".join(QUOTE_BAR if c == _QUOTE else " " * len(c) for c in self.containers)


def parse_line(source: str, previous: Line) -> Line:
    containers, fence = previous.containers, previous.open_fence
    if fence and not previous.is_quoted:
        # Models often leave the code in a list item unindented, which would end the fence.
        indent = len(previous.hang)
        source = source[:indent].lstrip(" ") + source[indent:]
        if fence not in source:
            return replace(previous, kind="fenced", text=source, lead=previous.hang)
        source = previous.hang + source
    elif not source.strip():
        return Line(containers=containers[: (*containers, _QUOTE).index(_QUOTE)])
    # An empty heading stands for any block that has ended.
    tokens = _parser().parse(f"{''.join(containers)}{fence or '#'}\n{source}\n")
    line = _second_line([token for token in tokens if token.map and token.map[1] > 1])
    return line if len(line.containers) <= _MAX_DEPTH else Line("text", source)


def _second_line(tokens: list["Token"]) -> Line:
    line, outer_indent = Line(), 0
    for token in tokens:
        is_new = bool(token.map and token.map[0])
        if token.type == "blockquote_open":
            mark, lead, outer_indent = _QUOTE, QUOTE_BAR, 0
        elif token.type == "list_item_open":
            bullet = f"{token.info}{token.markup} " if token.info else "• "
            indent = token.meta.get("indent", outer_indent + len(bullet))
            width, outer_indent = min(indent - outer_indent, _MAX_ITEM_WIDTH), indent
            mark = f"{'1' * (width - 2)}. " if width > 2 else "- "
            lead = (bullet if is_new else "").rjust(len(mark))
        elif token.type.endswith("list_open"):
            continue
        else:
            return _with_content(line, token, tokens[-1])
        line = Line(lead=line.lead + lead, containers=(*line.containers, mark))
    return line


def _with_content(line: Line, token: "Token", inner: "Token") -> Line:
    code = token.content.removesuffix("\n")
    match token.type, token.map:
        case "fence", [1, _]:
            language = token.info.strip().partition(" ")[0]
            text = token.markup + token.info
            return replace(line, kind="fence", text=text, detail=language, open_fence=token.markup)
        case "fence", _ if token.content:
            return replace(line, kind="fenced", text=code, open_fence=token.markup)
        case "fence", _:
            return replace(line, kind="fence", text=token.markup)
        case "code_block", _:
            return replace(line, kind="indented", text=f"    {code}")
        case "heading_open", _:
            return replace(line, kind="heading", text=inner.content, detail=token.markup)
        case "hr", _:
            return replace(line, kind="rule")
    return replace(line, kind="text", text=inner.content)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).disable("reference")
    parser.core.ruler.enableOnly(["block"])
    parser.block.ruler.before("code", "note_indent", _note_indent)
    return parser


def _note_indent(state: "StateBlock", *_: object) -> bool:
    """A rule that matches nothing. It records the column of a list item's content."""
    if state.tokens and state.tokens[-1].type == "list_item_open":
        state.tokens[-1].meta["indent"] = state.blkIndent
    return False
