from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from dependency_injector import providers

from ama.application.ports.auth_store import AuthStore
from ama.container.base import BaseWiring
from ama.container.launch import Launch
from ama.domain.config import EffectiveSetting, Paths, Profile
from ama.domain.errors import AmaError
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings

if TYPE_CHECKING:
    from ama.adapters.config.layers import Layer
    from ama.application.keys.list_keys import ListKeys
    from ama.application.keys.remove_key import RemoveKey
    from ama.application.keys.store_key import StoreKey
    from ama.application.ports.config_editor import ConfigEditor


def _profile(launch: Launch) -> Profile | None:
    if launch.profile is None:
        return None
    from ama.adapters.config.profile import read_profile

    return read_profile(Path(launch.cwd, launch.profile), launch.warn)


def _paths(launch: Launch, profile: Profile | None) -> Paths:
    from ama.adapters.config.paths import find_paths

    profile = profile or Profile()
    return find_paths(
        launch.environ,
        launch.cwd,
        auth_file=launch.auth_file or profile.auth_file,
        session_dir=launch.session_dir or profile.session_dir,
    )


def _layers(
    launch: Launch, paths: Paths, profile: Profile | None, secrets: Secrets
) -> Sequence["Layer"]:
    from ama.adapters.config.layers import read_layers
    from ama.adapters.config.literal_keys import literal_keys

    layers = read_layers(
        paths,
        profile,
        launch.environ,
        stand_in=launch.config,
        overrides=launch.overrides,
        warn=launch.warn,
    )
    for layer in layers:
        for key in literal_keys(layer.values.get("providers", {})):
            secrets.add(key)
    return layers


def _settings(launch: Launch, layers: Sequence["Layer"]) -> Settings:
    from ama.adapters.config.layers import merged
    from ama.adapters.config.settings import settings_from

    return settings_from(merged(layers), launch.warn)


def _loaded_config(layers: Sequence["Layer"]) -> Mapping[str, EffectiveSetting]:
    from ama.adapters.config.effective import effective_settings

    return effective_settings(layers)


def _environ(
    launch: Launch, profile: Profile | None, settings: Callable[[], Settings]
) -> Mapping[str, str]:
    if profile is None or profile.auth_env:
        return launch.environ
    from ama.adapters.config.profile import without_key_variables

    return without_key_variables(launch.environ, settings().providers)


def _config_editor(paths: Paths) -> "ConfigEditor":
    from ama.adapters.config.editor import FileConfigEditor

    return FileConfigEditor(paths.config_file)


def _auth_stores(launch: Launch, paths: Paths, secrets: Secrets) -> tuple[AuthStore, ...]:
    from ama.adapters.auth.store import FileAuthStore

    return tuple(FileAuthStore(path, secrets, launch.warn) for path in paths.auth_files)


def _store_key(store: AuthStore) -> "StoreKey":
    from ama.application.keys.store_key import StoreKey

    return StoreKey(store)


def _remove_key(store: AuthStore) -> "RemoveKey":
    from ama.application.keys.remove_key import RemoveKey

    return RemoveKey(store)


def _list_keys(stores: Sequence[AuthStore]) -> "ListKeys":
    from ama.application.keys.list_keys import ListKeys

    return ListKeys(stores)


def _open_in_editor(launch: Launch, file: Path) -> bool:
    from ama.adapters.config.text_editor import open_in_editor

    return open_in_editor(file, launch.environ)


def _create_config_folder(paths: Paths) -> Mapping[Path, str]:
    from ama.adapters.config.initialize import create_config_folder

    return create_config_folder(paths)


def _initialize(launch: Launch, paths: Paths) -> None:
    # A run needs none of these files, so a read-only home does not stop it.
    with suppress(OSError, AmaError):
        if launch.environ.get("AMA_NO_INIT", "") in ("", "0") and not paths.config_dir.exists():
            _create_config_folder(paths)


class ConfigWiring(BaseWiring):
    profile = providers.Singleton(_profile, BaseWiring.launch)
    paths = providers.Singleton(_paths, BaseWiring.launch, profile)
    layers = providers.Singleton(_layers, BaseWiring.launch, paths, profile, BaseWiring.secrets)
    settings = providers.Singleton(_settings, BaseWiring.launch, layers)
    loaded_config = providers.Singleton(_loaded_config, layers)
    environ = providers.Singleton(_environ, BaseWiring.launch, profile, settings.provider)
    config_editor = providers.Singleton(_config_editor, paths)
    auth_stores = providers.Singleton(_auth_stores, BaseWiring.launch, paths, BaseWiring.secrets)
    auth_store: providers.Provider[AuthStore] = providers.Callable(itemgetter(0), auth_stores)
    store_key = providers.Factory(_store_key, auth_store)
    remove_key = providers.Factory(_remove_key, auth_store)
    list_keys = providers.Factory(_list_keys, auth_stores)
    # Calling one of these does the work. `initialize` is a first run's silent `ama init`.
    open_in_editor = providers.Callable(_open_in_editor, BaseWiring.launch)
    create_config_folder = providers.Callable(_create_config_folder, paths)
    initialize = providers.Callable(_initialize, BaseWiring.launch, paths)
