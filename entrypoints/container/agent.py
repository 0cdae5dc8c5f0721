from collections.abc import Awaitable, Callable

from dependency_injector import containers
from dependency_injector.providers import DependenciesContainer, Factory, Object, Singleton

from ama.adapters.machine import LocalMachine
from ama.adapters.sessions.codec import to_json_line
from ama.adapters.sessions.store import FileSessionStore, UnsavedSessionStore
from ama.adapters.tools.arguments import ValueArguments
from ama.application.models.choose_default_model import ChooseDefaultModel
from ama.application.ports.sessions import RetentionStore
from ama.application.session.assemble import AssembleSession
from ama.application.session.open_session import OpenSession
from ama.common.presenter import word
from ama.domain.config import Paths
from ama.domain.models.model import Model


def _retention_store(paths: Paths) -> RetentionStore:
    from ama.adapters.sessions.retention_file import RetentionFile

    return RetentionFile(paths.data_dir / "retention.json")


def _default_model(chooser: Callable[[], ChooseDefaultModel]) -> Callable[[], Awaitable[Model]]:
    async def default_model() -> Model:
        return (await chooser()()).model

    return default_model


class Agent(containers.DeclarativeContainer):
    """The sessions of one folder."""

    shared = DependenciesContainer()
    config = DependenciesContainer()
    models = DependenciesContainer()
    project = DependenciesContainer()
    tools = DependenciesContainer()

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
        policy=project.policy,
        grants=project.grants,
        instruction_files=project.instruction_files,
        builtin_tools=tools.builtin_tools.provider,
        mcp_tools=tools.mcp_tools,
        argument_type=Object(ValueArguments),
        resource_files=project.resource_files,
        is_trusted=project.trust,
        run_hook=project.run_hook,
        clock=shared.clock,
        machine=Singleton(LocalMachine, shared.environ, shared.clock),
        secrets=shared.secrets,
        word=Object(word),
        mask_held_keys=models.mask_held_keys,
        script_runner=tools.script_runner,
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
