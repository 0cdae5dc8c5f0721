"""Finds the text that a model quotes and replaces it, leaving every other byte as it was."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate, islice

from ama.adapters.tools.text_file import has_undecoded, newline_of
from ama.domain.conversation.reads import line_number
from ama.domain.errors import ToolError
from ama.domain.patch import Hunk
from ama.domain.value import value

MAX_MATCHES = 100_000
_UNDECODED = range(0xDC80, 0xDD00)
_LOOKALIKES = {
    **dict.fromkeys(map(ord, "‘’‚‛"), "'"),
    **dict.fromkeys(map(ord, "“”„‟"), '"'),
    **dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-"),
    **dict.fromkeys([0xA0, *range(0x2002, 0x200B), 0x202F, 0x3000], " "),
    **dict.fromkeys(_UNDECODED, "\ufffd"),
}

_NOT_UTF8 = (
    "The file is not UTF-8, and this edit could garble it. Change only ASCII text, away from the "
    "other characters, or use bash with the file's own encoding."
)

_Fold = Callable[[str], str]
"""Normalizes a line for comparison. It may shorten the line's end, but moves no character."""


@value
class Replaced:
    text: str
    was_loose: bool
    count: int


def _exactly(line: str) -> str:
    return line.removesuffix("\r")


def _loosely(line: str) -> str:
    return line.translate(_LOOKALIKES).rstrip(" \t\r")


class _View:
    """Searches a text whose lines are normalized, and gives offsets in the original."""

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
        lines = quoted.split("\n")
        needle = "\n".join(map(self._fold, lines))
        at = self._folded.find(needle) if needle else -1
        for _ in range(MAX_MATCHES + 1):
            if at < 0:
                return
            start, end = self._start(at, lines[0]), self._end(at + len(needle), lines[-1])
            if start is None or end is None:
                at = self._folded.find(needle, at + 1)
            else:
                yield start, end
                at = self._folded.find(needle, at + (1 if overlapping else len(needle)))
        raise ToolError(f"oldText nearly matches over {MAX_MATCHES} times. Quote more around it.")

    def _start(self, folded: int, first_line: str) -> int | None:
        """Blanks that open the quote must be in the file, or stand for a blank line."""
        start, blanks = self._offset(folded), _exactly(first_line)
        if self._fold(first_line):
            return start
        rest = _exactly(self._text[start : self._text.index("\n", start)])
        if rest.endswith(blanks):
            return start + len(rest) - len(blanks)
        return start if folded == 0 or self._folded[folded - 1] == "\n" else None

    def _end(self, folded: int, last_line: str) -> int | None:
        """Blanks that close the quote must be in the file, unless its line ends there."""
        end, blanks = self._offset(folded), _exactly(last_line)[len(self._fold(last_line)) :]
        after = self._text[end : end + len(blanks)].translate(_LOOKALIKES)
        if self._folded[folded : folded + 1] in ("\n", ""):
            return end + len(after) - len(after.lstrip(" \t"))
        is_there = after == blanks.translate(_LOOKALIKES) and not last_line.endswith("\r")
        return end + len(blanks) if is_there else None

    def _offset(self, folded: int) -> int:
        line = bisect_right(self._folded_starts, folded) - 1
        return self._starts[line] + folded - self._folded_starts[line]


def replace(text: str, edits: Sequence[tuple[str, str]], *, everywhere: bool) -> Replaced:
    """Apply each (old, new) to the original text. Raises ToolError unless all of them fit."""
    view = cache(partial(_View, text))
    newline, is_utf8, was_loose = newline_of(text), not has_undecoded(text), False
    splices: list[tuple[int, int, str]] = []
    for index, (old, new) in enumerate(edits):
        label = f"edits[{index}].oldText"
        if not old:
            raise ToolError(f"{label} is empty. Quote the text to replace.")
        most = MAX_MATCHES if everywhere else 1
        for fold in (_exactly, _loosely):
            found = view(fold).spans(old, overlapping=not everywhere)
            if spans := list(islice(found, most + 1)):
                break
        else:
            raise ToolError(f"{label} is not in the file. {_advice(old.splitlines())}.")
        if len(spans) > most:
            advice = "Use bash" if everywhere else "Quote more around it, or set replaceAll"
            times = f"{most} times" if everywhere else "once"
            raise ToolError(f"{label} occurs more than {times}. {advice}.")
        if not is_utf8 and any(_may_split_character(text, at) for span in spans for at in span):
            raise ToolError(_NOT_UTF8)
        was_loose |= fold is _loosely
        splices += [(a, b, _replacement(text[a:b], old, new, newline, is_utf8)) for a, b in spans]
    return Replaced(_spliced(text, sorted(splices)), was_loose, len(splices))


def replace_lines(text: str, hunks: Sequence[Hunk], name: str) -> Replaced:
    """Apply a patch's hunks to the original text. Raises ToolError unless all of them fit."""
    newline, is_utf8, was_loose = newline_of(text), not has_undecoded(text), False
    lent = newline if text and not text.endswith("\n") else ""
    text += lent
    lines = text.split("\n")[:-1]
    starts = array("I", accumulate((len(line) + 1 for line in lines), initial=0))
    folded = cache(lambda fold: tuple(map(fold, lines)))
    splices: list[tuple[int, int, str]] = []
    done = 0
    for index, hunk in enumerate(hunks):
        alike = sum(later.old == hunk.old for later in hunks[index:])
        first, fold = _place(hunk, alike, done, folded, name)
        done, was_loose = first + len(hunk.old), was_loose or fold is _loosely
        start, end = starts[first], starts[done]
        old, new = ("".join(f"{line}\n" for line in side) for side in (hunk.old, hunk.new))
        splices.append((start, end, _replacement(text[start:end], old, new, newline, is_utf8)))
    splices.sort(key=lambda splice: splice[:2])
    patched = _spliced(text, splices)
    if lent and not text.endswith("\r\n") and patched.endswith("\r\n"):
        lent = "\r\n"  # The last line is gone, and the one before it ends in another way.
    return Replaced(patched.removesuffix(lent), was_loose, len(splices))


def _place(
    hunk: Hunk, alike: int, done: int, folded: Callable[[_Fold], tuple[str, ...]], name: str
) -> tuple[int, _Fold]:
    """The hunk's first line. `alike` hunks from this one on quote the same lines, in order."""
    anchors = _anchor_lines(hunk.anchors, folded(_exactly), done)
    if not hunk.old:
        if hunk.anchors and not anchors:
            raise ToolError(f"{name} has no line {hunk.anchors[-1]!r}. Read it again.")
        if hunk.at_end or not anchors:
            return len(folded(_exactly)), _exactly
        if len(anchors) > alike:
            raise ToolError(f"{name} has {hunk.anchors[0]!r} more than once. Give more context.")
        return anchors[0] + 1, _exactly
    # Hunks should come in the file's order. One that does not must match in just one place.
    for start, most in ((anchors[0], alike),) if anchors else ((done, alike), (0, 1)):
        for fold in (_exactly, _loosely):
            if not (found := _matches(hunk, folded(fold), fold, start)):
                continue
            if anchors:  # An exact match must not draw the hunk past a loose one at its anchor.
                loose = _matches(hunk, folded(_loosely), _loosely, start)
                found = sorted({*_nearest(anchors, found), *_nearest(anchors, loose)})
            if len(found) > most:
                raise ToolError(
                    f"These lines occur {len(found)} times in {name}. Give more context, or an "
                    f"earlier line after @@:\n{_quoted(hunk)}"
                )
            return found[0], fold
    raise ToolError(f"These lines are not in {name}. {_advice(hunk.old)}:\n{_quoted(hunk)}")


def _matches(hunk: Hunk, lines: tuple[str, ...], fold: _Fold, start: int) -> list[int]:
    wanted = tuple(map(fold, hunk.old))
    last = len(lines) - len(wanted)
    return [
        at
        for at in range(max(start, last) if hunk.at_end else start, last + 1)
        if lines[at] == wanted[0] and lines[at : at + len(wanted)] == wanted
    ]


def _anchor_lines(anchors: Sequence[str], lines: Sequence[str], done: int) -> list[int]:
    """Where the last anchor may be, if each follows the one before. It may be half a line."""
    places: list[int] = []
    for anchor in anchors:
        later = range(places[0] + 1 if places else done, len(lines))
        opens = re.compile(rf"\s*{re.escape(anchor)}(?!(?<=\w)\w)").match  # Not half a word.
        found = [n for n in later if lines[n].strip() == anchor]
        found = found or [n for n in later if opens(lines[n])]
        if not (places := _nearest([at + 1 for at in places], found) if places else found):
            break
    return places


def _nearest(starts: Sequence[int], found: Sequence[int]) -> list[int]:
    """Of the lines found, the first from each start on."""
    return [found[at] for at in sorted({bisect_left(found, s) for s in starts} - {len(found)})]


def _advice(missing: Sequence[str]) -> str:
    if any(map(line_number, missing)):
        return "Leave out the number and tab that read puts before some lines"
    return "Read it again and copy the text exactly"


def _quoted(hunk: Hunk) -> str:
    return "\n".join(hunk.old)[:500]


def _may_split_character(text: str, at: int) -> bool:
    """In GBK, Big5 and Shift JIS, a character's second byte can look like a letter or digit."""
    return not text[at - 1 : at].isascii() and text[at : at + 1] >= "0"


def _replacement(found: str, old: str, new: str, newline: str, is_utf8: bool) -> str:
    """`new`, with the file's own bytes in every line that the edit only carries along."""
    *old_lines, old_end = map(_exactly, old.split("\n"))
    *new_lines, new_end = map(_exactly, new.split("\n"))
    *found_lines, found_end = found.split("\n")
    own: dict[str, deque[str]] = defaultdict(deque)
    for quoted, line in zip(old_lines, found_lines, strict=True):
        own[quoted].append(f"{line}\n")

    def added(text: str) -> str:
        if not (is_utf8 or text.isascii()):
            raise ToolError(_NOT_UTF8)
        return text

    kept = (own[line].popleft() if own[line] else added(line) + newline for line in new_lines)
    return "".join(kept) + (found_end if new_end == old_end else added(new_end))


def _spliced(text: str, splices: list[tuple[int, int, str]]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end, new in splices:
        if start < done:
            raise ToolError("Two edits overlap. Merge them into one.")
        pieces += (text[done:start], new)
        done = end
    return "".join([*pieces, text[done:]])
