"""Signing in (in a browser, with a pasted address or with a device code) and signing out."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from ama.application.login.keep_fresh import find_login, login_in
from ama.application.ports.keys import AuthStore
from ama.application.ports.login import Installation, Issuer, Listen
from ama.application.ports.system import Clock, now_ms, within
from ama.domain.errors import AmaError, UsageError
from ama.domain.login.attempt import Attempt, DeviceCode, Grant, IssuedTokens, pasted_callback
from ama.domain.login.errors import SIGN_IN_AGAIN, LoginFailed
from ama.domain.login.flavor import PROVIDER, Flavor, Flavors
from ama.domain.models.failure import CallFailed
from ama.domain.models.keys import Login
from ama.domain.notice import Notice, Notify
from ama.domain.phrase import phrase
from ama.domain.secrets import Secrets
from ama.domain.value import value

WAIT_S = 15 * 60
_ANY_PORT = 0
_USUAL_PORT = 1455


@value
class SignIn:
    """Signs the user in. An earlier login stays until the new one has passed every check."""

    store: AuthStore
    flavors: Flavors
    issuer: Issuer
    installation: Installation
    listen: Listen
    clock: Clock
    secrets: Secrets
    random_bytes: Callable[[int], bytes]

    def flavor(self, name: str, *, new_account: bool = False) -> Flavor:
        """The named flavor, reusing an earlier registration: each new one adds a client."""
        flavor, earlier = self.flavors[name], login_in(self.store)
        if new_account or not flavor.registers:
            return flavor
        if earlier and (earlier.flavor, earlier.issuer) == (name, flavor.issuer):
            flavor = flavor.as_client(earlier.client_id)
        return flavor.as_client(self.installation.client_id(flavor.issuer))

    def caution(self, flavor: Flavor) -> str | None:
        """The warning that the user still has to accept. Signing in records that they did."""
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
        """Start a sign-in without a callback port, for a browser on another machine."""
        return self._attempt(flavor, next(filter(None, flavor.ports), _USUAL_PORT))

    async def finish_paste(self, attempt: Attempt, pasted: str) -> Login:
        grant = attempt.grant(pasted_callback(pasted))
        return await self._finish(attempt.flavor, grant, attempt.nonce)

    async def by_device(self, flavor: Flavor, show: Callable[[DeviceCode], None]) -> Login:
        if not flavor.has_device_code:
            raise UsageError(
                phrase(
                    "{flavor} has no device code. Use --paste, or --flavor codex.",
                    flavor=flavor.name,
                )
            )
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
            self.store.save({PROVIDER: login})
        return login

    async def _check(self, flavor: Flavor, tokens: IssuedTokens, nonce: str) -> None:
        if not (tokens.access_token and tokens.refresh_token and tokens.id_token):
            raise LoginFailed(
                phrase(
                    "The issuer's answer lacks one of the three tokens. {advice}",
                    advice=SIGN_IN_AGAIN,
                )
            )
        if flavor.verifies_id_token:
            await self.issuer.verify(flavor, tokens.id_token, nonce)
        if flavor.required_scope and flavor.required_scope not in (tokens.scope or "").split():
            raise LoginFailed(
                phrase(
                    "The login lacks the scope {required_scope}, so ama could not use your plan. "
                    "Run `ama auth login chatgpt` again and allow that; if it is not offered, the "
                    "account's plan does not include it.",
                    required_scope=flavor.required_scope,
                ),
                code="login_scope_missing",
            )

    def _acknowledged_at(self, flavor: Flavor) -> int | None:
        earlier = login_in(self.store)
        return earlier.acknowledged_at if earlier and earlier.flavor == flavor.name else None


def _too_late() -> LoginFailed:
    message = phrase(
        "The login was not finished within {minutes} minutes. {advice}",
        minutes=WAIT_S // 60,
        advice=SIGN_IN_AGAIN,
    )
    return LoginFailed(message, code="login_timeout")


@value
class SignOut:
    """Ends the login, both at the issuer and in auth.json."""

    stores: Sequence[AuthStore]
    flavors: Flavors
    issuer: Issuer
    notify: Notify

    async def __call__(self) -> bool:
        """Revoke the login if the issuer allows, and delete it. False if there was none."""
        found = find_login(self.stores)
        if found is None:
            return False
        store, _ = found
        async with store.locked():
            # Only the newest refresh token is worth revoking.
            login = login_in(store)
            if login is None:
                return False
            try:
                await self.issuer.revoke(login.made_by(self.flavors), login.refresh_token)
            except AmaError as error:
                self.notify(Notice("login_not_revoked", {"error": error.message}))
            store.save({PROVIDER: None})
        return True
