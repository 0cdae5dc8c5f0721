"""Runs a program so that nothing it starts is left behind."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from ama.adapters.clock import time_limit
from ama.domain.units import MB
from ama.domain.value import value

DRAIN_S = 0.2
GRACE_S = 1.0
_SETTLE_PAUSES_S = (0.001, 0.002, 0.004, 0.008, 0.016)
_TICK_S = 1.0
MAX_CAPTURE_BYTES = 8 * MB
_ARGUMENT_CHARS = 32_000  # Linux takes 128 KB in one argument, and a character has up to 4 bytes.

Sink = Callable[[bytes], bool | None]
"""Takes output as it comes. Returning True says that it has had enough, and ends the program."""


@value
class Exit:
    """How a program ended."""

    code: int
    """Negative for a signal."""
    timed_out: bool
    children: Literal["none", "ended", "escaped"] = "none"
    """What became of the processes that it left running when it exited by itself."""


@value
class Captured:
    """How a program ended, and what it wrote."""

    code: int
    timed_out: bool
    stdout: bytes
    stderr: bytes


def shell_argv(command: str, environ: Mapping[str, str]) -> list[str]:
    """The arguments that run a command in bash (Git's on Windows), or in sh if there is none."""
    path = environ.get("PATH")
    if sys.platform == "win32":
        # The bash on PATH is often WSL's, which sees another file system.
        git = shutil.which("git", path=path) or ""
        beside_git = os.path.join(os.path.dirname(os.path.dirname(git)), "bin", "bash.exe")
        return [beside_git if git and os.path.exists(beside_git) else "bash", "-c", command]
    shell = shutil.which("bash", path=path) or "/bin/sh"
    if len(command) <= _ARGUMENT_CHARS:
        return [shell, "-c", command]
    pieces = [command[at : at + _ARGUMENT_CHARS] for at in range(0, len(command), _ARGUMENT_CHARS)]
    joined = "".join(f"${{{number}}}" for number in range(1, len(pieces) + 1))
    return [shell, "-c", f'eval "set --; {joined}"', shell, *pieces]


async def capture(
    argv: Sequence[str],
    *,
    cwd: str,
    environ: Mapping[str, str],
    timeout_s: float | None,
    stdin: bytes | None = None,
) -> Captured:
    """Like `stream`, keeping the first MAX_CAPTURE_BYTES of each output."""
    stdout, stderr = bytearray(), bytearray()
    ended = await stream(
        argv,
        cwd=cwd,
        environ=environ,
        timeout_s=timeout_s,
        stdin=stdin,
        on_stdout=keep_head(stdout),
        on_stderr=keep_head(stderr),
    )
    return Captured(ended.code, ended.timed_out, bytes(stdout), bytes(stderr))


def keep_head(kept: bytearray) -> Sink:
    return lambda data: kept.extend(data[: MAX_CAPTURE_BYTES - len(kept)])


async def stream(
    argv: Sequence[str],
    *,
    cwd: str,
    environ: Mapping[str, str],
    timeout_s: float | None,
    on_stdout: Sink,
    on_stderr: Sink | None = None,
    stdin: bytes | asyncio.Queue[bytes] | None = None,
    stop: asyncio.Event | None = None,
) -> Exit:
    """Run to the end, the timeout, `stop` or a cancel; then end the whole process group.

    Without `on_stderr`, both outputs share one pipe and keep their order. A queue as `stdin`
    keeps that pipe open until it gives empty bytes. Raises OSError if the program cannot start.
    """
    child = _Child({1: on_stdout, 2: on_stderr or on_stdout}, stop or asyncio.Event())
    starting = asyncio.ensure_future(
        asyncio.get_running_loop().subprocess_exec(
            lambda: child,
            *argv,
            cwd=cwd,
            env=environ,
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if on_stderr else subprocess.STDOUT,
            start_new_session=True,
        )
    )
    try:
        # Shielded: asyncio answers a cancel here by killing the leader alone.
        transport, _ = await asyncio.shield(starting)
    except asyncio.CancelledError:
        with suppress(OSError):
            await _end((await starting)[0], child)
        raise
    with if_ama_dies(f"kill -s KILL -- -{transport.get_pid()}"):
        feeding = asyncio.create_task(_feed(transport, stdin))
        try:
            in_time = await wait_for(child.done, timeout_s)
            if has_exited := child.exited.is_set():
                feeding.cancel()
                # A child in the background may hold the pipes for ever.
                await wait_for(child.closed, DRAIN_S)
            left_children = has_exited and await _outlives_leader(transport.get_pid())
            holds_pipes = has_exited and not child.closed.is_set()
        finally:
            feeding.cancel()
            await _end(transport, child)
    if child.failure:
        raise child.failure
    code = transport.get_returncode()
    return Exit(
        -1 if code is None else code,
        timed_out=not in_time,
        children="ended" if left_children else "escaped" if holds_pipes else "none",
    )


async def _feed(
    transport: asyncio.SubprocessTransport, stdin: bytes | asyncio.Queue[bytes] | None
) -> None:
    pipe = transport.get_pipe_transport(0)
    if stdin is None or not isinstance(pipe, asyncio.WriteTransport):
        return
    try:
        if isinstance(stdin, bytes):
            pipe.write(stdin)
        else:
            while not pipe.is_closing() and (data := await stdin.get()):
                pipe.write(data)
    finally:
        pipe.close()


class _Child(asyncio.SubprocessProtocol):
    def __init__(self, sinks: dict[int, Sink], done: asyncio.Event) -> None:
        self._sinks = sinks
        self.failure: Exception | None = None
        self.done = done
        self.exited = asyncio.Event()
        self.closed = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        try:
            enough = fd in self._sinks and self._sinks[fd](data)
        except Exception as error:  # The event loop would only log it.
            self.failure, enough = error, True
        if enough:
            self._sinks = {}
            self.done.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.done.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


async def wait_for(event: asyncio.Event, timeout_s: float | None) -> bool:
    """Whether it was set in time. Time is counted in ticks, so a suspension costs one at most."""
    if timeout_s is None:
        return await event.wait()
    while timeout_s > 0 and not event.is_set():
        with suppress(TimeoutError):
            async with time_limit(min(timeout_s, _TICK_S)):
                await event.wait()
        timeout_s -= _TICK_S
    return event.is_set()


async def _outlives_leader(leader: int) -> bool:
    """Whether the group goes on, beyond the moment that a wrapper's helper needs to follow."""
    for pause_s in _SETTLE_PAUSES_S:
        if not _has_live_member(leader):
            return False
        await asyncio.sleep(pause_s)
    return _has_live_member(leader)


def _has_live_member(group: int) -> bool:
    if sys.platform == "win32":
        return False
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    # The signal also reaches the dead that nobody has reaped yet, which Linux can tell apart.
    return sys.platform != "linux" or any(
        _is_alive_in(group, pid) for pid in os.listdir("/proc") if pid.isdigit()
    )


def _is_alive_in(group: int, pid: str) -> bool:
    with suppress(OSError):
        if sys.platform == "linux" and os.getpgid(int(pid)) == group:
            return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] not in b"ZX"
    return False


async def _end(transport: asyncio.SubprocessTransport, child: _Child) -> None:
    try:
        _signal_group(transport.get_pid(), kill=False)
        await wait_for(child.closed, GRACE_S)
    finally:
        _signal_group(transport.get_pid(), kill=True)
        try:
            await wait_for(child.exited, GRACE_S)
        finally:
            transport.close()


def _signal_group(leader: int, *, kill: bool) -> None:
    if sys.platform == "win32":
        if not kill:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(leader)], capture_output=True)
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL if kill else signal.SIGTERM)


@contextmanager
def if_ama_dies(command: str) -> Iterator[None]:
    """Run the command if ama dies meanwhile. A shell waits on a pipe, which `kill -9` closes."""
    watcher = None
    if sys.platform != "win32":
        with suppress(OSError):
            watcher = subprocess.Popen(
                ["/bin/sh", "-c", f"read _ || {{ {command}; }}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
                start_new_session=True,
            )
    try:
        yield
    finally:
        if watcher:
            with watcher:
                watcher.kill()
