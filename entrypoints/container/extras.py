from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from dependency_injector import providers

from ama.application.ports.extras import ExtraFiles, HookRunner, TrustStore
from ama.application.trust_project import ProjectTrust
from ama.container.base import BaseWiring
from ama.container.config import ConfigWiring
from ama.container.launch import Launch
from ama.domain.config import Paths, Profile
from ama.domain.extras.hooks import Hook, HookExit
from ama.domain.settings import Settings


def _extra_files(
    launch: Launch, paths: Paths, profile: Profile | None, settings: Settings
) -> ExtraFiles:
    from ama.adapters.extras.files import ExtraFolders

    def places(names: Iterable[str | None]) -> list[Path]:
        return [Path(launch.cwd, Path(name).expanduser()) for name in names if name]

    profile = profile or Profile()
    return ExtraFolders(
        config_dir=paths.config_dir,
        project_dir=paths.project_config_file.parent,
        skill_dirs=places((*settings.skill_dirs, *profile.skill_dirs, *launch.skill_dirs)),
        prompt_dirs=places(profile.prompt_dirs),
        hooks_files=places([profile.hooks_file]),
        hook_timeout_ms=settings.hook_timeout_ms,
        warn=launch.warn,
    )


def _trust_store(paths: Paths) -> TrustStore:
    from ama.adapters.extras.trust import FileTrustStore

    return FileTrustStore(paths.config_dir / "trust.json")


def _given_trust(launch: Launch, profile: Profile | None) -> bool | None:
    return profile.trust_project if profile and launch.trust is None else launch.trust


def _hook_runner(launch: Launch) -> HookRunner:
    async def run(hook: Hook, payload: Mapping[str, Any]) -> HookExit:
        from ama.adapters.extras.hook_runner import run_hook

        return await run_hook(hook, payload, launch.cwd, launch.environ)

    return run


class ExtrasWiring(ConfigWiring):
    extra_files = providers.Singleton(
        _extra_files,
        BaseWiring.launch,
        ConfigWiring.paths,
        ConfigWiring.profile,
        ConfigWiring.settings,
    )
    trust_store = providers.Singleton(_trust_store, ConfigWiring.paths)
    hook_runner = providers.Singleton(_hook_runner, BaseWiring.launch)
    project_trust = providers.Singleton(
        ProjectTrust,
        cwd=BaseWiring.launch.provided.cwd,
        given=providers.Callable(_given_trust, BaseWiring.launch, ConfigWiring.profile),
        store=trust_store.provider,
        files=extra_files,
        clock=BaseWiring.clock,
        warn=BaseWiring.launch.provided.warn,
    )
