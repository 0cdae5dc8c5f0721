"""How a subcommand starts: it opens the container, takes a use case and runs it."""

from collections.abc import Callable, Coroutine
from contextlib import aclosing, closing
from typing import Any, TypeVar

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


def run_online(container: Container, work: Coroutine[Any, Any, T]) -> T:
    """Run a use case to its end, then close the connections that it opened."""
    from ama.common.event_loop import run_in_loop

    async def run() -> T:
        async with aclosing(container.shared.http()):
            return await work

    with closing(work):
        return run_in_loop(run())
