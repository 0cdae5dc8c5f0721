from collections.abc import Sequence
from typing import Protocol

from ama.domain.models.changes import Vendors


class MetadataSource(Protocol):
    async def fetch(self, vendors: Sequence[str]) -> Vendors:
        """The latest entries of those vendors that it has. Raises AmaError rather than guess."""

    def keep(self, vendors: Vendors, fetched_at_s: float) -> None:
        """Save these over the vendors' last refresh, atomically, for the Catalog to read."""
