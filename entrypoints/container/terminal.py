from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dependency_injector import containers
from dependency_injector.providers import DependenciesContainer, Factory, Singleton

from ama.adapters.terminal import FileHistory, list_project_files, read_keybindings
from ama.application.ports.system import Clock
from ama.application.saved_choices import AutoModeOffer, AutoWarmingOffer, MakeDefaultModel
from ama.domain.config import Paths

if TYPE_CHECKING:
    from ama.adapters.images.clipboard import SystemClipboard


def _clipboard(paths: Paths, environ: Mapping[str, str], clock: Clock) -> "SystemClipboard":
    from ama.adapters.images.clipboard import SystemClipboard

    return SystemClipboard(paths.clipboard_dir, environ, clock)


class Terminal(containers.DeclarativeContainer):
    """What only the terminal uses."""

    shared = DependenciesContainer()
    config = DependenciesContainer()
    tools = DependenciesContainer()

    _config_dir = config.paths.provided.config_dir
    _data_dir = config.paths.provided.data_dir

    history = Singleton(
        FileHistory, Factory(Path, _data_dir, "history"), config.folder, shared.secrets
    )
    clipboard = Singleton(_clipboard, config.paths, shared.environ, shared.clock)
    read_keybindings = Factory(
        partial, read_keybindings, Factory(Path, _config_dir, "keybindings.json")
    )
    list_project_files = Factory(partial, list_project_files, config.folder, shared.environ)

    make_default_model = Factory(MakeDefaultModel, config.config_editor)
    warming_offer = Factory(AutoWarmingOffer, config=config.config_editor)
    auto_mode_offer = Factory(
        AutoModeOffer, config=config.config_editor, new_sandbox=tools.sandbox.provider
    )
