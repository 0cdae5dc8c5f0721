from dataclasses import replace
from typing import TYPE_CHECKING

from ama.application.agent.options import SessionOptions
from ama.container.launch import Launch
from ama.domain.errors import UsageError
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.application.agent.session import Session
    from ama.container.agent import AgentWiring


@value
class Invocation:
    """What the command line asked for, whichever face serves it."""

    launch: Launch
    options: SessionOptions
    prompt: str = ""
    image_paths: tuple[str, ...] = ()
    latest: bool = False
    resume: str | None = None
    pick: bool = False
    """`-r` came without an id."""
    session_id: str | None = None
    fork: str | None = None

    def wire(self) -> "AgentWiring":
        from ama.container.agent import AgentWiring

        wiring = AgentWiring(launch=self.launch)
        wiring.initialize()
        return wiring

    async def full_options(self, wiring: "AgentWiring") -> SessionOptions:
        """With what the profile, the named files and the host module add. Call it once."""
        options, profile = self.options, wiring.profile()
        if (own := options.system_prompt) and own.startswith("@"):
            options = replace(options, system_prompt=wiring.guidance().document(own[1:]).text)
        if profile:
            options = replace(options, instructions=(*profile.instructions, *options.instructions))
        for path in options.instructions:
            wiring.guidance().document(path)
        if host := self.launch.host or (profile and profile.host):
            from ama.container.hosts import HostsWiring

            hosts = HostsWiring(launch=self.launch)
            await hosts.load_host()(host, hosts.host(options.extensions))
        return options

    async def open(self, wiring: "AgentWiring", options: SessionOptions) -> "Session":
        open_session = wiring.open_session()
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
