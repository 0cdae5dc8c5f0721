from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Protocol

from ama.domain.permissions.action import Action

HookEvent = Literal[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "Stop",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "PostRewind",
    "Notification",
]


class HookAnswer(NamedTuple):
    decision: Literal["allow", "ask", "deny"] | None = None
    reason: str | None = None
    updated_input: Mapping[str, Any] | None = None
    updated_prompt: str | None = None
    additional_context: str | None = None


class Hooks(Protocol):
    """One session's hooks."""

    async def __call__(
        self, event: HookEvent, fields: Mapping[str, Any], action: Action | None = None
    ) -> HookAnswer:
        """Run those that match and merge their answers. `fields` are spelled as a hook reads
        them. A hook that fails is reported, not raised."""


async def no_hooks(
    event: HookEvent, fields: Mapping[str, Any], action: Action | None = None
) -> HookAnswer:
    return HookAnswer()
