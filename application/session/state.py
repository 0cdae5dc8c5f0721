"""What a face may read of a session."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from ama.application.cache.view import CacheSnapshot
from ama.application.events import QueueUpdate, QuotaUpdate
from ama.application.session.inbox import QueueMode
from ama.domain.conversation.context import Visible
from ama.domain.conversation.entries import Entry
from ama.domain.conversation.messages import ToolSpec
from ama.domain.models.model import Model, ThinkingControl, ThinkingLevel, supported_levels
from ama.domain.notice import Notice
from ama.domain.permissions.action import Access
from ama.domain.permissions.policy import Policy
from ama.domain.resources.hooks import Hook
from ama.domain.resources.prompts import Skill, Template
from ama.domain.settings import PermissionMode, WarmingMode
from ama.domain.value import value


@value
class SessionPreferences:
    """What the user has set in a session. The session that follows it starts with the same."""

    permission_mode: PermissionMode
    allow_rules: tuple[str, ...]
    """Those of the config, and those that approvals have added."""
    tools_off: frozenset[str]
    steering_mode: QueueMode
    follow_up_mode: QueueMode
    auto_compaction: bool
    auto_retry: bool
    warming: WarmingMode


@value
class ToolState:
    spec: ToolSpec
    access: Access
    is_active: bool


class History(Protocol):
    """The session's tree of entries. It is not a copy: it grows with the session."""

    @property
    def by_id(self) -> Mapping[str, Entry]:
        """Every entry, oldest first."""

    @property
    def leaf_id(self) -> str | None: ...

    def branch(self) -> list[Entry]:
        """The entries from the root to the leaf."""

    def children(self) -> dict[str | None, list[Entry]]: ...


class LoadedResources(Protocol):
    """The skills, prompt templates and hooks that the session has read from files."""

    @property
    def skills(self) -> Sequence[Skill]: ...

    @property
    def templates(self) -> Sequence[Template]: ...

    @property
    def hooks(self) -> Sequence[Hook]: ...

    @property
    def outranked(self) -> Sequence[Notice]:
        """The skills that gave way to another of the same name."""

    def is_command(self, text: str) -> bool:
        """Whether the text starts with the name of a skill or template."""


@value
class SessionState:
    """A session at one moment. Making it costs the same however long the session is."""

    name: str | None
    cwd: str
    """The folder in which the session was first opened."""
    model: Model | None
    thinking: ThinkingLevel
    wanted_thinking: ThinkingLevel
    """As the user set it. `thinking` is the nearest level that the model has."""
    thinking_control: ThinkingControl
    """What requests say about thinking, without the fields that the server has refused."""
    preferences: SessionPreferences
    policy: Policy
    lacks_sandbox: bool
    """Whether `auto` was chosen, and `auto-edit` stands in for it."""
    is_compacting: bool
    is_retrying: bool
    queued: QueueUpdate
    quota: QuotaUpdate | None
    cache: CacheSnapshot
    tools: Sequence[ToolState]
    resources: LoadedResources
    history: History
    context: Sequence[Visible]
    """The messages that the model sees."""

    @property
    def thinking_levels(self) -> tuple[ThinkingLevel, ...]:
        """Those to choose from. There are none if no request could carry the choice."""
        can_choose = self.thinking_control != "none"
        return supported_levels(self.model) if self.model and can_choose else ()
