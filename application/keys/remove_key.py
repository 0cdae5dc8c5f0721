from ama.application.ports.auth_store import AuthStore
from ama.domain.errors import ModelError, UsageError
from ama.domain.value import value


@value
class RemoveKey:
    store: AuthStore

    async def __call__(self, name: str) -> None:
        # Also before the lock, which would create the config folder for nothing.
        self._check_is_a_key(name)
        async with self.store.locked():
            self._check_is_a_key(name)
            self.store.save({name: None})

    def _check_is_a_key(self, name: str) -> None:
        entry = self.store.entries().get(name)
        if entry is None:
            raise ModelError(
                f"No key is stored for {name}. `ama auth list` shows those that are.",
                code="key_missing",
            )
        if entry.get("type") == "oauth":
            raise UsageError(f"{name} holds a login. End it with `ama auth logout {name}`.")
