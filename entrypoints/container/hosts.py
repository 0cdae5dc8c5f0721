from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from dependency_injector import containers
from dependency_injector.providers import DependenciesContainer, Factory, Object

from ama.adapters.hosts.module import load_host
from ama.adapters.hosts.threads import run_in_thread
from ama.application.bare_call import BareCall
from ama.application.host import Host
from ama.application.ports.tools import ArgumentType, Tool


def _function_tool(
    function: Callable[..., Any], name: str | None, description: str | None, needs_approval: bool
) -> Tool:
    from ama.adapters.hosts.function_tool import FunctionTool

    return FunctionTool(function, name, description, needs_approval)


def _answer_type(kind: Any) -> ArgumentType[Any]:
    from ama.adapters.hosts.parameters import PydanticAnswerType

    return PydanticAnswerType(kind)


def _host_loader(cwd: str) -> Callable[[str, Host], Awaitable[None]]:
    return lambda path, api: load_host(Path(cwd, path), api)


class Hosts(containers.DeclarativeContainer):
    """The functions and types that a host module or an SDK user brings."""

    shared = DependenciesContainer()
    config = DependenciesContainer()
    models = DependenciesContainer()
    tools = DependenciesContainer()
    agent = DependenciesContainer()

    function_tool = Factory(_function_tool)
    answer_type = Factory(_answer_type)
    run_in_thread = Object(run_in_thread)
    load_host = Factory(_host_loader, shared.startup.provided.cwd)
    host = Factory(Host, make_tool=function_tool.provider, notify=shared.notify)
    bare_call = Factory(
        BareCall,
        resolve=models.resolve_model,
        default_model=agent.default_model,
        call_model=models.call_model,
        load_images=tools.load_images,
        settings=config.settings,
        notify=shared.notify,
    )
