from collections.abc import Sequence

from ama.application.login.stored import find_login, login_in
from ama.application.ports.auth_store import AuthStore
from ama.application.ports.login import Issuer
from ama.application.ports.notices import Warn
from ama.domain.errors import AmaError
from ama.domain.login.flavor import PROVIDER, Flavors
from ama.domain.value import value


@value
class SignOut:
    stores: Sequence[AuthStore]
    flavors: Flavors
    issuer: Issuer
    warn: Warn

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
                self.warn(
                    "The login was deleted here but not revoked: disconnect ama in ChatGPT's "
                    f"settings. The cause: {error.message}"
                )
            store.save({PROVIDER: None})
        return True
