"""Starts the agent, serves the editor until it goes away, and then ends all that was started."""

from contextlib import AsyncExitStack
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, cast

from acp.agent.router import build_agent_router

from ama.acp.agent import Agent
from ama.acp.conversation import Opened
from ama.acp.wire import Wire
from ama.application.session.options import Extensions, SessionTarget
from ama.common.invocation import Invocation
from ama.common.json_lines import JsonLines
from ama.common.serving import Client, run_server
from ama.container import Container
from ama.domain.errors import UsageError
from ama.domain.mcp.server import McpServer
from ama.domain.phrase import phrase

_opening_warnings: ContextVar[list[str]] = ContextVar("opening_warnings")
"""Those of the conversation that the current task is opening."""


def run_acp(invocation: Invocation) -> int:
    if invocation.prompt or invocation.image_paths or invocation.target:
        raise UsageError(
            phrase("--mode acp takes no prompt, image or session. The editor sends those.")
        )
    return run_server(partial(serve, invocation))


async def serve(invocation: Invocation, editor: Client) -> int:
    log = invocation.startup.warn

    def warn(message: str) -> None:
        log(message)
        _opening_warnings.get([]).append(message)

    invocation = replace(invocation, startup=replace(invocation.startup, warn=warn))
    async with AsyncExitStack() as cleanup:
        container = await cleanup.enter_async_context(invocation.container())
        writer = JsonLines(container.agent.encode_line(), editor.gone.set, editor.output)
        cleanup.callback(writer.flush)
        wire = Wire(editor.lines, writer.write, container.shared.secrets().mask)
        agent = Agent(
            wire,
            open_runtime=partial(_open, invocation, container),
            saved_sessions=lambda cwd: container.reports.list_sessions()(cwd),
            require_key=partial(_require_key, invocation, container),
        )
        cleanup.push_async_callback(agent.close_all)
        # The SDK's type asks for every method. `session/fork` is the only unstable one here.
        route = build_agent_router(cast(Any, agent), use_unstable_protocol=True)
        return await editor.serve(wire.serve(route))


async def _open(
    invocation: Invocation,
    root: Container,
    cwd: str,
    target: SessionTarget | None,
    servers: tuple[McpServer, ...],
) -> Opened:
    """Each conversation reads the config and the keys anew, so a set-up needs no restart."""
    container, extensions = root.for_folder(cwd), Extensions()
    _opening_warnings.set(warnings := list[str]())
    options = replace(
        invocation.options, mcp_servers=servers, extensions=extensions, saves_at_once=True
    )
    async with AsyncExitStack() as cleanup:
        cleanup.push_async_callback(extensions.finish)
        runtime = await replace(invocation, options=options, target=target).open_runtime(container)
        await cleanup.enter_async_context(runtime)
        return Opened(
            runtime=runtime,
            clock=container.shared.clock(),
            home=container.config.home(),
            config_dir=container.config.paths().config_dir,
            create_file=container.shared.create_file(),
            trust=container.project.trust(),
            manage_mcp=lambda: container.tools.mcp().manage(),
            editor_servers=servers,
            models=[listed.model for listed in container.models.list_models()()],
            shows_cache_notices=container.config.settings().cache.miss_notices,
            warnings=warnings,
            cleanup=cleanup.pop_all(),
        )


async def _require_key(invocation: Invocation, root: Container) -> None:
    await root.for_folder(root.folder).agent.open_session().require_key(invocation.options)
