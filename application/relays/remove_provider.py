"""Removing a provider from the config, with its keys."""

from ama.application.ports.config_editor import ConfigEditor
from ama.application.ports.keys import AuthStore
from ama.application.ports.models import Catalog
from ama.domain.errors import ModelError
from ama.domain.models.keys import StoredKey
from ama.domain.phrase import joined, phrase
from ama.domain.value import value


@value
class Removal:
    """What was removed."""

    from_config: bool
    keys: list[str]
    default_model: str | None
    """Unset along with the provider that served it."""


@value
class RemoveProvider:
    """Removes a provider. It needs no registry, so it works on one with unsound settings too."""

    editor: ConfigEditor
    store: AuthStore
    catalog: Catalog

    async def __call__(self, provider_id: str) -> Removal:
        # Also before the locks, which would create the config folder for nothing.
        self._find(provider_id)
        async with self.store.locked():
            written, keys = self._find(provider_id)
            is_custom = provider_id not in self.catalog.builtin_ids()
            unset = self.editor.remove_provider(provider_id, with_default_model=is_custom)
            if keys:
                self.store.save(dict.fromkeys(keys))
        return Removal(written, keys, unset)

    def _find(self, provider_id: str) -> tuple[bool, list[str]]:
        """Whether the config has the provider, and the names of its stored keys."""
        written = self.editor.has_provider(provider_id)
        entries = self.store.entries().items()
        own = {name: entry for name, entry in entries if name.partition("@")[0] == provider_id}
        # A login has to be revoked, not just forgotten.
        keys = [name for name, entry in own.items() if isinstance(entry, StoredKey)]
        if not (written or keys):
            missing = phrase(
                "{provider} is not in your config and has no stored key.", provider=provider_id
            )
            advice = (
                phrase("`ama auth logout {provider}` ends its login.", provider=provider_id)
                if own
                else phrase("`ama providers list` shows what is set up.")
            )
            raise ModelError(joined((missing, advice)), code="provider_not_found")
        return written, keys
