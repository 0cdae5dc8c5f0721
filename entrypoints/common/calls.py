"""What a tool call is about, in the few words that a face shows for it."""

import json
import re
from collections.abc import Mapping
from typing import Any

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
