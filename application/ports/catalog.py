from collections.abc import Mapping, Sequence
from typing import Protocol

from ama.domain.models.provider import Row


class Catalog(Protocol):
    """What ships with ama. Nothing here touches the network, and each part loads when asked for."""

    def providers(self) -> Mapping[str, Row]:
        """The built-in providers, in order of preference."""

    def compat_table(self) -> Row: ...

    def overrides(self, provider_id: str) -> Row:
        """A built-in provider's `models`, best first, and `families`. Empty if it has none."""

    def vendors(self) -> Sequence[str]:
        """The models.dev providers that are covered, the most trusted first."""

    def resellers(self) -> Sequence[str]:
        """Those of the vendors that only serve other makers' models."""

    def snapshot(self, vendor: str) -> Mapping[str, Row]:
        """A vendor's models.dev entries by id, with the user's last refresh laid over them."""
