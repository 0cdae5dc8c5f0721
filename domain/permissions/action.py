"""What a tool call would do, as the rules see it."""

from dataclasses import dataclass
from typing import Literal

Access = Literal["read", "write", "execute"]


@dataclass(frozen=True, slots=True)
class Action:
    tool: str
    access: Access
    path: str | None = None
    """Absolute, with every link resolved."""
    command: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    decision: Literal["allow", "ask", "deny"]
    reason: str = ""
    """Why not, and what would allow it."""
    dangerous: bool = False


@dataclass(frozen=True, slots=True)
class Preview:
    """What to show someone who is asked to approve a call."""

    kind: Literal["command", "diff", "text"]
    lines: tuple[str, ...]
    severity: Literal["info", "warn", "danger"] = "info"
