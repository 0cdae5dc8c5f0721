"""ama's text, tool calls and diffs as the protocol's content. Editors draw text as Markdown."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from acp import schema

from ama.application.events import PermissionRequest
from ama.application.ports.tools import ToolOutput
from ama.application.session.run_shell import PRIVATE_SHELL, SHARED_SHELL
from ama.common.calls import previews_of, subject_of
from ama.common.language import tr, translate
from ama.common.verdicts import why
from ama.domain.conversation.messages import Image, Text, file_changes, text_of
from ama.domain.diff import replacements
from ama.domain.text import fenced, printable, spelled_out

CallContent = list[Any]
"""What a call shows: text, images and diffs."""

_KINDS: dict[str, schema.ToolKind] = {
    **dict.fromkeys(("read", "ls"), "read"),
    **dict.fromkeys(("write", "edit", "apply_patch"), "edit"),
    **dict.fromkeys(("grep", "glob"), "search"),
    **dict.fromkeys(("bash", SHARED_SHELL, PRIVATE_SHELL), "execute"),
}


def text(words: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=words)


def block(part: Text | Image) -> schema.TextContentBlock | schema.ImageContentBlock:
    if isinstance(part, Text):
        return text(part.text)
    return schema.ImageContentBlock(data=part.data, mime_type=part.mime_type)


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
        title=spelled_out(f"{name} {subject_of(arguments, cwd)}".strip()),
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
    shown: CallContent = []
    for preview in previews_of(request):
        lines = [spelled_out(line) for line in preview.lines]
        shown += _diffs(lines, cwd) if preview.kind == "diff" else [verbatim("\n".join(lines))]
    reasons = [translate(why(request.verdict))]
    if request.reason == "dangerous" and request.hook_reason:
        reasons.append(request.hook_reason)
    if task := request.context.task:
        reasons.append(tr('The sub-task "{task}" asks for this.', task=task))
    return [*shown, verbatim("\n".join(reasons))]


def _diffs(lines: Sequence[str], cwd: str) -> Iterator[object]:
    for part in replacements(lines):
        if isinstance(part, str):
            yield verbatim(part)
        else:
            path = _absolute(part.path, cwd)
            yield schema.FileEditToolCallContent(path=path, old_text=part.old, new_text=part.new)


def _absolute(path: str, cwd: str) -> str:
    expanded = os.path.expanduser(path) if path.startswith("~/") else path
    return os.path.normpath(os.path.join(cwd, expanded))
