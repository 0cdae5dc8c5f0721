import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from dependency_injector import providers

from ama.container.base import BaseWiring
from ama.container.config import ConfigWiring
from ama.container.launch import Launch
from ama.domain.config import Paths, Profile
from ama.domain.globs import with_home
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings

if TYPE_CHECKING:
    from ama.application.ports.clipboard import Clipboard
    from ama.application.ports.clock import Clock
    from ama.application.ports.images import ImageLoader
    from ama.application.ports.workbench import Workbench
    from ama.domain.permissions.policy import Policy
    from ama.domain.permissions.script import Script


def _home(launch: Launch) -> str:
    from ama.adapters.config.paths import find_home

    return str(find_home(launch.environ))


def _parse_shell(command: str) -> "Script":
    from ama.adapters.shell.parser import parse_bash

    return parse_bash(command)


def _real_path(path: str) -> str:
    return os.path.realpath(path.replace("\0", ""))


def _policy(
    settings: Settings,
    paths: Paths,
    profile: Profile | None,
    home: str,
    *,
    cwd: str,
    readable_dirs: Iterable[str | Path] = (),
) -> "Policy":
    from ama.adapters.sessions.layout import OUTPUTS
    from ama.domain.permissions.places import Places
    from ama.domain.permissions.policy import Policy

    def resolved(*places: str | Path) -> tuple[str, ...]:
        return tuple(_real_path(os.path.join(cwd, with_home(str(p), home))) for p in places)

    places = Places(
        home=_real_path(home),
        readable=resolved(
            paths.sessions_dir / OUTPUTS,
            paths.data_dir / "clipboard",
            paths.config_dir / "skills",
            *settings.skill_dirs,
            *(profile or Profile()).skill_dirs,
            *readable_dirs,
        ),
        own=resolved(paths.config_dir, paths.data_dir, ".ama"),
        key_files=resolved(*paths.auth_files),
        resolve=_real_path,
    )
    rules = settings.permission
    return Policy(
        rules.mode,
        _real_path(cwd),
        rules.allow,
        rules.deny,
        rules.builtin_deny,
        places,
        _parse_shell,
    )


def _workbench(
    launch: Launch,
    settings: Settings,
    paths: Paths,
    home: str,
    secrets: Secrets,
    images: Callable[[], "ImageLoader"],
    *,
    cwd: str,
    session_id: str,
) -> "Workbench":
    from ama.adapters.sessions.layout import OUTPUTS
    from ama.adapters.tools.workbench import LocalWorkbench
    from ama.adapters.tools.workspace import Workspace

    return LocalWorkbench(
        Workspace(
            cwd=cwd,
            home=home,
            output_dir=paths.sessions_dir / OUTPUTS / session_id,
            environ=launch.environ,
            settings=settings.tools,
            secrets=secrets,
            images=images,
        )
    )


def _images(launch: Launch, settings: Settings, home: str) -> "ImageLoader":
    from ama.adapters.images.loader import PillowImageLoader

    return PillowImageLoader(launch.cwd, home, may_resize=settings.resize_images)


def _clipboard(launch: Launch, paths: Paths, clock: "Clock") -> "Clipboard":
    from ama.adapters.images.clipboard import SystemClipboard

    return SystemClipboard(paths.data_dir / "clipboard", launch.environ, clock)


class ToolsWiring(ConfigWiring):
    home = providers.Singleton(_home, BaseWiring.launch)
    images = providers.Singleton(_images, BaseWiring.launch, ConfigWiring.settings, home)
    clipboard = providers.Singleton(
        _clipboard, BaseWiring.launch, ConfigWiring.paths, BaseWiring.clock
    )
    policy = providers.Factory(
        _policy, ConfigWiring.settings, ConfigWiring.paths, ConfigWiring.profile, home
    )
    workbench = providers.Factory(
        _workbench,
        BaseWiring.launch,
        ConfigWiring.settings,
        ConfigWiring.paths,
        home,
        BaseWiring.secrets,
        images.provider,
    )
