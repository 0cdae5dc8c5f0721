from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dependency_injector import containers
from dependency_injector.providers import DependenciesContainer, Factory, Object, Singleton

from ama.adapters.tools.builtin import LocalTools
from ama.adapters.tools.workspace import LazySandbox, OutputFiles, Workspace
from ama.application.load_images import LoadImages
from ama.application.ports.tools import BuiltinTools, ImageLoader
from ama.application.session.assemble import OpenMcpTools
from ama.application.session.options import SessionOptions
from ama.application.session.parts import SessionParts
from ama.domain.config import Paths, Profile
from ama.domain.permissions.guarded_paths import private_paths, shared_paths
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings

if TYPE_CHECKING:
    from ama.adapters.shell.sandbox.session import SystemSandbox
    from ama.application.mcp.source import McpTools
    from ama.application.ports.scripts import ScriptFunction, ScriptOutput, ScriptRunner
    from ama.container.mcp import Mcp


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
    profile: Profile,
    outputs: Iterable[Path] = (),
) -> "SystemSandbox":
    from ama.adapters.shell.sandbox.session import SystemSandbox

    return SystemSandbox(
        cwd=cwd,
        home=home,
        environ=environ,
        settings=settings.sandbox,
        secrets=secrets,
        config_dir=paths.config_dir,
        records_dir=paths.sandbox_dir,
        private=private_paths(paths, profile),
        shared=[*shared_paths(paths, home), *outputs],
    )


def _builtin_tools(
    workspace: Callable[..., Workspace],
    sandbox: Callable[..., "SystemSandbox"],
    paths: Paths,
    *,
    session_id: str,
    is_saved: bool,
) -> BuiltinTools:
    outputs = OutputFiles(paths.outputs_dir / session_id, is_saved)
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


def _script_runner() -> "ScriptRunner | None":
    from importlib.util import find_spec

    async def run(
        script: str, functions: Mapping[str, "ScriptFunction"], output: "ScriptOutput"
    ) -> None:
        from ama.adapters.scripts import run_script

        await run_script(script, functions, output)

    return run if find_spec("pydantic_monty") else None


class Tools(containers.DeclarativeContainer):
    """The built-in and MCP tools of one folder, and their sandbox."""

    shared = DependenciesContainer()
    config = DependenciesContainer()
    models = DependenciesContainer()
    project = DependenciesContainer()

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
        trust=project.trust,
        auth_store=config.auth_store,
        keys=models.mask_held_keys,
        images=images.provider,
        secrets=shared.secrets,
        warn=shared.warn,
    )
    mcp_tools = Factory(_mcp_tools, mcp.provider, config.paths)
    script_runner = Object(_script_runner)
