from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol

from ama.domain.value import value


@value
class ConfigEdit:
    action: Literal["set", "extend", "remove"]
    """`extend` adds the items of `value` to an array. Missing parents are created."""
    path: tuple[str | int, ...]
    value: Any = None


class ConfigEditor(Protocol):
    """The user's own config.json."""

    def read(self) -> Mapping[str, Any]:
        """As it is written now; empty if there is no file."""

    def update(self, plan: Callable[[Mapping[str, Any]], Sequence[ConfigEdit]]) -> None:
        """Under a lock, re-read, apply the planned edits and save atomically, after a backup.

        Every other byte stays. Nothing is written if there are no edits, or if the file or the
        result is invalid (ConfigError).
        """
