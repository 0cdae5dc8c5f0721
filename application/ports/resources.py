"""Ports for what the user adds to a session: instructions, skills, hooks, trust and approvals."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Protocol

from ama.application.events import Decision, PermissionRequest
from ama.domain.conversation.instructions import Document
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase
from ama.domain.resources.hooks import Hook, HookExit
from ama.domain.resources.prompts import Skill, Template
from ama.domain.value import value


class ResourceFiles(Protocol):
    """Skills, templates and hooks, read afresh. A `trusted` project's own come last."""

    def project_has_any(self) -> bool: ...

    def skills(self, *, trusted: bool) -> Sequence[Skill]:
        """A broken one is reported and left out."""

    def templates(self, *, trusted: bool) -> Sequence[Template]: ...

    def hooks(self, *, trusted: bool) -> Sequence[Hook]:
        """A broken file raises ConfigError: it may hold a guard."""


class HookRunner(Protocol):
    """Runs the command of a hook."""

    async def __call__(self, hook: Hook, payload: Mapping[str, Any]) -> HookExit:
        """Run it with the payload as JSON on its stdin. A cancel ends all that it started."""


class TrustStore(Protocol):
    """The saved answers to whether a project is trusted."""

    def decision(self, folder: str, *, for_mcp: bool = False) -> bool | None:
        """The one saved for this folder or its nearest ancestor.

        With `for_mcp`, a yes counts only if the question named the MCP servers.
        """

    def save(self, folder: str, trusted: bool, at_ms: int, *, with_mcp: bool) -> None: ...


MaySend = Callable[[str, str | None], bool]
"""Whether a file may go to the model with a folder's instructions, or with the user's (None)."""


class InstructionFiles(Protocol):
    """Files whose text goes into the system prompt."""

    def standing_documents(self, may_send: MaySend) -> Sequence[Document]:
        """The user's, then each folder's from the root down to the working one, read afresh.

        One that is broken or may not be sent is reported once, and left out.
        """

    def subfolder_documents(self, paths: Sequence[str], may_send: MaySend) -> Sequence[Document]:
        """Those of the folders below the working one that hold these paths, unless git-ignored."""

    def document(self, path: str) -> Document:
        """A file that the user named. Raises UsageError."""


@value
class Approval:
    """An answer that says more than its decision. Raises UsageError if the parts do not fit."""

    decision: Decision
    rules: Sequence[str] = ()
    """What a lasting yes allows, in place of the request's `rules`."""
    instead: str = ""
    """With `deny`: what the model should do instead."""

    def __post_init__(self) -> None:
        from ama.domain.permissions.wider_rules import require_narrow

        if isinstance(self.rules, str):
            raise UsageError(phrase("rules is a list of rules. Put this one in a list."))
        if self.rules and self.decision not in ("allow_session", "allow_always"):
            raise UsageError(phrase("rules goes with allow_session or allow_always. Leave it out."))
        if self.instead and self.decision != "deny":
            raise UsageError(phrase("instead goes with deny. Leave it out."))
        for rule in self.rules:
            require_narrow(rule)


Approver = Callable[[PermissionRequest], Awaitable[Decision | Approval]]
"""Asks someone. It is never called again before it has answered or been cancelled."""


class Grants(Protocol):
    """Rules that the user allowed for good in one project, kept with the user's own files."""

    def rules(self, cwd: str) -> Sequence[str]: ...

    def add(self, cwd: str, rules: Sequence[str]) -> None: ...
