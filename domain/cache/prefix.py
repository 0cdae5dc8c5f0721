"""The part of a request that a cache can reuse, and where two of them first differ."""

import hashlib
import json
from collections.abc import Mapping
from typing import Literal

from ama.domain.conversation.messages import Message, ToolSpec
from ama.domain.models.model import ModelRef
from ama.domain.notice import Notice
from ama.domain.value import value

Change = tuple[Literal["system", "tools", "history", "settings"], Notice]


@value
class Prefix:
    """The cacheable parts of one request.

    It holds the immutable values themselves. Those that did not change are the same objects, so
    comparing two prefixes reads none of their text.
    """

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
            return "tools", Notice("changed_tool", {"name": name})
        if name := _first_unlike(earlier.sections, self.sections):
            return "system", Notice("changed_section", {"name": name})
        if self.model != earlier.model:
            return None  # What else differs follows from the switch.
        if name := _first_unlike(earlier.settings, self.settings):
            return "settings", Notice("changed_setting", {"name": name})
        if self.messages[: len(earlier.messages)] == earlier.messages:
            return None
        pairs = enumerate(zip(earlier.messages, self.messages, strict=False))
        at = next((i for i, (old, new) in pairs if old != new), len(self.messages))
        role = earlier.messages[at].role
        return "history", Notice("changed_message", {"number": at + 1, "role": role})


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _by_name(tools: tuple[ToolSpec, ...]) -> dict[str, ToolSpec]:
    return {tool.name: tool for tool in tools}


def _first_unlike(old: Mapping[str, object], new: Mapping[str, object]) -> str | None:
    if old == new:
        return None
    return next(name for name in {**old, **new} if old.get(name) != new.get(name))
