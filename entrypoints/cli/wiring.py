from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import TYPE_CHECKING, TypeVar

from ama.cli import output

if TYPE_CHECKING:
    from ama.container.base import BaseWiring
    from ama.container.wire import WireWiring

T = TypeVar("T")
W = TypeVar("W", bound="BaseWiring")


def wired(
    wiring: Callable[..., W],
    *,
    profile: str | None = None,
    auth_file: str | None = None,
    session_dir: str | None = None,
    warn: Callable[[str], None] = output.warn,
) -> W:
    """A container for a subcommand, on this process's folder and environment."""
    from ama.container.launch import Launch

    launch = Launch(warn=warn, profile=profile, auth_file=auth_file, session_dir=session_dir)
    return wiring(launch=launch)


def run_online(wiring: "WireWiring", work: Awaitable[T]) -> T:
    """Run a use case to its end, then close the connections that it opened."""
    import asyncio

    async def run() -> T:
        async with aclosing(wiring.http()):
            return await work

    return asyncio.run(run())
