import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dependency_injector import containers
from dependency_injector.providers import DependenciesContainer, Factory, Singleton

from ama.adapters.resources.folders import ResourceFolders
from ama.adapters.resources.instruction_files import LocalInstructionFiles
from ama.adapters.resources.saved_answers import FileGrants
from ama.application.ports.resources import HookRunner, InstructionFiles, ResourceFiles, TrustStore
from ama.application.ports.system import Warn
from ama.application.session.resources import Resources
from ama.application.session.trust import ProjectTrust
from ama.domain.config import Paths, Profile
from ama.domain.permissions.guarded_paths import GuardedPaths
from ama.domain.permissions.policy import Policy
from ama.domain.permissions.script import Script
from ama.domain.resources.hooks import Hook, HookExit
from ama.domain.settings import Settings

if TYPE_CHECKING:
    from ama.application.session.inventory import TakeInventory


def _resource_files(
    home: str, folder: str, paths: Paths, profile: Profile, settings: Settings, warn: Warn
) -> ResourceFiles:
    def in_folder(*names: str | None) -> list[Path]:
        return [Path(folder, Path(name).expanduser()) for name in names if name]

    return ResourceFolders(
        home=Path(home),
        config_dir=paths.config_dir,
        cwd=Path(folder),
        skill_dirs=in_folder(*settings.skill_dirs, *profile.skill_dirs),
        prompt_dirs=in_folder(*profile.prompt_dirs),
        hooks_files=in_folder(profile.hooks_file),
        hook_timeout_ms=settings.hook_timeout_ms,
        warn=warn,
    )


def _take_inventory(
    files: InstructionFiles, policy: Policy, home: str, paths: Paths, folder: str
) -> "TakeInventory":
    from ama.adapters.resources.unread import unread_files
    from ama.application.session.inventory import TakeInventory

    find_unread = partial(unread_files, Path(home), paths.config_dir, Path(folder))
    return TakeInventory(files, policy, find_unread)


def _trust_store(paths: Paths) -> TrustStore:
    from ama.adapters.resources.saved_answers import FileTrustStore

    return FileTrustStore(paths.config_dir / "trust.json")


def _hook_runner(folder: str, environ: Mapping[str, str]) -> HookRunner:
    async def run(hook: Hook, payload: Mapping[str, Any]) -> HookExit:
        from ama.adapters.resources.hooks import run_hook

        return await run_hook(hook, payload, folder, environ)

    return run


def _parse_shell(command: str) -> Script:
    from ama.adapters.shell.parser import parse_bash

    return parse_bash(command)


def _real_path(path: str) -> str:
    return os.path.realpath(path.replace("\0", ""))


def _policy(settings: Settings, paths: Paths, profile: Profile, home: str, cwd: str) -> Policy:
    skill_dirs = (*settings.skill_dirs, *profile.skill_dirs)
    guarded = GuardedPaths.around(paths, home, cwd, skill_dirs, _real_path, os.path.lexists)
    rules = settings.permission
    return Policy(
        rules.mode,
        _real_path(cwd),
        rules.allow,
        rules.deny,
        rules.builtin_deny,
        guarded,
        _parse_shell,
        ask=rules.ask,
    )


class Project(containers.DeclarativeContainer):
    """The instructions, skills, hooks, trust and permissions that apply in one folder."""

    shared = DependenciesContainer()
    config = DependenciesContainer()

    instruction_files = Singleton(
        LocalInstructionFiles,
        shared.startup.provided.cwd,
        Factory(Path, config.folder),
        Factory(Path, config.home),
        config.paths.provided.config_dir,
        config.paths.provided.sandbox_dir,
        shared.notify,
    )
    resource_files = Singleton(
        _resource_files,
        config.home,
        config.folder,
        config.paths,
        config.profile,
        config.settings,
        shared.warn,
    )
    run_hook = Singleton(_hook_runner, config.folder, shared.environ)
    trust = Singleton(
        ProjectTrust,
        cwd=config.folder,
        given=config.profile.provided.trust_project,
        store=Singleton(_trust_store, config.paths).provider,
        files=resource_files,
        clock=shared.clock,
        notify=shared.notify,
        has_mcp_file=config.paths.provided.project_mcp_file.is_file,
    )

    grants = Singleton(
        FileGrants, Factory(Path, config.paths.provided.config_dir, "permissions.json")
    )
    policy = Factory(
        _policy, config.settings, config.paths, config.profile, config.home, config.folder
    )

    resources = Factory(Resources, resource_files, trust)
    take_inventory = Factory(
        _take_inventory, instruction_files, policy, config.home, config.paths, config.folder
    )
