from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from dependency_injector import providers

from ama.application.agent.assemble import AssembleSession
from ama.application.agent.open_session import OpenSession
from ama.application.ports.approvals import Grants
from ama.application.ports.guidance import Guidance
from ama.container.base import BaseWiring
from ama.container.calls import CallsWiring
from ama.container.config import ConfigWiring
from ama.container.extras import ExtrasWiring
from ama.container.launch import Launch
from ama.container.sessions import SessionsWiring
from ama.container.tools import ToolsWiring
from ama.domain.cache.endpoint import Endpoints
from ama.domain.config import Paths
from ama.domain.models.model import Model

if TYPE_CHECKING:
    from ama.application.models.choose_default_model import ChooseDefaultModel


def _grants(paths: Paths) -> Grants:
    from ama.adapters.grants import FileGrants

    return FileGrants(paths.config_dir / "permissions.json")


def _guidance(launch: Launch) -> Guidance:
    from ama.adapters.guidance import FileGuidance

    return FileGuidance(launch.cwd, launch.warn)


def _encode_line() -> Callable[[object], bytes]:
    from ama.adapters.sessions.codec import to_json_line

    return to_json_line


def _default_model(chooser: Callable[[], "ChooseDefaultModel"]) -> Callable[[], Awaitable[Model]]:
    async def default_model() -> Model:
        return (await chooser()()).model

    return default_model


class AgentWiring(CallsWiring, ExtrasWiring, SessionsWiring, ToolsWiring):
    cwd = providers.Callable(str, BaseWiring.launch.provided.cwd)
    encode_line = providers.Singleton(_encode_line)
    endpoints = providers.Singleton(Endpoints)
    grants = providers.Singleton(_grants, ConfigWiring.paths)
    guidance = providers.Singleton(_guidance, BaseWiring.launch)
    project_policy = providers.Factory(
        ToolsWiring.policy, cwd=cwd, readable_dirs=BaseWiring.launch.provided.skill_dirs
    )
    project_workbench = providers.Factory(ToolsWiring.workbench, cwd=cwd)
    assemble = providers.Factory(
        AssembleSession,
        cwd=cwd,
        settings=ConfigWiring.settings,
        resolve=CallsWiring.resolve_model,
        call_model=CallsWiring.call_model,
        endpoints=endpoints,
        policy=project_policy,
        grants=grants,
        guidance=guidance,
        open_workbench=project_workbench.provider,
        extra_files=ExtrasWiring.extra_files,
        is_trusted=ExtrasWiring.project_trust,
        run_hook=ExtrasWiring.hook_runner,
        clock=BaseWiring.clock,
        secrets=BaseWiring.secrets,
    )
    default_model = providers.Factory(_default_model, CallsWiring.choose_default_model.provider)
    open_session = providers.Factory(
        OpenSession,
        assemble=assemble,
        saved=SessionsWiring.session_store,
        unsaved=SessionsWiring.unsaved_session_store,
        default_model=default_model,
        warn=BaseWiring.launch.provided.warn,
    )
