"""Ports for learning which models a server has, and what they cost."""

from collections.abc import Sequence
from typing import Any, Protocol

from ama.domain.models.model import Model
from ama.domain.models.recommend import Choice
from ama.domain.models.request import Credential
from ama.domain.relays.discovery import ProbeReport, ServedModel
from ama.domain.relays.probing import Estimate
from ama.domain.value import value


@value
class Changes:
    """What a newer copy of models.dev changes. Models are named `vendor/model`."""

    added: list[str]
    removed: list[str]
    changed: dict[str, dict[str, tuple[Any, Any]]]
    """By model and field, the value before and after."""


class MetadataSource(Protocol):
    """The latest data of models.dev."""

    async def refresh(self, vendors: Sequence[str], now_s: float) -> Changes:
        """Fetch these vendors' entries and save them for the Catalog. Raises AmaError."""


class ModelLists(Protocol):
    async def __call__(self, endpoint: Model, credential: Credential) -> Sequence[ServedModel]:
        """Every page of the list of the server that `endpoint` is on, repeats and all.

        Raises CallFailed, with the status of a refusal, for anything that is no model list.
        """


class RelayDialogue(Protocol):
    """The user, while a server is connected. An `allow` method raises AmaError for a no."""

    def ask_key(self, provider_id: str) -> str:
        """Blank if the server needs none."""

    def allow_key_reuse(self, provider_id: str, origins: Sequence[str]) -> None: ...

    def allow_probing(self, estimate: Estimate) -> bool:
        """False to go on without probing."""

    def choose_default(self, suggested: Choice, models: Sequence[Model]) -> Choice: ...

    def show_progress(self, done: int, total: int) -> None: ...

    def show_report(self, report: ProbeReport) -> None: ...

    def allow_saving(
        self, provider_id: str, channels: Sequence[str], models: int, default: Choice | None
    ) -> None:
        """`channels` and `models` are those that would be added."""
