"""Reading a unified diff back into the old and the new text of each hunk."""

import re
from collections.abc import Iterable, Iterator

from ama.domain.value import value

_HEADER = r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@"


@value
class Replacement:
    path: str
    old: str | None
    """None for a new file."""
    new: str


def replacements(lines: Iterable[str]) -> Iterator[Replacement | str]:
    """Each hunk, and each line that belongs to none, such as a remark."""
    path, rest = "", iter(lines)
    for line in rest:
        if line.startswith(("--- ", "+++ ")):
            path = line[4:]
        elif header := re.match(_HEADER, line):
            old, new = _sides(rest, int(header[2] or 1), int(header[3] or 1))
            yield Replacement(path, None if header[1] == "0" else old, new)
        elif line:
            yield line


def _sides(lines: Iterator[str], old_count: int, new_count: int) -> tuple[str, str]:
    old: list[str] = []
    new: list[str] = []
    for line in lines:
        # A line without a sign says that the diff was cut short, which the reader must see.
        sign, body = (line[0], line[1:]) if line.startswith(("+", "-", " ")) else ("+", line)
        if sign != "+":
            old.append(f"{body}\n")
        if sign != "-":
            new.append(f"{body}\n")
        if len(old) >= old_count and len(new) >= new_count:
            break
    return "".join(old), "".join(new)
