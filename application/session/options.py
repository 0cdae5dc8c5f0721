"""What a face may choose or plug in when it opens a session."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import field, replace
from itertools import count
from typing import TYPE_CHECKING, Literal

from ama.domain.value import component, value

# The terminal needs this module before its prompt appears, and these only after.
if TYPE_CHECKING:
    from ama.application.events import Listener
    from ama.application.ports.resources import Approver
    from ama.application.ports.tools import Tool
    from ama.domain.cache.warming import WarmingOffer
    from ama.domain.mcp.server import McpServer
    from ama.domain.models.model import ModelRef, ThinkingLevel
    from ama.domain.models.request import PayloadEditor
    from ama.domain.settings import PermissionMode

WarmingAnswer = Literal["warm", "stop"] | None
WarmingDecider = Callable[["WarmingOffer"], WarmingAnswer | Awaitable[WarmingAnswer]]


@component
class Extensions:
    """What a host or an SDK user adds. It may grow while sessions run."""

    tools: dict[str, Tool] = field(default_factory=dict)
    listeners: list[Listener] = field(default_factory=list)
    warming_deciders: list[WarmingDecider] = field(default_factory=list)
    payload_editors: list[PayloadEditor] = field(default_factory=list)
    finishers: list[Callable[[], Awaitable[None]]] = field(default_factory=list)

    def copy(self) -> Extensions:
        """The same, with a set of tools that can change by itself."""
        return replace(self, tools=dict(self.tools))

    async def finish(self) -> None:
        """A face calls it last, so that what its listeners began is not cut off."""
        for finisher in self.finishers:
            await finisher()


@value
class SessionTarget:
    """A saved session to start from."""

    how: Literal["latest", "resume", "named", "fork"]
    """`named` creates the session if no session has that id."""
    name: str = ""
    is_whole_id: bool = False
    """A program's id must match in full, where a person may give a path or the start of one."""


@value
class SessionOptions:
    model: str | ModelRef | None = None
    """None: the resumed session's, else the default."""
    may_lack_model: bool = False
    """Open even if no provider has a key. Prompts then fail until a model is set."""
    thinking: ThinkingLevel | None = None
    tools: tuple[str, ...] | None = None
    """The tools to offer, a host's included. None: those of the config, and all of the host's."""
    exclude_tools: tuple[str, ...] = ()
    system_prompt: str | None = None
    system_prompt_mode: Literal["append", "replace"] = "append"
    instructions: tuple[str, ...] = ()
    """Paths of files to add to the system prompt."""
    reads_project: bool = True
    """Whether the model is told of the working folder and its AGENTS.md."""
    save: bool = True
    saves_at_once: bool = False
    """Write the file before the first prompt, for a caller that keeps the id to resume it."""
    is_one_shot: bool = False
    """The process ends after one prompt, so a session that it starts will see no pause."""
    approver: Approver | None = None
    """None: whatever needs approval is denied."""
    approval_timeout_ms: int = 0
    """0: wait for ever."""
    approval_numbers: Iterator[int] = field(default_factory=lambda: count(1))
    """Counts on across sessions, or an answer to an old question could approve a new one."""
    permission_mode: PermissionMode | None = None
    """None: that of the config."""
    inherits_autonomy: bool = True
    """False for a program that borrows the user's config: what the user lets their terminal do
    unasked, they have not let that program."""
    mcp_servers: tuple[McpServer, ...] = ()
    """Added to those of the files, and used in place of one with the same name."""
    extensions: Extensions = field(default_factory=Extensions)

    def starting_mode(self, configured: PermissionMode) -> PermissionMode:
        if self.permission_mode:
            return self.permission_mode
        is_autonomous = configured in ("auto-edit", "auto", "full-auto")
        return "default" if is_autonomous and not self.inherits_autonomy else configured
