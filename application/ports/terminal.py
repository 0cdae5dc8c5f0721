"""Ports that only the terminal uses."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Protocol

ReadKeybindings = Callable[[], Mapping[str, Sequence[str]]]
"""The user's keys by action, as they are saved now. Raises ConfigError."""

ListProjectFiles = Callable[[], Awaitable[Sequence[str]]]
"""Relative paths with `/`, without what git ignores. A huge tree is listed in part."""


class PromptHistory(Protocol):
    """What was typed in one folder. Both methods may raise OSError."""

    def recent(self) -> Sequence[str]:
        """Oldest first, and each once."""

    def add(self, text: str) -> None: ...


class Clipboard(Protocol):
    """Both methods raise AmaError, naming what to install, if no clipboard can be reached."""

    def save_image(self) -> str | None:
        """Save the clipboard's image and return the file's path; None if it holds no image."""

    def copy_text(self, text: str) -> None: ...
