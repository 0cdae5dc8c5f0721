"""Starts the RPC server, answers commands until the input ends, and exits cleanly."""

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import BinaryIO

from ama.application.runtime import Runtime
from ama.common import exit_codes
from ama.common.invocation import Invocation
from ama.common.json_lines import JsonLines
from ama.common.pipes import read_lines, take_standard_streams, when_reader_leaves
from ama.common.signals import run_until_signal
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
    input_fd, output = take_standard_streams()
    try:
        return run_until_signal(_serve(invocation, input_fd, output), output.fileno())
    finally:
        with suppress(OSError):
            output.close()


async def _serve(invocation: Invocation, input_fd: int, output: BinaryIO) -> int:
    timeout_ms = approval_timeout_ms(invocation.startup.environ)
    options = replace(invocation.options, may_lack_model=True, approval_timeout_ms=timeout_ms)
    invocation, host_gone = replace(invocation, options=options), asyncio.Event()
    async with AsyncExitStack() as cleanup:
        container = await cleanup.enter_async_context(invocation.container())
        encode_line = container.agent.encode_line()
        lines = JsonLines(encode_line, host_gone.set, output)
        cleanup.callback(lines.flush)
        runtime = await cleanup.enter_async_context(await invocation.open_runtime(container))
        lines.write(Hello())
        runtime.subscribe(lines.event)
        await runtime.begin()
        when_reader_leaves(output.fileno(), host_gone.set)
        commands = Commands(runtime, container.models.list_models)
        dispatch = Dispatcher(commands, encode_line, lines.put)
        serving = asyncio.create_task(_answer_commands(input_fd, dispatch, runtime))
        leaving = asyncio.create_task(host_gone.wait())
        cleanup.callback(serving.cancel)
        cleanup.callback(leaving.cancel)
        await asyncio.wait([serving, leaving], return_when=asyncio.FIRST_COMPLETED)
        return serving.result() if serving.done() else exit_codes.CLOSED_OUTPUT


async def _answer_commands(input_fd: int, dispatch: Dispatcher, runtime: Runtime) -> int:
    async for line in read_lines(input_fd):
        await dispatch(line)
        # The response is written now, so a host that does not read cannot pile up more.
        await asyncio.sleep(0)
    dispatch.commands.set_client_capabilities([])  # Nobody is left to approve anything.
    await dispatch.all_answered()
    await runtime.session.idle()
    return exit_codes.OK
