"""The part of a request that a cache can reuse, and where two of them first differ."""

import hashlib
import json
from collections.abc import Mapping
from typing import Literal

from ama.domain.conversation.messages import Message, ToolSpec
from ama.domain.models.model import ModelRef
from ama.domain.value import value

Change = tuple[Literal["system", "tools", "history", "settings"], str]


@value
class Prefix:
    """It holds the immutable values themselves: those that did not change are the same objects,
    so comparing two prefixes reads none of their text."""

    model: ModelRef
    sections: Mapping[str, str]
    tools: tuple[ToolSpec, ...]
    messages: tuple[Message, ...]
    settings: Mapping[str, object]
    """What else voids the cache, by the name that the user knows it by."""

    def fingerprint(self) -> dict[str, str]:
        tools = [(tool.name, tool.description, tool.parameters) for tool in self.tools]
        return {"system": _digest(self.sections), "tools": _digest(tools), "model": str(self.model)}

    def change_from(self, earlier: "Prefix") -> Change | None:
        """The first difference, in the order in which vendors lay out a prompt."""
        if name := _first_unlike(_by_name(earlier.tools), _by_name(self.tools)):
            return "tools", f"tool {name}"
        if name := _first_unlike(earlier.sections, self.sections):
            return "system", f"system section {name}"
        if self.model != earlier.model:
            return None  # What else differs follows from the switch.
        if name := _first_unlike(earlier.settings, self.settings):
            return "settings", f"setting {name}"
        if self.messages[: len(earlier.messages)] == earlier.messages:
            return None
        pairs = enumerate(zip(earlier.messages, self.messages, strict=False))
        at = next((i for i, (old, new) in pairs if old != new), len(self.messages))
        return "history", f"message {at + 1} ({earlier.messages[at].role})"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _by_name(tools: tuple[ToolSpec, ...]) -> dict[str, ToolSpec]:
    return {tool.name: tool for tool in tools}


def _first_unlike(old: Mapping[str, object], new: Mapping[str, object]) -> str | None:
    if old == new:
        return None
    return next(name for name in {**old, **new} if old.get(name) != new.get(name))
