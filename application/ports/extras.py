from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from ama.domain.resources.hooks import Hook, HookExit
from ama.domain.resources.prompts import Skill, Template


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

    def decision(self, folder: str) -> bool | None:
        """The one saved for this folder or its nearest ancestor."""

    def save(self, folder: str, trusted: bool, at_ms: int) -> None: ...
