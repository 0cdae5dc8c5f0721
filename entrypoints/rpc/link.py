"""The host's hold on one session at a time."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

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
        choice = self.session.choice
        model = None if choice.model is NO_MODEL else choice.model.ref
        return replace(self.options, model=model, thinking=choice.wanted_thinking)

    def require_idle(self) -> None:
        if self.session.is_busy:
            raise Busy("The agent is working. Wait for agent_settled, or abort first.")

    async def switch(self, open_next: Callable[[], Awaitable[Session]]) -> None:
        """If the next one cannot be opened, this one goes on. What the host has set stays set."""
        self.require_idle()
        last, session = self.session, await open_next()
        session.permissions.policy = replace(
            session.permissions.policy, mode=last.permissions.policy.mode
        )
        # Ids go on counting, or an answer to an old question could approve a new one.
        session.permissions.request_numbers = last.permissions.request_numbers
        session.inbox.modes = last.inbox.modes
        session.compactor.enabled = last.compactor.enabled
        session.set_auto_retry(last.turn.retry.enabled)
        session.toolbox.activate_only(last.toolbox.active)
        self.approvals.forget_early()
        self.session = session
        await last.close()
        await self.begin()
