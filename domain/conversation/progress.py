"""Noticing that a model gets nowhere: its reply does nothing, or its calls go round in circles."""

import re
from collections import Counter
from collections.abc import Collection, Hashable
from typing import Literal

from ama.domain.conversation.messages import AssistantMessage, ToolCall
from ama.domain.tool_spellings import tool_meant

Stall = Literal["empty", "call_as_text"]

REPEATS_TO_WARN = 3
REPEATS_TO_STOP = 8

_CODE = r"(?s)```.*?```|`[^`\n]*`"
# What chat templates put before a tool's name. It shows when the server fails to parse a call.
_CALL_OPENING = (
    r"(?:<function=|<invoke name=\"|<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>"
    r"|<\|tool_call_begin\|>|<\uff5ctool▁sep\uff5c>)"
    r"\s*(?:\[?\{\s*\"name\":\s*\"|functions\.)?([\w-]+)"
)
_PATCH = r"(?m)^\*\*\* Begin Patch\s+\*\*\* \w+ File:"
_WHOLE_JSON_CALL = (
    r'(?s)(?:```\w*\s*)?\{\s*"name":\s*"([\w-]+)",\s*"(?:arguments|parameters)":.*\}\s*(?:```)?'
)


def stall_in(reply: AssistantMessage, tool_names: Collection[str]) -> Stall | None:
    """Why a reply that ends the run is no answer; None if it is one."""
    text = reply.text.strip()
    if not text:
        return "empty"
    is_call = tool_names and any(tool_meant(name, tool_names) for name in calls_in_text(text))
    is_patch = (
        "write" in tool_names and "***" in text and re.search(_PATCH, re.sub(_CODE, "", text))
    )
    return "call_as_text" if is_call or is_patch else None


def calls_in_text(text: str) -> list[str]:
    """The names in what looks like a tool call, leaving out what is only quoted as code."""
    if text.startswith(("{", "`")) and (whole := re.fullmatch(_WHOLE_JSON_CALL, text)):
        return [whole[1]]
    may_open = "<" in text or "[" in text  # Spares most runs the compiling.
    return re.findall(_CALL_OPENING, re.sub(_CODE, "", text)) if may_open else []


def is_waiting(call: ToolCall, result_details: object) -> bool:
    """Whether the call waits for something else to happen, so that repeating it is no loop."""
    if isinstance(result_details, dict) and "job" in result_details:
        return bool(result_details.get("waited"))  # A job that has ended keeps nobody waiting.
    command = str(call.arguments.get("command", ""))
    return bool(re.search(r"(?:^|[;&|(\n]|\bdo )\s*sleep [1-9]", command))


class Repeats:
    """Counts the steps in which a call gave the same result, since anything new happened."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._counts: Counter[int] = Counter()
        self._last_writes: dict[str, int] = {}
        self._step: set[int] = set()

    def add(self, outcome: Hashable, changed_path: str | None = None) -> None:
        """Record one call with its result. Writing what was last written changes no file."""
        key = hash(outcome)
        is_change = changed_path is not None and self._last_writes.get(changed_path) != key
        if changed_path is not None:
            self._last_writes[changed_path] = key
        if is_change or key not in self._seen:
            self.start_again()
        self._seen.add(key)
        self._step.add(key)

    def start_again(self) -> None:
        self._counts.clear()

    def end_step(self) -> int:
        """How often the most repeated call of this step has now been made."""
        step, self._step = self._step, set()
        self._counts.update(step)
        return max((self._counts[key] for key in step), default=0)
