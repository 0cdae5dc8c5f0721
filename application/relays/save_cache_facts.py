from collections.abc import Callable, Mapping
from typing import Any

from ama.application.ports.config_editor import ConfigEdit, ConfigEditor
from ama.domain.models.model import Model
from ama.domain.relays.cache_trial import CacheTrial
from ama.domain.value import value

Facts = dict[str, dict[str, Any]]
"""Settings of a model, by the table that they stand in."""


@value
class SaveCacheFacts:
    """Saves a cache probe's result in the config, for the model and channel that it probed."""

    editor: ConfigEditor
    initialize: Callable[[], None]

    def __call__(self, trial: CacheTrial, ttl_s: float | None) -> Facts:
        """What was saved: a clear verdict, and the lifetime of a cache that may be there."""
        facts: Facts = {}
        if trial.verdict != "inconclusive":
            facts["compat"] = {"cacheReporting": trial.verdict}
        if ttl_s is not None and trial.verdict != "silent":
            facts["promptCache"] = {"short": int(ttl_s) if ttl_s == int(ttl_s) else ttl_s}
        if facts:
            self.initialize()
            self.editor.update(lambda config: _edits(config, trial.model, facts))
        return facts


def _edits(config: Mapping[str, Any], model: Model, facts: Facts) -> list[ConfigEdit]:
    path, row = ("providers", model.provider), config.get("providers", {}).get(model.provider, {})
    # Another channel of the same model may cache differently.
    scope = ("byChannel", model.channel) if model.channel else ()
    # The entry that has the last word comes first.
    for section in ("modelOverrides", "models"):
        places = {entry["id"]: place for place, entry in enumerate(row.get(section, ()))}
        if model.id in places:
            return [
                ConfigEdit("set", (*path, section, places[model.id], *scope, table, name), value)
                for table, settings in facts.items()
                for name, value in settings.items()
            ]
    # An entry under `models` would replace all that the catalog knows of the model.
    entry = {"byChannel": {model.channel: facts}} if model.channel else facts
    return [ConfigEdit("extend", (*path, "modelOverrides"), [{"id": model.id, **entry}])]
