"""How a file's lines are numbered for the model, and how a repeated read is shortened.

The session keeps each read whole, and only the context shortens it. So a note never points at
text that is gone: once the earlier read is pruned or summarized, the later one shows in full.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from ama.domain.conversation.messages import Text, ToolResultMessage, text_of

NUMBERED_EVERY = 10
_NUMBER = r"([0-9]{1,18})\t"
_LINES_AROUND_CHANGE = 3
_LEAST_CHARS_LEFT_OUT = 600

Lines = dict[int, str]
"""Lines of a file, by number."""


def numbered(lines: Sequence[str], first: int) -> list[str]:
    """Number the first, the last and every tenth line, and any that would look numbered."""
    ends, looks_numbered = (first, first + len(lines) - 1), re.compile(_NUMBER).match
    return [
        f"{number}\t{line}"
        if number % NUMBERED_EVERY == 0 or number in ends or looks_numbered(line)
        else line
        for number, line in enumerate(lines, first)
    ]


def line_number(line: str) -> int | None:
    found = re.match(_NUMBER, line)
    return int(found[1]) if found else None


def path_of(result: ToolResultMessage) -> str | None:
    """The file that a result read or changed."""
    path = result.details.get("path") if isinstance(result.details, dict) else None
    return path if isinstance(path, str) else None


def cut_at(result: ToolResultMessage) -> int | None:
    """Of a file's text that was cut to fit the window, the first line that may be missing."""
    line = result.details.get("cutAt") if path_of(result) else None
    return line if isinstance(line, int) else None


def is_whole_file(result: ToolResultMessage) -> bool:
    """Whether a read or a write holds its file from the first line to the last."""
    details = result.details
    return details.get("offset", 1) == 1 and "nextOffset" not in details and not cut_at(result)


class RepeatedReads:
    """Follows the reads in a context, oldest first, and shortens those that repeat others."""

    def __init__(self) -> None:
        # A file's first read is split into lines only when a second one comes.
        self._files: dict[str, ToolResultMessage | Lines] = {}
        self._withheld: set[tuple[str, int]] = set()

    def start_prompt(self) -> None:
        self._withheld.clear()

    def shorten(self, result: ToolResultMessage) -> ToolResultMessage:
        """The result, with a note in place of lines that the model has been shown already."""
        details = result.details
        if result.tool_name != "read" or not isinstance(details, dict) or "offset" not in details:
            return result
        path = str(details.get("path"))
        known = self._files.setdefault(path, result)
        if known is result:
            return result
        if isinstance(known, ToolResultMessage):
            known = _parse(known)[0]
        page, notes = _parse(result)
        self._files[path] = known | page if page else {}
        shown = _without_known(page, known) if page else None
        if shown is None:
            return result
        # A model that asks yet again has not found the earlier text, so it gets it anew.
        if (asked := (path, hash(tuple(page.items())))) in self._withheld:
            return result
        self._withheld.add(asked)
        return replace(result, content=(Text("\n".join((*shown, *notes))),))


def _parse(result: ToolResultMessage) -> tuple[Lines, list[str]]:
    """A read's lines and the notes after them. Nothing, if it was pruned or lost its middle."""
    first, count = result.details["offset"], result.details.get("lines")
    lines = text_of(result.content).split("\n")
    if not (isinstance(first, int) and isinstance(count, int)):
        return {}, []
    # A page that was cut to fit the window lacks its last, numbered line.
    was_cut = len(lines) <= count and lines[-1].endswith(f"offset={first + len(lines) - 1}.]")
    count = len(lines) - 1 if was_cut else count
    page = {n: line.removeprefix(f"{n}\t") for n, line in enumerate(lines[:count], first)}
    expected = numbered([*page.values(), ""] if was_cut else [*page.values()], first)[:count]
    is_intact = len(page) == count and expected == lines[:count]
    return (page, lines[count:]) if is_intact else ({}, [])


def _without_known(page: Lines, known: Lines) -> list[str] | None:
    """The page with notes for its unchanged start and end. None if neither is worth a note."""
    numbers = list(page)

    def unchanged(among: Iterable[int], moved: int) -> list[int]:
        same = list(takewhile(lambda n: known.get(n - moved) == page[n], among))
        if len(same) < len(page):
            same = same[:-_LINES_AROUND_CHANGE]
        is_long = sum(len(page[n]) + 1 for n in same) >= _LEAST_CHARS_LEFT_OUT
        return sorted(same) if is_long else []

    start = unchanged(numbers, 0)
    rest = numbers[len(start) :]
    moves = (0, numbers[-1] - max(known, default=0))
    end, moved = max(((unchanged(rest[::-1], by), by) for by in moves), key=lambda f: len(f[0]))
    if not (start or end):
        return None
    changed = [page[n] for n in rest[: len(rest) - len(end)]]
    return [*_note(start, 0), *numbered(changed, numbers[0] + len(start)), *_note(end, moved)]


def _note(numbers: Sequence[int], moved: int) -> list[str]:
    if not numbers:
        return []
    first, last = numbers[0], numbers[-1]
    earlier = f"lines {first - moved}-{last - moved}" if moved else "they"
    return [f"[Lines {first}-{last} are the same as {earlier} were when you last read them.]"]
