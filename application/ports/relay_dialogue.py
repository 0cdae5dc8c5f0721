from collections.abc import Sequence
from typing import Protocol

from ama.domain.models.recommend import Choice
from ama.domain.relays.discovery import ProbeReport
from ama.domain.relays.probing import Estimate


class RelayDialogue(Protocol):
    """The user, while a server is connected. An `allow` method raises AmaError for a no."""

    def ask_key(self, provider_id: str) -> str:
        """Blank if the server needs none."""

    def allow_key_reuse(self, provider_id: str, origins: Sequence[str]) -> None: ...

    def allow_probing(self, estimate: Estimate) -> None: ...

    def show_progress(self, done: int, total: int) -> None: ...

    def show_report(self, report: ProbeReport) -> None: ...

    def allow_saving(
        self, provider_id: str, channels: Sequence[str], models: int, default: Choice | None
    ) -> None:
        """`channels` and `models` are those that would be added."""
