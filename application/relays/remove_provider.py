from collections.abc import Mapping
from typing import Any, NamedTuple

from ama.application.ports.auth_store import AuthStore
from ama.application.ports.catalog import Catalog
from ama.application.ports.config_editor import ConfigEdit, ConfigEditor
from ama.domain.errors import ModelError
from ama.domain.value import value


class Removal(NamedTuple):
    from_config: bool
    keys: list[str]
    default_model: str | None
    """Unset along with the provider that served it."""


@value
class RemoveProvider:
    """Needs no registry, so it also removes a provider whose settings do not fit together."""

    editor: ConfigEditor
    store: AuthStore
    catalog: Catalog

    async def __call__(self, provider_id: str) -> Removal:
        # Also before the locks, which would create the config folder for nothing.
        removal = self._find(provider_id, self.editor.read())

        def plan(config: Mapping[str, Any]) -> list[ConfigEdit]:
            nonlocal removal
            removal = self._find(provider_id, config)
            default = [ConfigEdit("remove", ("defaultModel",))] if removal.default_model else []
            return [ConfigEdit("remove", ("providers", provider_id)), *default]

        async with self.store.locked():
            self.editor.update(plan)
            if removal.keys:
                self.store.save(dict.fromkeys(removal.keys))
        return removal

    def _find(self, provider_id: str, config: Mapping[str, Any]) -> Removal:
        entries = self.store.entries().items()
        own = {name: entry for name, entry in entries if name.partition("@")[0] == provider_id}
        # A login has to be revoked, not just forgotten.
        keys = [name for name, entry in own.items() if entry.get("type") != "oauth"]
        written = provider_id in config.get("providers", {})
        if not (written or keys):
            advice = f"`ama auth logout {provider_id}` ends its login." if own else ""
            raise ModelError(
                f"{provider_id} is not in your config and has no stored key. "
                + (advice or "`ama providers list` shows what is set up."),
                code="provider_not_found",
            )
        default = config.get("defaultModel") or ""
        gone = default.startswith(f"{provider_id}/") and provider_id not in self.catalog.providers()
        return Removal(written, keys, default if gone else None)
