from collections.abc import Sequence
from typing import Any, Protocol

from ama.domain.value import value


@value
class Changes:
    """What a newer copy of models.dev changes. Models are named `vendor/model`."""

    added: list[str]
    removed: list[str]
    changed: dict[str, dict[str, tuple[Any, Any]]]
    """By model and field, the value before and after."""

    def lines(self) -> list[str]:
        return [
            *(f"added    {name}" for name in self.added),
            *(f"removed  {name}" for name in self.removed),
            *(
                f"changed  {name}: "
                + ", ".join(f"{field} {old} -> {new}" for field, (old, new) in fields.items())
                for name, fields in self.changed.items()
            ),
        ]

    def totals(self) -> str:
        return f"{len(self.added)} added, {len(self.removed)} removed, {len(self.changed)} changed"


class MetadataSource(Protocol):
    """The latest data of models.dev."""

    async def refresh(self, vendors: Sequence[str], now_s: float) -> Changes:
        """Fetch these vendors' entries and save them for the Catalog. Raises AmaError."""
