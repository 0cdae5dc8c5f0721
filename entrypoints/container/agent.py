import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dependency_injector import containers, providers
from dependency_injector.providers import DependenciesContainer, Factory, Object, Singleton

from ama.adapters.machine import LocalMachine
from ama.adapters.resources.folders import SHARED_SKILL_FOLDERS, ResourceFolders
from ama.adapters.resources.instruction_files import LocalInstructionFiles
from ama.adapters.resources.saved_answers import FileGrants
from ama.adapters.sessions.codec import to_json_line
from ama.adapters.sessions.store import FileSessionStore, UnsavedSessionStore
from ama.adapters.tools.builtin import LocalTools
from ama.adapters.tools.workspace import LazySandbox, OutputFiles, Workspace
from ama.application.load_images import LoadImages
from ama.application.models.choose_default_model import ChooseDefaultModel
from ama.application.ports.resources import HookRunner, InstructionFiles, ResourceFiles, TrustStore
from ama.application.ports.sessions import RetentionStore
from ama.application.ports.tools import BuiltinTools, ImageLoader
from ama.application.session.assemble import AssembleSession, OpenMcpTools
from ama.application.session.open_session import OpenSession
from ama.application.session.options import SessionOptions
from ama.application.session.parts import SessionParts
from ama.application.session.resources import ProjectTrust, Resources
from ama.common.presenter import word
from ama.container.startup import StartupOptions
from ama.domain.config import OUTPUTS, Paths, Profile
from ama.domain.models.model import Model
from ama.domain.permissions.guarded_paths import GuardedPaths
from ama.domain.permissions.policy import Policy
from ama.domain.permissions.script import Script
from ama.domain.resources.hooks import Hook, HookExit
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings

if TYPE_CHECKING:
    from ama.adapters.shell.sandbox.session import SystemSandbox
    from ama.application.mcp.source import McpTools
    from ama.application.ports.scripts import ScriptFunction, ScriptOutput, ScriptRunner
    from ama.application.session.inventory import TakeInventory
    from ama.container.mcp import Mcp


def _resource_files(
    startup: StartupOptions,
    home: str,
    folder: str,
    paths: Paths,
    profile: Profile | None,
    settings: Settings,
) -> ResourceFiles:
    def under(base: str, names: Iterable[str | None]) -> list[Path]:
        return [Path(base, Path(name).expanduser()) for name in names if name]

    profile = profile or Profile()
    return ResourceFolders(
        home=Path(home),
        config_dir=paths.config_dir,
        cwd=Path(folder),
        skill_dirs=under(folder, (*settings.skill_dirs, *profile.skill_dirs))
        + under(startup.cwd, startup.skill_dirs),
        prompt_dirs=under(folder, profile.prompt_dirs),
        hooks_files=under(folder, [profile.hooks_file]),
        hook_timeout_ms=settings.hook_timeout_ms,
        warn=startup.warn,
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


def _retention_store(paths: Paths) -> RetentionStore:
    from ama.adapters.sessions.retention_file import RetentionFile

    return RetentionFile(paths.data_dir / "retention.json")


def _given_trust(startup: StartupOptions, profile: Profile | None) -> bool | None:
    return profile.trust_project if profile and startup.trust is None else startup.trust


def _hook_runner(folder: str, environ: Mapping[str, str]) -> HookRunner:
    async def run(hook: Hook, payload: Mapping[str, Any]) -> HookExit:
        from ama.adapters.resources.hooks import run_hook

        return await run_hook(hook, payload, folder, environ)

    return run


def _script_runner() -> "ScriptRunner | None":
    from importlib.util import find_spec

    async def run(
        script: str, functions: Mapping[str, "ScriptFunction"], output: "ScriptOutput"
    ) -> None:
        from ama.adapters.scripts import run_script

        await run_script(script, functions, output)

    return run if find_spec("pydantic_monty") else None


def _parse_shell(command: str) -> Script:
    from ama.adapters.shell.parser import parse_bash

    return parse_bash(command)


def _real_path(path: str) -> str:
    return os.path.realpath(path.replace("\0", ""))


def _policy(
    settings: Settings,
    paths: Paths,
    profile: Profile | None,
    home: str,
    cwd: str,
    readable_dirs: Iterable[str],
) -> Policy:
    skill_dirs = (*settings.skill_dirs, *(profile or Profile()).skill_dirs, *readable_dirs)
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


def _images(folder: str, settings: Settings, home: str) -> ImageLoader:
    from ama.adapters.images.loader import PillowImageLoader

    return PillowImageLoader(folder, home, may_resize=settings.resize_images)


def _sandbox(
    cwd: str,
    home: str,
    environ: Mapping[str, str],
    settings: Settings,
    secrets: Secrets,
    paths: Paths,
    profile: Profile | None,
    outputs: Iterable[Path] = (),
) -> "SystemSandbox":
    from ama.adapters.shell.sandbox.session import SystemSandbox

    # These may be links, or lie elsewhere, and each may hold a key.
    files = [paths.config_file, paths.mcp_file, *paths.auth_files]
    if profile and isinstance(profile.config, str):
        files.append(Path(profile.config))
    skills = [paths.config_dir / "skills", *(Path(home, name) for name in SHARED_SKILL_FOLDERS)]
    return SystemSandbox(
        cwd=cwd,
        home=home,
        environ=environ,
        settings=settings.sandbox,
        secrets=secrets,
        config_dir=paths.config_dir,
        private=[paths.data_dir, paths.sessions_dir, *files],
        shared=[*skills, paths.data_dir / "clipboard", *outputs],
    )


def _builtin_tools(
    workspace: Callable[..., Workspace],
    sandbox: Callable[..., "SystemSandbox"],
    paths: Paths,
    *,
    session_id: str,
    is_saved: bool,
) -> BuiltinTools:
    outputs = OutputFiles(paths.sessions_dir / OUTPUTS / session_id, is_saved)
    return LocalTools(
        workspace(sandbox=LazySandbox(lambda: sandbox([outputs.folder])), outputs=outputs)
    )


def _mcp(**parts: Any) -> "Mcp":
    from ama.container.mcp import Mcp

    return Mcp(**parts)


def _mcp_tools(make_mcp: Callable[[], "Mcp"], paths: Paths) -> OpenMcpTools:
    mcp = cache(make_mcp)

    def open_tools(
        options: SessionOptions, tools: BuiltinTools, session: Callable[[], SessionParts]
    ) -> "McpTools | None":
        if options.mcp_servers or paths.mcp_file.exists() or paths.project_mcp_file.exists():
            return mcp().tools(options, tools, session)
        return None

    return open_tools


def _default_model(chooser: Callable[[], ChooseDefaultModel]) -> Callable[[], Awaitable[Model]]:
    async def default_model() -> Model:
        return (await chooser()()).model

    return default_model


class Agent(containers.DeclarativeContainer):
    """The sessions of one folder, with their instructions, permissions and tools."""

    shared = DependenciesContainer()
    config = DependenciesContainer()
    models = DependenciesContainer()

    instruction_files = Singleton(
        LocalInstructionFiles,
        shared.startup.provided.cwd,
        Factory(Path, config.folder),
        Factory(Path, config.home),
        config.paths.provided.config_dir,
        shared.notify,
    )
    resource_files = Singleton(
        _resource_files,
        shared.startup,
        config.home,
        config.folder,
        config.paths,
        config.profile,
        config.settings,
    )
    project_trust = Singleton(
        ProjectTrust,
        cwd=config.folder,
        given=providers.Callable(_given_trust, shared.startup, config.profile),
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
        _policy,
        config.settings,
        config.paths,
        config.profile,
        config.home,
        config.folder,
        shared.startup.provided.skill_dirs,
    )

    resources = Factory(Resources, resource_files, project_trust)
    take_inventory = Factory(
        _take_inventory, instruction_files, policy, config.home, config.paths, config.folder
    )

    images = Singleton(_images, config.folder, config.settings, config.home)
    load_images = Factory(LoadImages, images.provider)
    workspace = Factory(
        Workspace,
        cwd=config.folder,
        home=config.home,
        environ=shared.environ,
        settings=config.settings.provided.tools,
        secrets=shared.secrets,
        images=images.provider,
    )
    sandbox = Factory(
        _sandbox,
        config.folder,
        config.home,
        shared.environ,
        config.settings,
        shared.secrets,
        config.paths,
        config.profile,
    )
    builtin_tools = Factory(_builtin_tools, workspace.provider, sandbox.provider, config.paths)
    mcp = Factory(
        _mcp,
        cwd=config.folder,
        environ=shared.environ,
        paths=config.paths,
        settings=config.settings.provided.tools,
        trust=project_trust,
        auth_store=config.auth_store,
        keys=models.mask_held_keys,
        images=images.provider,
        secrets=shared.secrets,
        warn=shared.warn,
    )

    encode_line = Object(to_json_line)
    session_store = Singleton(
        FileSessionStore, config.paths.provided.sessions_dir, shared.secrets, shared.warn
    )
    assemble = Factory(
        AssembleSession,
        cwd=config.folder,
        settings=config.settings,
        resolve=models.resolve_model,
        complete_model=models.complete_model,
        call_model=models.call_model,
        endpoints=shared.endpoints,
        retention_store=Singleton(_retention_store, config.paths).provider,
        policy=policy,
        grants=grants,
        instruction_files=instruction_files,
        builtin_tools=builtin_tools.provider,
        mcp_tools=Factory(_mcp_tools, mcp.provider, config.paths),
        resource_files=resource_files,
        is_trusted=project_trust,
        run_hook=Singleton(_hook_runner, config.folder, shared.environ),
        clock=shared.clock,
        machine=Singleton(LocalMachine, shared.environ, shared.clock),
        secrets=shared.secrets,
        word=Object(word),
        mask_held_keys=models.mask_held_keys,
        script_runner=Object(_script_runner),
    )
    default_model = Factory(_default_model, models.choose_default_model.provider)
    open_session = Factory(
        OpenSession,
        assemble=assemble,
        saved=session_store,
        unsaved=Singleton(UnsavedSessionStore),
        default_model=default_model,
        notify=shared.notify,
    )
