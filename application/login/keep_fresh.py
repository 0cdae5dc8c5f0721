"""Refreshing a login that any number of processes share. A refresh token works only once."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import field, replace
from typing import Any

from ama.application.login.stored import find_login, login_in
from ama.application.ports.auth_store import AuthStore
from ama.application.ports.clock import Clock, now_ms
from ama.application.ports.login import Issuer
from ama.domain.errors import AmaError, ModelError
from ama.domain.login.errors import LoginExpired
from ama.domain.login.flavor import PROVIDER, Flavors
from ama.domain.login.login import Login
from ama.domain.models.failure import CallFailed
from ama.domain.value import value


@value
class KeepLoginFresh:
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
            message = f"The login cannot be saved: {error}. Check permissions and disk space."
            raise CallFailed("auth", message, code="io_error") from error
        except AmaError as error:
            if error.code == "file_locked":
                raise CallFailed("network", error.message, code=error.code) from error
            raise

    async def _refresh(self, store: AuthStore, login: Login) -> Login:
        entry = store.entries()[PROVIDER]

        def save(changed: Login) -> None:
            store.save({PROVIDER: {**entry, **changed.to_entry()}})  # Unknown keys stay.

        # Rehearsed first: a disk that cannot take the new token must not cost the old one, and
        # code that has run once keeps short the moment in which a crash loses the login.
        save(replace(login, last_refresh=now_ms(self.clock)))
        store.save({PROVIDER: entry})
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
            message = "You are not signed in to ChatGPT. Run `ama auth login chatgpt`."
            raise ModelError(message, code="key_missing")
        if login.needs_login:
            raise LoginExpired(
                self._causes.get(login.refresh_token, "The ChatGPT login has expired.")
            )
        return login


async def _despite_cancel(refresh: Coroutine[Any, Any, Login]) -> Login:
    """A cancel waits for the answer: the issuer may already have spent the old token."""
    task = asyncio.ensure_future(refresh)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        while not task.done():
            with suppress(asyncio.CancelledError, Exception):
                await asyncio.shield(task)
        raise
