"""How a subcommand starts: it opens the container, takes a use case and runs it."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import TypeVar

from ama.cli import output
from ama.common.libraries import load_lean
from ama.container import Container

T = TypeVar("T")


def open_container(
    *,
    profile: str | None = None,
    auth_file: str | None = None,
    session_dir: str | None = None,
    trust: bool | None = None,
    warn: Callable[[str], None] = output.warn,
) -> Container:
    """A container on this process's folder and environment."""
    from ama.container.startup import StartupOptions

    load_lean("dependency_injector.containers")
    return Container(
        StartupOptions(
            warn=warn, profile=profile, auth_file=auth_file, session_dir=session_dir, trust=trust
        )
    )


def run_online(container: Container, work: Awaitable[T]) -> T:
    """Run a use case to its end, then close the connections that it opened."""
    import asyncio

    async def run() -> T:
        async with aclosing(container.shared.http()):
            return await work

    return asyncio.run(run())
