import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Mapping

from ama.adapters.clock import time_limit
from ama.domain.errors import AmaError
from ama.domain.phrase import phrase

TIMEOUT_S = 10.0
MAX_OUTPUT_BYTES = 65536


async def run_key_command(
    command: str, environ: Mapping[str, str], timeout_s: float = TIMEOUT_S
) -> str:
    """Neither the command nor its output is ever quoted: either may hold the key."""
    try:
        process = await asyncio.create_subprocess_shell(
            command,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env=environ,
            start_new_session=True,
        )
    except (OSError, ValueError):
        raise AmaError(phrase("The key command could not be started.")) from None
    try:
        async with time_limit(timeout_s):
            output = await _read_output(process)
            status = await process.wait()
    except BaseException as stopped:
        await _kill(process)
        if isinstance(stopped, TimeoutError):
            raise AmaError(
                phrase("The key command did not finish in {timeout_s:g} s.", timeout_s=timeout_s)
            ) from None
        raise
    if status:
        raise AmaError(phrase("The key command exited with status {status}.", status=status))
    return output.decode("utf-8-sig", errors="replace")


async def _read_output(process: asyncio.subprocess.Process) -> bytes:
    assert process.stdout is not None
    try:
        await process.stdout.readexactly(MAX_OUTPUT_BYTES + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    raise AmaError(
        phrase("The key command printed more than {limit} KB.", limit=MAX_OUTPUT_BYTES // 1024)
    )


async def _kill(process: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError, TimeoutError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        await asyncio.wait_for(process.communicate(), 1)
