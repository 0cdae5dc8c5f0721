"""Finds the text that a model quotes and replaces it, leaving every other byte as it was."""

import re
from array import array
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate, islice

from ama.adapters.tools.text_file import newline_of
from ama.domain.errors import ToolError

MAX_MATCHES = 100_000
_UNDECODED = range(0xDC80, 0xDD00)
_LOOKALIKES = {
    **dict.fromkeys(map(ord, "‘’‚‛"), "'"),
    **dict.fromkeys(map(ord, "“”„‟"), '"'),
    **dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-"),
    **dict.fromkeys([0xA0, *range(0x2002, 0x200B), 0x202F, 0x3000], " "),
    **dict.fromkeys(_UNDECODED, "\ufffd"),
}

_Fold = Callable[[str], str]
"""Makes a line comparable. It may shorten the line's end, but moves no character."""


def _exactly(line: str) -> str:
    return line.removesuffix("\r")


def _loosely(line: str) -> str:
    return line.translate(_LOOKALIKES).rstrip(" \t\r")


class _View:
    """A text with its lines folded, and the way back to its own offsets."""

    def __init__(self, text: str, fold: _Fold) -> None:
        lines = text.split("\n")
        self._text = text
        self._fold = fold
        self._folded = "\n".join(map(fold, lines))
        self._starts = array("I", accumulate((len(line) + 1 for line in lines), initial=0))
        self._folded_starts = array(
            "I", accumulate((len(fold(line)) + 1 for line in lines), initial=0)
        )

    def spans(self, quoted: str, *, overlapping: bool) -> Iterator[tuple[int, int]]:
        needle = "\n".join(map(self._fold, quoted.split("\n")))
        last_line = _exactly(quoted.rpartition("\n")[2])
        folded_away = len(last_line) - len(self._fold(last_line))
        at = self._folded.find(needle) if needle else -1
        while at >= 0:
            end = self._offset(at + len(needle))
            after = self._text[end : end + folded_away]
            yield self._offset(at), end + len(after) - len(after.lstrip(" \t"))
            at = self._folded.find(needle, at + (1 if overlapping else len(needle)))

    def _offset(self, folded: int) -> int:
        line = bisect_right(self._folded_starts, folded) - 1
        return self._starts[line] + folded - self._folded_starts[line]


def replace(text: str, edits: Sequence[tuple[str, str]], *, everywhere: bool) -> str:
    view = cache(partial(_View, text))
    newline = newline_of(text)
    splices: list[tuple[int, int, str]] = []
    for index, (old, new) in enumerate(edits):
        label = f"edits[{index}].oldText"
        most = MAX_MATCHES if everywhere else 1
        for fold in (_exactly, _loosely):
            found = view(fold).spans(old, overlapping=not everywhere)
            if spans := list(islice(found, most + 1)):
                break
        else:
            raise ToolError(f"{label} is not in the file. Read it again and copy the text exactly.")
        if len(spans) > most:
            advice = "Use bash" if everywhere else "Quote more around it, or set replaceAll"
            times = f"{most} times" if everywhere else "once"
            raise ToolError(f"{label} occurs more than {times}. {advice}.")
        splices += [(a, b, _in_kind(text[a:b], old, new, newline)) for a, b in spans]
    return _spliced(text, sorted(splices))


def _in_kind(found: str, old: str, new: str, newline: str) -> str:
    """`new`, with the file's own bytes in every line that the edit only carries along."""
    *old_lines, old_end = map(_exactly, old.split("\n"))
    *new_lines, new_end = map(_exactly, new.split("\n"))
    *found_lines, found_end = found.split("\n")
    own: dict[str, deque[str]] = defaultdict(deque)
    for quoted, line in zip(old_lines, found_lines, strict=True):
        own[quoted].append(f"{line}\n")
    kept = (own[line].popleft() if own[line] else line + newline for line in new_lines)
    result = "".join(kept) + (found_end if new_end == old_end else new_end)
    if result.count("\ufffd") > found.count("\ufffd") and re.search("[\udc80-\udcff]", found):
        raise ToolError(
            "\ufffd stands for bytes that are not UTF-8, and this edit would lose them. "
            "Leave it out of oldText and newText."
        )
    return result


def _spliced(text: str, splices: list[tuple[int, int, str]]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end, new in splices:
        if start < done:
            raise ToolError("Two edits overlap. Merge them into one.")
        pieces += (text[done:start], new)
        done = end
    return "".join([*pieces, text[done:]])
