"""The command line's request, and the start-up that every face goes through."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from ama.application.session.options import SessionOptions, SessionTarget
from ama.common.libraries import load_lean
from ama.container import Container
from ama.container.startup import StartupOptions
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.application.runtime import Runtime


@value
class Invocation:
    """What the command line asked for, whichever face serves it."""

    startup: StartupOptions
    options: SessionOptions
    prompt: str = ""
    image_paths: tuple[str, ...] = ()
    target: SessionTarget | None = None
    pick: bool = False
    """`-r` came without an id."""
    only_sets_up: bool = False

    @asynccontextmanager
    async def container(self) -> AsyncIterator[Container]:
        """On leaving, the host module's handlers finish and the connections close."""
        load_lean("dependency_injector.containers", "httpx")
        container = Container(self.startup)
        container.config.initialize()
        named = container.config.paths().auth_files[0]
        if self.startup.auth_file and not named.exists():
            self.startup.warn(
                phrase(
                    "{named} does not exist, so your usual keys apply. Check --auth-file.",
                    named=named,
                )
            )
        async with aclosing(container.shared.http()):
            try:
                yield container
            finally:
                await self.options.extensions.finish()

    async def open_runtime(self, container: Container) -> "Runtime":
        """Load the host module and open the first session. The caller begins and closes it."""
        from ama.application.runtime import Runtime

        if self.pick:
            raise UsageError(
                phrase("-r needs a session id here. See `ama sessions list`, or use -c.")
            )
        options = await self._full_options(container)
        opener, load_images = container.agent.open_session(), container.tools.load_images()
        return await Runtime.open(opener, load_images, options, self.target)

    async def _full_options(self, container: Container) -> SessionOptions:
        """The options, with what the profile, the named files and the host module add."""
        options, profile = self.options, container.config.profile()
        files = container.project.instruction_files()
        if (own := options.system_prompt) and own.startswith("@"):
            options = replace(options, system_prompt=files.document(own[1:]).text)
        options = replace(options, instructions=(*profile.instructions, *options.instructions))
        for path in options.instructions:
            files.document(path)  # A missing file is reported now, not by the first prompt.
        if profile.host:
            hosts = container.hosts
            await hosts.load_host()(profile.host, hosts.host(options.extensions))
        return options
