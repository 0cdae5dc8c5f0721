"""Refreshing a login that any number of processes share. A refresh token works only once."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ama.application.login.stored import find_login, login_in, update_login
from ama.application.ports.auth_store import AuthStore
from ama.application.ports.clock import Clock, now_ms
from ama.application.ports.login import Issuer
from ama.domain.errors import AmaError, ModelError
from ama.domain.login.errors import LoginExpired
from ama.domain.login.flavor import Flavors
from ama.domain.login.login import Login
from ama.domain.models.failure import CallFailed


@dataclass(frozen=True)
class KeepLoginFresh:
    stores: Sequence[AuthStore]
    flavors: Flavors
    issuer: Issuer
    clock: Clock

    async def __call__(self, refused_token: str | None = None) -> Login:
        """A login to send now. `refused_token` is one to which a backend has answered 401."""
        store, seen = find_login(self.stores) or (self.stores[0], None)
        seen = _usable(seen)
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

    async def _replace(self, store: AuthStore, seen: Login) -> Login:
        try:
            async with store.locked():
                login = _usable(login_in(store))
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
        # A rehearsal loads the code that saves. Once the issuer answers, a crash loses the login.
        update_login(store, login)
        try:
            tokens = await self.issuer.refresh(login.made_by(self.flavors), login.refresh_token)
        except LoginExpired:
            update_login(store, replace(login, needs_login=True))
            raise
        fresh = login.with_tokens(tokens, now_ms(self.clock))
        update_login(store, fresh)
        return fresh


def _usable(login: Login | None) -> Login:
    if login is None:
        message = "You are not signed in to ChatGPT. Run `ama auth login chatgpt`."
        raise ModelError(message, code="key_missing")
    if login.needs_login:
        raise LoginExpired("The ChatGPT login has expired.")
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
