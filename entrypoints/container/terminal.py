from functools import partial
from typing import TYPE_CHECKING

from dependency_injector import providers

from ama.application.ports.terminal import ListProjectFiles, PromptHistory, ReadKeybindings
from ama.container.agent import AgentWiring
from ama.container.launch import Launch
from ama.container.reports import ReportsWiring
from ama.domain.config import Paths
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings

if TYPE_CHECKING:
    from collections.abc import Callable

    from ama.application.ports.images import ImageLoader


def _history(launch: Launch, paths: Paths, secrets: Secrets) -> PromptHistory:
    from ama.adapters.terminal.history import FileHistory

    return FileHistory(paths.data_dir / "history", launch.cwd, secrets)


def _read_keybindings(paths: Paths) -> ReadKeybindings:
    from ama.adapters.terminal.keybindings import read_keybindings

    return partial(read_keybindings, paths.config_dir / "keybindings.json")


def _list_project_files(
    launch: Launch,
    settings: Settings,
    paths: Paths,
    home: str,
    secrets: Secrets,
    images: "Callable[[], ImageLoader]",
) -> ListProjectFiles:
    from ama.adapters.terminal.project_files import list_project_files
    from ama.adapters.tools.workspace import Workspace

    workspace = Workspace(
        cwd=launch.cwd,
        home=home,
        output_dir=paths.data_dir,
        environ=launch.environ,
        settings=settings.tools,
        secrets=secrets,
        images=images,
    )
    return partial(list_project_files, workspace)


class TerminalWiring(AgentWiring, ReportsWiring):
    history = providers.Singleton(
        _history, AgentWiring.launch, AgentWiring.paths, AgentWiring.secrets
    )
    read_keybindings = providers.Singleton(_read_keybindings, AgentWiring.paths)
    list_project_files = providers.Singleton(
        _list_project_files,
        AgentWiring.launch,
        AgentWiring.settings,
        AgentWiring.paths,
        AgentWiring.home,
        AgentWiring.secrets,
        AgentWiring.images.provider,
    )
