from collections.abc import Callable, Mapping
from typing import Any

from ama.application.models.registry import Registry
from ama.application.ports.auth_store import AuthStore
from ama.application.ports.config_editor import ConfigEdit, ConfigEditor
from ama.domain.relays.addition import Addition, changed_meanwhile
from ama.domain.value import value


@value
class SaveAddition:
    """Saves the provider and its key, or neither."""

    editor: ConfigEditor
    store: AuthStore
    registry: Registry
    initialize: Callable[[], None]

    async def __call__(self, addition: Addition) -> None:
        self.initialize()
        if not addition.key:
            self.editor.update(lambda config: self._edits(addition, config))
            return
        name, entry, stored = addition.provider_id, {"apiKey": addition.key}, False

        def plan(config: Mapping[str, Any]) -> list[ConfigEdit]:
            nonlocal stored
            edits = self._edits(addition, config)
            present = self.store.entries().get(name)
            if present not in (None, entry):
                raise changed_meanwhile(name)
            # The key goes in last of all that can fail before the config is replaced.
            self.store.save({name: entry})
            stored = present is None
            return edits

        async with self.store.locked():
            try:
                self.editor.update(plan)
            except BaseException:
                if stored:
                    self.store.save({name: None})
                raise

    def _edits(self, addition: Addition, config: Mapping[str, Any]) -> list[ConfigEdit]:
        row = config.get("providers", {}).get(addition.provider_id, {})
        # Raises if a channel that the new models need has been removed since.
        self.registry.with_rows({addition.provider_id: addition.added_to(row)})
        path, missing = ("providers", addition.provider_id), addition.missing_from(row)
        edits = []
        if addition.default_model and not config.get("defaultModel"):
            edits.append(ConfigEdit("set", ("defaultModel",), addition.default_model))
        if not row:
            return [*edits, ConfigEdit("set", path, missing)]
        for name, channel in missing.pop("channels", {}).items():
            edits.append(ConfigEdit("set", (*path, "channels", name), channel))
        return edits + [
            ConfigEdit("extend" if field == "models" else "set", (*path, field), value)
            for field, value in missing.items()
        ]
