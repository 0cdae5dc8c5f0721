"""Using a login that many processes share, and refreshing it. A refresh token works only once."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import field, replace
from typing import Any

from ama.application.ports.keys import AuthStore
from ama.application.ports.login import Issuer
from ama.application.ports.system import Clock, now_ms
from ama.domain.errors import AmaError, ModelError, advice_for
from ama.domain.login.errors import LoginExpired
from ama.domain.login.flavor import PROVIDER, Flavors, same_origin
from ama.domain.models.failure import CallFailed
from ama.domain.models.keys import Login
from ama.domain.models.model import Model
from ama.domain.models.request import Credential
from ama.domain.phrase import phrase
from ama.domain.text import host_of
from ama.domain.value import value


def login_in(store: AuthStore) -> Login | None:
    entry = store.entries().get(PROVIDER)
    return entry if isinstance(entry, Login) else None


def find_login(stores: Sequence[AuthStore]) -> tuple[AuthStore, Login] | None:
    """The first login in lookup order, and the store that holds it."""
    return next(((store, login) for store in stores if (login := login_in(store))), None)


@value
class KeepLoginFresh:
    """Gives a login that is ready to use, and refreshes it under the store's lock if need be."""

    stores: Sequence[AuthStore]
    flavors: Flavors
    issuer: Issuer
    clock: Clock
    _causes: dict[str, str] = field(default_factory=dict, repr=False)
    """Why the issuer ended a login, by its refresh token: every later caller is told too."""

    async def __call__(self, refused_token: str | None = None) -> Login:
        """A login to send now. `refused_token` is one to which a backend has answered 401."""
        store, seen = find_login(self.stores) or (self.stores[0], None)
        seen = self._usable(seen)
        is_refused = seen.access_token == refused_token
        if not is_refused and not seen.needs_refresh(now_ms(self.clock)):
            return seen
        try:
            return await self._replace(store, seen)
        except LoginExpired:
            raise
        except CallFailed:
            if is_refused or seen.has_expired(now_ms(self.clock)):
                raise
            return seen  # It has minutes left, and the next request tries again.

    def stored(self) -> Login:
        """The login as it is saved, fresh or not. Raises if the user must sign in."""
        found = find_login(self.stores)
        return self._usable(found[1] if found else None)

    async def _replace(self, store: AuthStore, seen: Login) -> Login:
        try:
            async with store.locked():
                login = self._usable(login_in(store))
                is_newer = login.access_token != seen.access_token
                if is_newer and not login.has_expired(now_ms(self.clock)):
                    return login
                return await _despite_cancel(self._refresh(store, login))
        except OSError as error:
            advice = advice_for(error, phrase("Check permissions and disk space."))
            message = phrase(
                "The login cannot be saved: {error}. {advice}", error=error, advice=advice
            )
            raise CallFailed("auth", message, code="io_error") from error
        except AmaError as error:
            if error.code == "file_locked":
                raise CallFailed("network", error.message, code=error.code) from error
            raise

    async def _refresh(self, store: AuthStore, login: Login) -> Login:
        def save(changed: Login) -> None:
            store.save({PROVIDER: changed})

        # A trial save first, so that a full disk is found before the old token is spent. It also
        # loads the code, which shortens the moment in which a crash would lose the login.
        save(replace(login, last_refresh=now_ms(self.clock)))
        save(login)
        try:
            tokens = await self.issuer.refresh(login.made_by(self.flavors), login.refresh_token)
        except LoginExpired as ended:
            self._causes[login.refresh_token] = ended.cause
            save(replace(login, needs_login=True))
            raise
        fresh = login.with_tokens(tokens, now_ms(self.clock))
        save(fresh)
        return fresh

    def _usable(self, login: Login | None) -> Login:
        if login is None:
            message = phrase("You are not signed in to ChatGPT. Run `ama auth login chatgpt`.")
            raise ModelError(message, code="key_missing")
        if login.needs_login:
            raise LoginExpired(
                self._causes.get(login.refresh_token, phrase("The ChatGPT login has expired."))
            )
        return login


async def _despite_cancel(refresh: Coroutine[Any, Any, Login]) -> Login:
    """Finish a refresh even when cancelled: the issuer may already have spent the old token."""
    task = asyncio.ensure_future(refresh)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        while not task.done():
            with suppress(asyncio.CancelledError, Exception):
                await asyncio.shield(task)
        raise


@value
class PresentLogin:
    """The `Credentials` port for a subscription. It never starts an interactive login."""

    keep_fresh: KeepLoginFresh
    flavors: Flavors

    async def for_model(self, model: Model) -> Credential:
        return self._credential(await self.keep_fresh(), model)

    def require(self, model: Model) -> None:
        self._credential(self.keep_fresh.stored(), model)

    async def renew(self, model: Model, refused: Credential) -> Credential | None:
        return self._credential(await self.keep_fresh(refused.secret), model)

    def _credential(self, login: Login, model: Model) -> Credential:
        flavor = self.flavors[login.flavor]
        if model.channel in self.flavors and model.channel != flavor.name:
            raise ModelError(
                phrase(
                    "You are signed in with {flavor}, which cannot use {model}. Use "
                    "{provider}/{model_id}@{flavor}, or run `ama auth login chatgpt --flavor "
                    "{channel}`.",
                    flavor=flavor.name,
                    model=model.ref,
                    provider=model.provider,
                    model_id=model.id,
                    channel=model.channel,
                ),
                code="chatgpt_flavor_mismatch",
            )
        if not same_origin(model.base_url, flavor.backend_url):
            raise ModelError(
                phrase(
                    "A ChatGPT token goes only to {host}, and the config sends {model} "
                    "elsewhere. Remove that baseUrl from providers.{provider}; give a relay a "
                    "provider of its own.",
                    host=host_of(flavor.backend_url),
                    model=model.ref,
                    provider=model.provider,
                ),
                code="chatgpt_host_refused",
            )
        return login.credential(flavor)
