from collections.abc import Sequence

from ama.application.ports.auth_store import AuthStore
from ama.domain.login.flavor import PROVIDER
from ama.domain.login.login import Login


def login_in(store: AuthStore) -> Login | None:
    return Login.from_entry(store.entries().get(PROVIDER, {}))


def find_login(stores: Sequence[AuthStore]) -> tuple[AuthStore, Login] | None:
    """The first login in lookup order, and the store that holds it."""
    return next(((store, login) for store in stores if (login := login_in(store))), None)
