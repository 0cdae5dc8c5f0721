"""What a face may choose or plug in when it opens a session."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from ama.domain.value import value

# The terminal needs this module before its prompt appears, and these only after.
if TYPE_CHECKING:
    from ama.application.events import Listener
    from ama.application.ports.approvals import Approver
    from ama.application.ports.tools import Tool
    from ama.domain.cache.warming import WarmingOffer
    from ama.domain.models.model import ModelRef, ThinkingLevel
    from ama.domain.models.request import PayloadEditor

WarmingAnswer = Literal["warm", "stop"] | None
WarmingDecider = Callable[["WarmingOffer"], WarmingAnswer | Awaitable[WarmingAnswer]]


@dataclass(eq=False, repr=False)
class Extensions:
    """What a host or an SDK user adds. It may grow while sessions run."""

    tools: dict[str, Tool] = field(default_factory=dict)
    listeners: list[Listener] = field(default_factory=list)
    warming_deciders: list[WarmingDecider] = field(default_factory=list)
    payload_editors: list[PayloadEditor] = field(default_factory=list)
    finishers: list[Callable[[], Awaitable[None]]] = field(default_factory=list)

    async def finish(self) -> None:
        """A face calls it last, so that what its listeners began is not cut off."""
        for finisher in self.finishers:
            await finisher()


@value
class SessionOptions:
    model: str | ModelRef | None = None
    """None: the resumed session's, else the default."""
    thinking: ThinkingLevel | None = None
    tools: tuple[str, ...] | None = None
    """Built-in tools by name. None: those of the config."""
    exclude_tools: tuple[str, ...] = ()
    system_prompt: str | None = None
    system_prompt_mode: Literal["append", "replace"] = "append"
    instructions: tuple[str, ...] = ()
    """Paths of files to add to the system prompt."""
    reads_project: bool = True
    """Whether the model is told of the working folder and its AGENTS.md."""
    save: bool = True
    approver: Approver | None = None
    """None: whatever needs approval is denied."""
    extensions: Extensions = field(default_factory=Extensions)
