"""ama's text, tool calls and diffs as the protocol's content. Editors draw text as Markdown."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from acp import schema

from ama.application.events import PermissionRequest
from ama.application.ports.tools import ToolOutput
from ama.application.session.run_shell import PRIVATE_SHELL, SHARED_SHELL
from ama.common.calls import subject_of
from ama.common.verdicts import why
from ama.domain.conversation.messages import Image, Text, file_changes, text_of
from ama.domain.text import printable

CallContent = list[Any]
"""What a call shows: text, images and diffs."""

_KINDS: dict[str, schema.ToolKind] = {
    **dict.fromkeys(("read", "ls"), "read"),
    **dict.fromkeys(("write", "edit", "apply_patch"), "edit"),
    **dict.fromkeys(("grep", "glob"), "search"),
    **dict.fromkeys(("bash", SHARED_SHELL, PRIVATE_SHELL), "execute"),
}
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")


def text(words: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=words)


def block(part: Text | Image) -> schema.TextContentBlock | schema.ImageContentBlock:
    if isinstance(part, Text):
        return text(part.text)
    return schema.ImageContentBlock(data=part.data, mime_type=part.mime_type)


def fenced(words: str) -> str:
    """A code block that the words cannot end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", words))])
    return f"{fence}\n{words}\n{fence}"


def verbatim(words: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=text(fenced(printable(words))))


def call_start(
    call_id: str, name: str, arguments: Mapping[str, Any], cwd: str
) -> schema.ToolCallStart:
    path, line = arguments.get("path"), arguments.get("offset")
    places = []
    if path and isinstance(path, str):
        line = line if type(line) is int and 0 < line < 2**32 else None
        places.append(schema.ToolCallLocation(path=_absolute(path, cwd), line=line))
    return schema.ToolCallStart(
        tool_call_id=call_id,
        title=_spelled_out(f"{name} {subject_of(arguments, cwd)}".strip()),
        kind=_KINDS.get(name, "other"),
        status="in_progress",
        locations=places,
        raw_input=dict(arguments),
    )


def call_end(call_id: str, output: ToolOutput, cwd: str) -> schema.ToolCallProgress:
    shown: CallContent = []
    changes = file_changes(output.details)
    places = [schema.ToolCallLocation(path=change["path"]) for change in changes]
    for change in changes:
        shown += _diffs(change.get("diff", "").split("\n"), cwd)
    images = (part for part in output.content if isinstance(part, Image))
    shown.append(verbatim(text_of(output.content)))
    shown += (schema.ContentToolCallContent(content=block(image)) for image in images)
    status: schema.ToolCallStatus = "failed" if output.is_error else "completed"
    return schema.ToolCallProgress(
        tool_call_id=call_id, status=status, content=shown, locations=places or None
    )


def to_approve(request: PermissionRequest, cwd: str) -> CallContent:
    """All that the call would do, and why it needs approval."""
    preview = request.preview
    lines = [_spelled_out(line) for line in preview.lines] if preview else []
    shown: CallContent = []
    if preview and preview.kind == "diff":
        shown += _diffs(lines, cwd)
    elif preview:
        shown.append(verbatim("\n".join(lines)))
    if not preview or (preview.kind == "text" and preview.severity == "warn"):
        given = (_spelled_out(f"{name}: {value!r}") for name, value in request.input.items())
        shown.append(verbatim("\n".join(given)))
    reasons = [why(request.verdict)]
    if request.reason == "dangerous" and request.hook_reason:
        reasons.append(request.hook_reason)
    if task := request.context.task:
        reasons.append(f'The sub-task "{task}" asks for this.')
    return [*shown, verbatim("\n".join(reasons))]


def _diffs(lines: Sequence[str], cwd: str) -> Iterator[object]:
    """Each hunk of a unified diff as its old and new text."""
    path, rest = "", iter(lines)
    for line in rest:
        if line.startswith(("--- ", "+++ ")):
            path = _absolute(line[4:], cwd)
        elif hunk := _HUNK.match(line):
            old, new = _hunk_sides(rest, int(hunk[2] or 1), int(hunk[3] or 1))
            is_new_file = hunk[1] == "0"
            yield schema.FileEditToolCallContent(
                path=path, old_text=None if is_new_file else old, new_text=new
            )
        elif line:
            yield verbatim(line)


def _hunk_sides(lines: Iterator[str], old_count: int, new_count: int) -> tuple[str, str]:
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


def _absolute(path: str, cwd: str) -> str:
    expanded = os.path.expanduser(path) if path.startswith("~/") else path
    return os.path.normpath(os.path.join(cwd, expanded))


def _spelled_out(line: str) -> str:
    """With invisible characters as escapes, so that nobody approves what they cannot see."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
