"""Cutting tool output down to the room that the window has for it."""

import re

from ama.domain.conversation.context import Context
from ama.domain.conversation.entries import ContextEdit, CustomMessage
from ama.domain.conversation.messages import Content, Image, Text, ToolResultMessage, text_of
from ama.domain.conversation.size import clip_to_tokens, content_tokens, text_tokens

_LEAST_TOKENS = 128
_NOTE_TOKENS = 40
_CUT = "Cut to fit the context window"
_NUMBERED_LINE = r"(\d+)\t"


def clip_output(text: str, max_tokens: int) -> str:
    """The text, or a part of it that ends by saying how to get the rest."""
    if text_tokens(text) <= max_tokens:
        return text
    tokens_left = max_tokens - _NOTE_TOKENS
    page: list[str] = []
    for line in text.split("\n"):
        tokens_left -= text_tokens(line + "\n")
        numbered = re.match(_NUMBERED_LINE, line)
        if numbered and page and tokens_left < 0:
            return "\n".join((*page, f"[{_CUT}. More follows: use offset={numbered[1]}.]"))
        if not numbered or tokens_left < 0:
            break
        page.append(line)
    note = f"[{_CUT}. For the rest, ask for less at a time, or search the output.]"
    return f"{clip_to_tokens(text, max_tokens - _NOTE_TOKENS)}\n{note}"


class SharedRoom:
    """The tokens that the results of one step may take. What one leaves goes to the later ones."""

    def __init__(self, tokens: int, results: int) -> None:
        self._tokens_left = tokens
        self._results_left = results

    def fit(self, content: Content) -> Content:
        images = tuple(block for block in content if isinstance(block, Image))
        share = self._tokens_left // self._results_left - content_tokens(images)
        text = clip_output(text_of(content), max(share, _LEAST_TOKENS))
        fitted: Content = (Text(text), *images)
        self._tokens_left -= content_tokens(fitted)
        self._results_left -= 1
        return fitted


def plan_clipping(context: Context, tokens_to_free: float) -> list[ContextEdit]:
    """Edits that cut the largest outputs to one size. Empty if that cannot free enough."""
    outputs = [
        (seen, item.content)
        for seen in context.visible
        if isinstance(item := seen.entry.item, ToolResultMessage | CustomMessage)
    ]
    sizes = sorted((seen.tokens for seen, _ in outputs), reverse=True)
    total = 0
    for count, (size, next_size) in enumerate(zip(sizes, [*sizes[1:], 0], strict=False), 1):
        total += size
        cap = int(total - tokens_to_free) // count
        if cap >= max(next_size, _LEAST_TOKENS):
            return [
                ContextEdit(seen.entry.id, clip_output(_as_text(content), cap), "prune")
                for seen, content in outputs
                if seen.tokens > cap
            ]
    return []


def _as_text(content: Content) -> str:
    left_out = Text("[image left out to fit the context window]")
    return text_of(left_out if isinstance(block, Image) else block for block in content)
