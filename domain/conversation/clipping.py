"""Making tool output smaller: folding what repeats, and cutting it to the room in the window."""

import re

from ama.domain.conversation.context import Context
from ama.domain.conversation.entries import ContextEdit, CustomMessage
from ama.domain.conversation.messages import Content, Image, Text, ToolResultMessage, text_of
from ama.domain.conversation.reads import NUMBERED_EVERY, line_number
from ama.domain.conversation.size import clip_to_tokens, content_tokens, text_tokens
from ama.domain.value import value

_LEAST_TOKENS = 128
_NOTE_TOKENS = 40
_CUT = "Cut to fit the context window"
_REPEATED_LINES = r"(?m)^((?:.*\n){1,8}?)\1{2,}"
_LEAST_FOLDED_CHARS = 100


def fold_repeats(text: str) -> str:
    """Replace the repeats of a line, or of a few lines together, with their count."""

    def fold(found: re.Match[str]) -> str:
        run, block = found[0], found[1]
        if len(run) - len(block) < _LEAST_FOLDED_CHARS:
            return run
        size = block.count("\n")
        subject = "The line above occurs" if size == 1 else f"The {size} lines above occur"
        return f"{block}[{subject} {len(run) // len(block)} times in a row.]\n"

    return re.sub(_REPEATED_LINES, fold, f"{text}\n")[:-1]


@value
class Clipped:
    text: str
    cut_at: int | None = None
    """The first line that may be missing, as a read numbers its lines. None if nothing is."""


def clip_output(text: str, max_tokens: int) -> Clipped:
    """The text, or a part of it that ends by saying how to get the rest."""
    if text_tokens(text) <= max_tokens:
        return Clipped(text)
    if page := _start_of_page(text.split("\n"), max_tokens - _NOTE_TOKENS):
        return page
    note = f"[{_CUT}. For the rest, ask for less at a time, or search the output.]"
    return Clipped(f"{clip_to_tokens(text, max_tokens - _NOTE_TOKENS)}\n{note}", 1)


def _start_of_page(lines: list[str], tokens_left: int) -> Clipped | None:
    """The lines of a read that fit, and where to read on. None if they are not from a read."""
    if (first := line_number(lines[0])) is None:
        return None
    for number, line in enumerate(lines, first):
        label = line_number(line)
        if label != number and (label is not None or number % NUMBERED_EVERY == 0):
            return None
        tokens_left -= text_tokens(line + "\n")
        if tokens_left < 0:
            note = f"[{_CUT}. More follows: use offset={number}.]"
            kept = lines[: number - first]
            return Clipped("\n".join((*kept, note)), number) if kept else None
    return None


class SharedRoom:
    """The tokens that the results of one step may take. What one leaves goes to the later ones."""

    def __init__(self, tokens: int, results: int) -> None:
        self._tokens_left = tokens
        self._results_left = results

    def fit(self, content: Content) -> tuple[Content, int | None]:
        """What fits of the content, and `Clipped.cut_at`."""
        images = tuple(block for block in content if isinstance(block, Image))
        share = self._tokens_left // self._results_left - content_tokens(images)
        clipped = clip_output(text_of(content), max(share, _LEAST_TOKENS))
        fitted: Content = (Text(clipped.text), *images)
        self._tokens_left -= content_tokens(fitted)
        self._results_left -= 1
        return fitted, clipped.cut_at


def plan_clipping(context: Context, tokens_to_free: float) -> list[ContextEdit]:
    """Edits that cut the largest outputs to one size. Empty if that cannot free enough."""
    outputs = [
        (seen, item.content)
        for seen in context.visible
        if isinstance(item := seen.entry.item, ToolResultMessage | CustomMessage)
    ]
    sizes = sorted((seen.whole_tokens for seen, _ in outputs), reverse=True)
    tokens_to_free += sum(seen.whole_tokens - seen.tokens for seen, _ in outputs)
    total = 0
    for count, (size, next_size) in enumerate(zip(sizes, [*sizes[1:], 0], strict=False), 1):
        total += size
        cap = int(total - tokens_to_free) // count
        if cap >= max(next_size, _LEAST_TOKENS):
            return [
                ContextEdit(seen.entry.id, clip_output(_as_text(content), cap).text, "prune")
                for seen, content in outputs
                if seen.whole_tokens > cap
            ]
    return []


def _as_text(content: Content) -> str:
    left_out = Text("[image left out to fit the context window]")
    return text_of(left_out if isinstance(block, Image) else block for block in content)
