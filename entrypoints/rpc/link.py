"""The host's hold on one session at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from ama.application.agent.carry_over import carry_over, on_same_model
from ama.application.agent.options import SessionOptions
from ama.application.agent.session import Session
from ama.application.events import Listener
from ama.domain.errors import Busy
from ama.rpc.approvals import Approvals
from ama.rpc.no_model import NO_MODEL


@dataclass(eq=False, repr=False)
class Link:
    session: Session
    options: SessionOptions
    forward: Listener
    timeout_ms: int
    approvals: Approvals = field(default_factory=Approvals)
    _host_approves: bool = False
    _aborting: asyncio.Task[None] | None = None

    async def begin(self) -> None:
        self.session.permissions.timeout_ms = self.timeout_ms
        self.set_host_approves(self._host_approves)
        self.session.bus.subscribe(self.forward)
        await self.session.begin()

    def set_host_approves(self, approves: bool) -> None:
        self._host_approves = approves
        self.session.permissions.approver = self.approvals.ask if approves else None
        if not approves:
            self.approvals.deny_open()

    def options_on_same_model(self) -> SessionOptions:
        options = on_same_model(self.options, self.session)
        return replace(options, model=None) if self.session.model is NO_MODEL else options

    def abort(self) -> asyncio.Task[None]:
        self._aborting = asyncio.create_task(self.session.abort())
        return self._aborting

    async def after_abort(self) -> None:
        """For a command that starts work: sent behind an abort, it must not find the agent busy."""
        if self._aborting:
            await self._aborting

    async def require_idle(self) -> None:
        await self.after_abort()
        if self.session.is_busy:
            raise Busy("The agent is working. Wait for agent_settled, or abort first.")

    async def switch(self, open_next: Callable[[], Awaitable[Session]]) -> None:
        """If the next one cannot be opened, this one goes on. What the host has set stays set."""
        await self.require_idle()
        last, session = self.session, await open_next()
        carry_over(last, session)
        self.approvals.forget_early()
        self.session = session
        await last.close()
        await self.begin()
