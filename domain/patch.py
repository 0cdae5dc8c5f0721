"""Reads the patch format that GPT models are trained to write."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from ama.domain.errors import ToolError
from ama.domain.value import value

_BEGIN, _END, _END_OF_FILE = "*** Begin Patch", "*** End Patch", "*** End of File"
_HEADER = r"(?m)^\*\*\* (Add|Update|Delete) File:(.*)\n"
_MOVE = "*** Move to:"


@value
class Hunk:
    """Whole lines to find, and those that take their place. Both include the context."""

    anchors: tuple[str, ...]
    """Lines that come earlier in the file, such as that of the enclosing function."""
    old: tuple[str, ...]
    new: tuple[str, ...]
    at_end: bool = False


@value
class FilePatch:
    """What a patch does to one file."""

    kind: Literal["add", "update", "delete"]
    path: str
    content: str = ""
    hunks: tuple[Hunk, ...] = ()
    move_to: str = ""


def parse_patch(text: str) -> list[FilePatch]:
    """Raises ToolError, naming the line that does not fit."""
    # Some models wrap the patch in a heredoc or a code fence even here.
    lines = text.replace("\r\n", "\n").strip().split("\n")
    if re.fullmatch(r"```\w*|(apply_patch *)?<< *['\"]?\w+['\"]?", lines[0]):
        lines = lines[1:-1]
    if len(lines) < 2 or (lines[0].strip(), lines[-1].strip()) != (_BEGIN, _END):
        raise _invalid(f"It must start with the line '{_BEGIN}' and end with '{_END}'")
    before, *pieces = re.split(_HEADER, "\n".join(lines[1:-1]) + "\n")
    if before.strip() or not pieces:
        raise _invalid("Start each file with '*** Add File: path', or Update or Delete for Add")
    sections = zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    return [_file(verb, path.strip(), body) for verb, path, body in sections]


def _file(verb: str, path: str, body: str) -> FilePatch:
    lines = body.rstrip("\n").split("\n") if body.strip() else []
    if not path:
        raise _invalid(f"'*** {verb} File:' needs a path")
    if verb == "Add":
        _require_signs(lines, "+", f"Each line of the new file {path} must start with +")
        return FilePatch("add", path, "".join(f"{line[1:]}\n" for line in lines))
    if verb == "Delete":
        _require_signs(lines, "", f"Nothing may follow the deletion of {path}")
        return FilePatch("delete", path)
    move_to = lines.pop(0)[len(_MOVE) :].strip() if lines and lines[0].startswith(_MOVE) else ""
    hunks = tuple(_hunks(lines, path))
    if not hunks and not move_to:
        raise _invalid(f"The update of {path} has no lines")
    return FilePatch("update", path, hunks=hunks, move_to=move_to)


def _hunks(lines: Sequence[str], path: str) -> Iterator[Hunk]:
    anchors: list[str] = []
    body: list[str] = []
    for line in (*lines, "@@"):
        at_end = line.rstrip() == _END_OF_FILE
        if not (at_end or line.startswith("@@")):
            body.append(line)
            continue
        while body and not body[-1]:
            body.pop()  # An empty line between hunks is no context.
        if body:
            _require_signs(body, " +-", f"Each line for {path} must start with a space, + or -")
            old, new = (tuple(each[1:] for each in body if each[:1] != sign) for sign in "+-")
            yield Hunk(tuple(anchors), old, new, at_end)
            anchors, body = [], []
        if not at_end and (anchor := re.sub(r"^@@( -\d[\d,]* \+[\d,]+ @@)?", "", line).strip()):
            anchors.append(anchor)


def _require_signs(lines: Sequence[str], signs: str, rule: str) -> None:
    for line in lines:
        if line and line[0] not in signs:
            raise _invalid(f"{rule}, but there is {line[:100]!r}")


def _invalid(fault: str) -> ToolError:
    return ToolError(f"Invalid patch. {fault}.")
