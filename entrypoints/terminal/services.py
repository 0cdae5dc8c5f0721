from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ama.application.ports.system import Clock, CreateFile
from ama.application.ports.terminal import ListProjectFiles, PromptHistory, ReadKeybindings
from ama.application.runtime import Runtime
from ama.application.saved_choices import AutoWarmingOffer, MakeDefaultModel
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.application.mcp.manage import ManageServers
    from ama.application.models.listing import ListModels
    from ama.application.ports.terminal import Clipboard
    from ama.application.reports.sessions import ListSessions
    from ama.application.reports.spending import SumSessions


@value
class Services:
    """What the terminal uses besides the runtime. Those behind a function load on first use."""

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
    clipboard: Callable[[], "Clipboard"]
