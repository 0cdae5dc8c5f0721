from collections.abc import Mapping
from typing import Protocol


class KeyCommands(Protocol):
    async def __call__(self, command: str, environ: Mapping[str, str]) -> str:
        """What the command prints. Raises AmaError, quoting none of it, if it fails or hangs."""
