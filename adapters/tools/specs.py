"""What the model is told about each tool. These bytes open the cached prefix of every request."""

from typing import Any

from ama.domain.conversation.messages import ToolSpec
from ama.domain.permissions.action import Access

_TEXT = {"type": "string"}
_NUMBER = {"type": "integer"}
_FLAG = {"type": "boolean"}


def _object(required: dict[str, Any], **optional: Any) -> dict[str, Any]:
    schema = {"type": "object", "properties": required | optional}
    return schema | {"required": list(required)} if required else schema


_EDITS = {"type": "array", "items": _object({"oldText": _TEXT, "newText": _TEXT})}

BUILT_IN: tuple[tuple[Access, ToolSpec], ...] = (
    (
        "read",
        ToolSpec(
            "read",
            "Read a text file as numbered lines (up to 2000), or view an image. "
            "offset is the first line, from 1; limit is a count of lines.",
            _object({"path": _TEXT}, offset=_NUMBER, limit=_NUMBER),
        ),
    ),
    (
        "write",
        ToolSpec(
            "write",
            "Create a file and its folders, or replace a file that you have read.",
            _object({"path": _TEXT, "content": _TEXT}),
        ),
    ),
    (
        "write",
        ToolSpec(
            "edit",
            "Replace text in a file that you have read. Each oldText, without line numbers, "
            "must occur once in the original (unless replaceAll) and overlap no other.",
            _object({"path": _TEXT, "edits": _EDITS}, replaceAll=_FLAG),
        ),
    ),
    (
        "execute",
        ToolSpec(
            "bash",
            "Run a command in a fresh bash with no stdin; returns the end of its output. "
            "Background processes end with it. timeoutMs is at most 600000.",
            _object({"command": _TEXT}, timeoutMs=_NUMBER, cwd=_TEXT, description=_TEXT),
        ),
    ),
    (
        "read",
        ToolSpec(
            "grep",
            "Search files for a regular expression; returns path:line: text. Skips ignored, "
            "binary and large files. context is 0-5 lines; limit defaults to 100.",
            _object(
                {"pattern": _TEXT},
                path=_TEXT,
                glob=_TEXT,
                ignoreCase=_FLAG,
                literal=_FLAG,
                filesOnly=_FLAG,
                context=_NUMBER,
                limit=_NUMBER,
            ),
        ),
    ),
    (
        "read",
        ToolSpec(
            "glob",
            "Find files by a pattern such as src/**/*.py, newest first. Obeys .gitignore.",
            _object({"pattern": _TEXT}, path=_TEXT, limit=_NUMBER),
        ),
    ),
    (
        "read",
        ToolSpec("ls", "List a folder; folders end in /.", _object({}, path=_TEXT, limit=_NUMBER)),
    ),
)
