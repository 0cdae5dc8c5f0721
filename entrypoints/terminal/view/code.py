"""A fenced block, highlighted as its lines arrive."""

from collections.abc import Sequence

from rich.syntax import Syntax
from rich.text import Text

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
