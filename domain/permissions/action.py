"""What a tool call would do, as the rules see it."""

from typing import Literal

from ama.domain.value import value

Access = Literal["read", "write", "execute"]


@value
class Action:
    tool: str
    access: Access
    path: str | None = None
    """Absolute, with every link resolved."""
    command: str | None = None
    must_ask: str | None = None
    """Why a person has to approve this call, whatever the mode and the allow rules say."""


@value
class Verdict:
    decision: Literal["allow", "ask", "deny"]
    reason: str = ""
    """Why not, and what would allow it."""
    dangerous: bool = False


@value
class Preview:
    """What to show someone who is asked to approve a call."""

    kind: Literal["command", "diff", "text"]
    lines: tuple[str, ...]
    severity: Literal["info", "warn", "danger"] = "info"
