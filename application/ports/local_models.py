from collections.abc import Sequence
from typing import Protocol


class LocalModels(Protocol):
    async def __call__(self, base_url: str) -> Sequence[str]:
        """The ids that a keyless server offers; none, and soon, if it does not answer."""
