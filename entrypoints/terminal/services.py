"""What the terminal uses besides the runtime."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ama.application.ports.system import Clock, CreateFile
from ama.application.runtime import Runtime
from ama.application.saved_choices import AutoWarmingOffer, MakeDefaultModel
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.application.mcp.manage import ManageServers
    from ama.application.models.listing import ListModels
    from ama.application.reports.sessions import ListSessions
    from ama.application.reports.spending import SumSessions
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


@value
class Services:
    """Those behind a function load on first use."""

    clock: Clock
    home: str
    config_dir: Path
    create_file: CreateFile
    make_default_model: MakeDefaultModel
    warming_offer: Callable[[Runtime], AutoWarmingOffer]
    shows_cache_notices: bool
    history: PromptHistory
    keeps_history: bool
    read_keybindings: ReadKeybindings
    list_project_files: ListProjectFiles
    manage_mcp: Callable[[], "ManageServers"]
    list_models: Callable[[], "ListModels"]
    refresh_metadata: Callable[[], Awaitable[object]]
    list_sessions: Callable[[], "ListSessions"]
    sum_sessions: Callable[[], "SumSessions"]
    clipboard: Callable[[], Clipboard]
