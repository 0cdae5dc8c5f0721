from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

from dependency_injector import containers, providers
from dependency_injector.providers import DependenciesContainer, Dependency, Provider, Singleton

from ama.adapters.auth.store import FileAuthStore
from ama.adapters.catalog.bundled import REFRESH_FILE, BundledCatalog
from ama.adapters.catalog.rows import Row
from ama.adapters.config.layers import Layer, merged, read_layers, settings_from
from ama.adapters.config.paths import create_config_folder, find_home, find_paths
from ama.application.ports.config_editor import ConfigEditor
from ama.application.ports.keys import AuthStore, stored_credentials
from ama.application.ports.system import Warn
from ama.common.language import translate
from ama.container.startup import StartupOptions
from ama.domain.config import Paths, Profile
from ama.domain.errors import AmaError
from ama.domain.secrets import Secrets


def _profile(startup: StartupOptions) -> Profile:
    skill_dirs = (Path(startup.cwd, Path(each).expanduser()) for each in startup.skill_dirs if each)
    flags = Profile(
        host=startup.host,
        skill_dirs=tuple(map(str, skill_dirs)),
        auth_file=startup.auth_file,
        session_dir=startup.session_dir,
        trust_project=startup.trust,
    )
    if startup.profile is None:
        return flags
    from ama.adapters.config.profile import read_profile

    return read_profile(Path(startup.cwd, startup.profile), startup.warn).with_flags(flags)


def _layers(startup: StartupOptions, paths: Paths, profile: Profile) -> Sequence[Layer]:
    return read_layers(
        paths,
        profile,
        startup.environ,
        stand_in=startup.config,
        overrides=startup.overrides,
        warn=startup.warn,
    )


def _catalog(paths: Paths, warn: Warn) -> BundledCatalog:
    return BundledCatalog(paths.data_dir / REFRESH_FILE, warn)


def _provider_rows(values: Row) -> Mapping[str, Row]:
    return dict(values.get("providers", {}))


def _key_environ(
    environ: Mapping[str, str], profile: Profile, rows: Callable[[], Mapping[str, Row]]
) -> Mapping[str, str]:
    if profile.auth_env:
        return environ
    from ama.adapters.config.profile import without_key_variables

    return without_key_variables(environ, rows())


def _editor(paths: Paths) -> ConfigEditor:
    from ama.adapters.config.editor import FileConfigEditor

    return FileConfigEditor(paths.config_file)


def _auth_stores(paths: Paths, secrets: Secrets, warn: Warn) -> tuple[AuthStore, ...]:
    return tuple(FileAuthStore(path, secrets, warn) for path in paths.auth_files)


def _initialize(environ: Mapping[str, str], paths: Paths) -> None:
    # A run needs none of these files, so a read-only home does not stop it.
    with suppress(OSError, AmaError):
        if environ.get("AMA_NO_INIT", "") in ("", "0") and not paths.config_dir.exists():
            create_config_folder(paths, translate)


class Config(containers.DeclarativeContainer):
    """Paths, settings, the catalog and stored keys, as they apply in one folder."""

    shared = DependenciesContainer()
    folder = Dependency(instance_of=str)

    home = Singleton(str, providers.Callable(find_home, shared.environ))
    profile = Singleton(_profile, shared.startup)
    paths = Singleton(
        find_paths,
        shared.environ,
        shared.startup.provided.cwd,
        project=folder,
        auth_file=profile.provided.auth_file,
        session_dir=profile.provided.session_dir,
    )
    layers = Singleton(_layers, shared.startup, paths, profile)
    values = Singleton(merged, layers)
    settings = Singleton(settings_from, values)
    catalog = Singleton(_catalog, paths, shared.warn)
    provider_rows = Singleton(_provider_rows, values)
    config_editor = Singleton(_editor, paths)
    key_environ = Singleton(_key_environ, shared.environ, profile, provider_rows.provider)
    auth_stores = Singleton(_auth_stores, paths, shared.secrets, shared.warn)
    auth_store: Provider[AuthStore] = providers.Callable(itemgetter(0), auth_stores)
    stored_keys = providers.Callable(stored_credentials, auth_stores)
    # Calling this does the work: it is a first run's silent `ama init`.
    initialize = providers.Callable(_initialize, shared.environ, paths)
