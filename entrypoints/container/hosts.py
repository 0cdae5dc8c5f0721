from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from dependency_injector import providers

from ama.application.host import Host
from ama.application.ports.tools import Tool
from ama.application.ports.user_code import AnswerType
from ama.container.base import BaseWiring
from ama.container.launch import Launch


def _function_tool(
    function: Callable[..., Any], name: str | None, description: str | None, needs_approval: bool
) -> Tool:
    from ama.adapters.hosts.function_tool import FunctionTool

    return FunctionTool(function, name, description, needs_approval)


def _answer_type(kind: Any) -> AnswerType:
    from ama.adapters.hosts.answer_type import PydanticAnswerType

    return PydanticAnswerType(kind)


def _call_aside() -> Callable[..., Awaitable[Any]]:
    from ama.adapters.hosts.threads import call_aside

    return call_aside


def _load_host(launch: Launch) -> Callable[[str, Host], Awaitable[None]]:
    from ama.adapters.hosts.module import load_host

    return lambda path, api: load_host(Path(launch.cwd, path), api)


class HostsWiring(BaseWiring):
    function_tool = providers.Factory(_function_tool)
    answer_type = providers.Factory(_answer_type)
    call_aside = providers.Singleton(_call_aside)
    load_host = providers.Singleton(_load_host, BaseWiring.launch)
    host = providers.Factory(
        Host, make_tool=function_tool.provider, warn=BaseWiring.launch.provided.warn
    )
