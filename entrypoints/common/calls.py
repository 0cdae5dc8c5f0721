"""What a face shows of a tool call: a few words, or all of it when it needs approval."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ama.application.events import PermissionRequest
from ama.domain.permissions.action import Preview
from ama.domain.text import one_line

_PATCHED_FILE = r"(?m)^\*\*\* \w+ File: (.+)"
_SUBJECT_KEYS = ("command", "pattern", "path", "description", "script")


def subject_of(arguments: Mapping[str, Any], cwd: str) -> str:
    """What the call is about, on one line."""
    if job := arguments.get("job"):
        return one_line(f"job {job} {arguments.get('command') or ''}"[:500])
    key = next((key for key in _SUBJECT_KEYS if isinstance(arguments.get(key), str)), None)
    if key is None and (files := re.findall(_PATCHED_FILE, str(arguments.get("input")))):
        return one_line(", ".join(files)[:500])
    if key is None:
        return json.dumps(dict(arguments), ensure_ascii=False)[:500] if arguments else ""
    subject: str = arguments[key].removeprefix(f"{cwd}/") if key == "path" else arguments[key]
    if key == "pattern" and arguments.get("path"):
        subject += f" in {arguments['path']}"
    return one_line(subject[:500])


def previews_of(request: PermissionRequest) -> list[Preview]:
    """All that a yes would let through. A mere warning, such as that it will fail, is not that."""
    previews = [request.preview] if request.preview else []
    if all(each.kind == "text" and each.severity == "warn" for each in previews):
        arguments = json.dumps(dict(request.input), indent=2, ensure_ascii=False)
        return [Preview("text", tuple(arguments.split("\n"))), *previews]
    return previews
