"""Changing the user's config.

Each change is made under a lock and saved atomically, and leaves every other byte as it was.
If the config or the result is invalid, nothing is saved and ConfigError is raised.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from ama.domain.models.facts import ModelFacts
from ama.domain.models.model import ModelRef
from ama.domain.settings import PermissionMode, WarmingMode

if TYPE_CHECKING:
    from ama.domain.relays.discovery import ProviderPatch


class ConfigEditor(Protocol):
    """The single settings that ama changes for the user."""

    def has_provider(self, provider_id: str) -> bool: ...

    def has_warming(self) -> bool:
        """Whether the user has chosen a warming mode."""

    def has_permission_mode(self) -> bool: ...

    def set_permission_mode(self, mode: PermissionMode) -> None: ...

    def set_default_model(self, model: ModelRef) -> None: ...

    def set_warming(self, mode: WarmingMode) -> None: ...

    def set_cache_facts(self, model: ModelRef, facts: ModelFacts) -> None:
        """Save `compat` and `prompt_cache` for a model on its channel. Its other facts stay."""

    def remove_provider(self, provider_id: str, *, with_default_model: bool) -> str | None:
        """Remove a provider and, if asked, a default model of its own, which is then returned."""


class PatchWriter(Protocol):
    """Adds channels and models to a provider."""

    def __call__(self, patch: "ProviderPatch", before_saving: Callable[[], None]) -> None:
        """`before_saving` runs under the lock once the patch is known to fit, and may raise."""
