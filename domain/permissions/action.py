"""What a tool call would do, and the verdict on it."""

from typing import Literal, get_args

from ama.domain.value import value

Access = Literal["read", "write", "execute"]
Danger = Literal[
    "other_user",
    "disk",
    "shutdown",
    "kills_processes",
    "fork_bomb",
    "sweep",
    "uncommitted_work",
    "remote_history",
    "downloaded_code",
    "unchosen_model",
    "shared_cache",
    "ask_rule",
    "outside_sandbox",
]
"""Causes that always need a person: no mode, rule or hook lifts the question."""
Cause = Literal[
    Danger,
    "allowed",
    "deny_rule",
    "builtin_rule",
    "key_file",
    "plan_mode",
    "writes",
    "executes",
    "other_tool",
    "secret_file",
    "reads_outside",
    "writes_outside",
    "own_folder",
    "protected_file",
    "unparsed",
    "hidden_program",
    "prints_guarded",
    "prints_denied",
    "git_setup",
    "hook",
    "declined",
    "redirected",
    "timed_out",
]


@value
class Verdict:
    """Whether a call may run, and why, as a code."""

    decision: Literal["allow", "ask", "deny"]
    cause: Cause = "allowed"
    subject: str = ""
    """What the cause is about: a tool, rule, program or model, or a hook's own words."""

    @property
    def dangerous(self) -> bool:
        return self.cause in get_args(Danger)


@value
class Action:
    """What a tool call would touch, as the rules see it."""

    tool: str
    access: Access
    path: str | None = None
    """Absolute, with every link resolved."""
    command: str | None = None
    must_ask: Verdict | None = None
    """A danger that only the tool can see."""
    searches: bool = False
    """Whether it also reads what lies under the path."""
    only_looks: bool = False
    """The command was found to change nothing, and to read only what `read` may."""
    leaves_sandbox: bool = False
    """Whether a command asks to run unconfined. It matters only in the `auto` mode."""
    mcp_tool: str | None = None
    """The `server/tool` that an MCP call runs."""


@value
class Preview:
    """What to show someone who is asked to approve a call."""

    kind: Literal["command", "diff", "text"]
    lines: tuple[str, ...]
    severity: Literal["info", "warn", "danger"] = "info"
