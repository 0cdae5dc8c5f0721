from dataclasses import replace
from typing import TYPE_CHECKING

from ama.application.agent.options import SessionOptions
from ama.container import Container
from ama.container.startup import StartupOptions
from ama.domain.errors import UsageError
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.application.agent.session import Session


@value
class Invocation:
    """What the command line asked for, whichever face serves it."""

    launch: StartupOptions
    options: SessionOptions
    prompt: str = ""
    image_paths: tuple[str, ...] = ()
    latest: bool = False
    resume: str | None = None
    pick: bool = False
    """`-r` came without an id."""
    session_id: str | None = None
    fork: str | None = None

    def wire(self) -> Container:
        container = Container(self.launch)
        container.config.initialize()
        named = container.config.paths().auth_files[0]
        if self.launch.auth_file and not named.exists():
            self.launch.warn(
                f"{named} does not exist, so your usual keys apply. Check --auth-file."
            )
        return container

    async def full_options(self, container: Container) -> SessionOptions:
        """With what the profile, the named files and the host module add. Call it once."""
        options, profile = self.options, container.config.profile()
        if (own := options.system_prompt) and own.startswith("@"):
            options = replace(
                options, system_prompt=container.agent.instruction_files().document(own[1:]).text
            )
        if profile:
            options = replace(options, instructions=(*profile.instructions, *options.instructions))
        for path in options.instructions:
            container.agent.instruction_files().document(path)
        if host := self.launch.host or (profile and profile.host):
            hosts = container.hosts
            await hosts.load_host()(host, hosts.host(options.extensions))
        return options

    async def open(self, container: Container, options: SessionOptions) -> "Session":
        open_session = container.agent.open_session()
        if self.pick:
            raise UsageError("-r needs a session id here. See `ama sessions list`, or use -c.")
        if self.latest:
            return await open_session.latest(options)
        if self.resume:
            return await open_session.resume(self.resume, options)
        if self.session_id:
            return await open_session.named(self.session_id, options)
        if self.fork:
            return await open_session.fork_saved(self.fork, options)
        return await open_session.new(options)
