"""Signing in: through a browser on this machine, a pasted address or a device code."""

from collections.abc import Callable
from contextlib import suppress

from ama.application.deadline import within
from ama.application.login.stored import login_in
from ama.application.ports.auth_store import AuthStore
from ama.application.ports.clock import Clock, now_ms
from ama.application.ports.login import Installation, Issuer, Listen
from ama.domain.errors import UsageError
from ama.domain.login.attempt import Attempt, DeviceCode, Grant, pasted_callback
from ama.domain.login.errors import SIGN_IN_AGAIN, LoginFailed
from ama.domain.login.flavor import PROVIDER, Flavor, Flavors
from ama.domain.login.login import Login, Tokens
from ama.domain.models.failure import CallFailed
from ama.domain.secrets import Secrets
from ama.domain.value import value

WAIT_S = 15 * 60
_ANY_PORT = 0
_USUAL_PORT = 1455


@value
class SignIn:
    """An earlier login stays as it is until the new one has passed every check."""

    store: AuthStore
    flavors: Flavors
    issuer: Issuer
    installation: Installation
    listen: Listen
    clock: Clock
    secrets: Secrets
    random_bytes: Callable[[int], bytes]

    def flavor(self, name: str, *, new_account: bool = False) -> Flavor:
        """As the client that was registered before, since every registration adds another."""
        flavor, earlier = self.flavors[name], login_in(self.store)
        if new_account or not flavor.registers:
            return flavor
        if earlier and (earlier.flavor, earlier.issuer) == (name, flavor.issuer):
            flavor = flavor.as_client(earlier.client_id)
        return flavor.as_client(self.installation.client_id(flavor.issuer))

    def caution(self, flavor: Flavor) -> str | None:
        """What the user has yet to accept. Signing in records that they have."""
        return None if self._acknowledged_at(flavor) else flavor.caution

    async def in_browser(self, flavor: Flavor, show: Callable[[str], None]) -> Login:
        ports = (*flavor.ports, _ANY_PORT) if flavor.takes_any_port else flavor.ports
        async with self.listen(ports) as port:
            attempt = self._attempt(flavor, port.number)
            show(attempt.url)
            try:
                callback = await within(self.clock, WAIT_S, port.receive(attempt.is_answered_by))
            except TimeoutError:
                raise _too_late() from None
        return await self._finish(flavor, attempt.grant(callback), attempt.nonce)

    def start_paste(self, flavor: Flavor) -> Attempt:
        """Nothing listens: the browser may be on another machine."""
        return self._attempt(flavor, next(filter(None, flavor.ports), _USUAL_PORT))

    async def finish_paste(self, attempt: Attempt, pasted: str) -> Login:
        grant = attempt.grant(pasted_callback(pasted))
        return await self._finish(attempt.flavor, grant, attempt.nonce)

    async def by_device(self, flavor: Flavor, show: Callable[[DeviceCode], None]) -> Login:
        if not flavor.has_device_code:
            raise UsageError(f"{flavor.name} has no device code. Use --paste, or --flavor codex.")
        device = await self.issuer.device_code(flavor)
        show(device)
        deadline = self.clock.now() + WAIT_S
        while self.clock.now() < deadline:
            await self.clock.sleep(min(device.interval_s, WAIT_S))
            grant = None
            with suppress(CallFailed):  # One lost poll is no reason to make the user start over.
                grant = await self.issuer.device_grant(flavor, device)
            if grant:
                return await self._finish(flavor, grant, nonce="")
        raise _too_late()

    def _attempt(self, flavor: Flavor, port: int) -> Attempt:
        host_id = self.installation.host_id() if flavor.registration_id else None
        return Attempt.fresh(flavor, port, host_id, self.random_bytes)

    async def _finish(self, asked_as: Flavor, grant: Grant, nonce: str) -> Login:
        self.secrets.add(grant.code)
        self.secrets.add(grant.verifier)
        flavor = asked_as.as_client(grant.client_id)
        tokens = await self.issuer.exchange(flavor, grant)
        if asked_as.registers:
            self.installation.keep_client_id(flavor.issuer, flavor.client_id)
        await self._check(flavor, tokens, nonce)
        now = now_ms(self.clock)
        async with self.store.locked():
            login = Login(
                flavor.name,
                client_id=flavor.client_id,
                issuer=flavor.issuer,
                acknowledged_at=(self._acknowledged_at(flavor) or now) if flavor.caution else None,
            ).with_tokens(tokens, now)
            self.store.save({PROVIDER: login.to_entry()})
        return login

    async def _check(self, flavor: Flavor, tokens: Tokens, nonce: str) -> None:
        if not (tokens.access_token and tokens.refresh_token and tokens.id_token):
            raise LoginFailed(f"The issuer's answer lacks one of the three tokens. {SIGN_IN_AGAIN}")
        if flavor.verifies_id_token:
            await self.issuer.verify(flavor, tokens.id_token, nonce)
        if flavor.required_scope and flavor.required_scope not in (tokens.scope or "").split():
            raise LoginFailed(
                f"The login lacks the scope {flavor.required_scope}, so ama could not use your "
                "plan. Run `ama auth login chatgpt` again and allow that; if it is not offered, "
                "the account's plan does not include it.",
                code="login_scope_missing",
            )

    def _acknowledged_at(self, flavor: Flavor) -> int | None:
        earlier = login_in(self.store)
        return earlier.acknowledged_at if earlier and earlier.flavor == flavor.name else None


def _too_late() -> LoginFailed:
    message = f"The login was not finished within {WAIT_S // 60} minutes. {SIGN_IN_AGAIN}"
    return LoginFailed(message, code="login_timeout")
