"""The server's life: the handshake, commands until the input ends, and a clean exit."""

import asyncio
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import BinaryIO

from ama.cli import exit_codes
from ama.cli.invocation import Invocation
from ama.cli.json_lines import JsonLines
from ama.cli.signals import run_until_signal
from ama.domain.errors import UsageError
from ama.rpc.approvals import approval_timeout_ms
from ama.rpc.commands import Commands
from ama.rpc.dispatch import Dispatcher
from ama.rpc.link import Link
from ama.rpc.no_model import default_or_none
from ama.rpc.pipes import read_lines, take_standard_streams, when_reader_leaves
from ama.rpc.replies import Hello


def run_rpc(invocation: Invocation) -> int:
    if invocation.prompt or invocation.image_paths:
        raise UsageError("--mode rpc takes no prompt or image. Send a prompt command instead.")
    input_fd, output = take_standard_streams()
    try:
        return run_until_signal(_serve(invocation, input_fd, output), output.fileno())
    finally:
        with suppress(OSError):
            output.close()


async def _serve(invocation: Invocation, input_fd: int, output: BinaryIO) -> int:
    wiring, host_gone = invocation.wire(), asyncio.Event()
    timeout_ms = approval_timeout_ms(invocation.launch.environ)
    lines = JsonLines(wiring.agent.encode_line(), host_gone.set, output)
    async with AsyncExitStack() as cleanup:
        cleanup.callback(lines.flush)
        cleanup.push_async_callback(wiring.shared.http().aclose)
        cleanup.push_async_callback(invocation.options.extensions.finish)
        wiring.agent.default_model.override(partial(default_or_none, wiring.agent.default_model()))
        options = await invocation.full_options(wiring)
        link = Link(await invocation.open(wiring, options), options, lines.event, timeout_ms)
        cleanup.push_async_callback(lambda: link.session.close())
        lines.write(Hello())
        await link.begin()
        when_reader_leaves(output.fileno(), host_gone.set)
        dispatch = Dispatcher(Commands(link, wiring), wiring.agent.encode_line(), lines.put)
        serving = asyncio.create_task(_obey(input_fd, dispatch, link))
        leaving = asyncio.create_task(host_gone.wait())
        cleanup.callback(serving.cancel)
        cleanup.callback(leaving.cancel)
        await asyncio.wait([serving, leaving], return_when=asyncio.FIRST_COMPLETED)
        return serving.result() if serving.done() else exit_codes.CLOSED_OUTPUT


async def _obey(input_fd: int, dispatch: Dispatcher, link: Link) -> int:
    async for line in read_lines(input_fd):
        await dispatch(line)
        # The response is written now, so a host that does not read cannot pile up more.
        await asyncio.sleep(0)
    link.set_host_approves(False)
    await dispatch.all_answered()
    await link.session.idle()
    return exit_codes.OK
