"""Starts the RPC server, answers commands until the input ends, and exits cleanly."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from ama.application.runtime import Runtime
from ama.common.invocation import Invocation
from ama.common.json_lines import JsonLines
from ama.common.serving import Client, run_server
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase
from ama.rpc.approvals import approval_timeout_ms
from ama.rpc.commands import Commands
from ama.rpc.dispatch import Dispatcher
from ama.rpc.replies import Hello


def run_rpc(invocation: Invocation) -> int:
    if invocation.prompt or invocation.image_paths:
        raise UsageError(
            phrase("--mode rpc takes no prompt or image. Send a prompt command instead.")
        )
    return run_server(partial(_serve, invocation))


async def _serve(invocation: Invocation, host: Client) -> int:
    timeout_ms = approval_timeout_ms(invocation.startup.environ)
    options = replace(invocation.options, may_lack_model=True, approval_timeout_ms=timeout_ms)
    invocation = replace(invocation, options=options)
    async with AsyncExitStack() as cleanup:
        container = await cleanup.enter_async_context(invocation.container())
        encode_line = container.agent.encode_line()
        lines = JsonLines(encode_line, host.gone.set, host.output)
        cleanup.callback(lines.flush)
        runtime = await cleanup.enter_async_context(await invocation.open_runtime(container))
        lines.write(Hello())
        runtime.subscribe(lines.event)
        await runtime.begin()
        commands = Commands(runtime, container.models.list_models)
        dispatch = Dispatcher(commands, encode_line, lines.put)
        return await host.serve(_answer_commands(host, dispatch, runtime))


async def _answer_commands(host: Client, dispatch: Dispatcher, runtime: Runtime) -> None:
    async for line in host.lines:
        await dispatch(line)
        # The response is written now, so a host that does not read cannot pile up more.
        await asyncio.sleep(0)
    dispatch.commands.set_client_capabilities([])  # Nobody is left to approve anything.
    await dispatch.all_answered()
    await runtime.session.idle()
