"""Applying a `ProviderPatch` to a provider's row in config.json."""

from collections.abc import Callable
from typing import Any

from ama.adapters.catalog.providers import DEFAULT_API, ConfiguredProviders
from ama.adapters.catalog.rows import Row, row_from
from ama.adapters.config.editor import JsonConfigEditor
from ama.adapters.config.splice import JsonEdit
from ama.domain.models.provider import LONE_CHANNEL, Channel
from ama.domain.relays.channels import origin_of
from ama.domain.relays.discovery import ProviderPatch, changed_meanwhile
from ama.domain.value import value


@value
class ConfigPatchWriter:
    """The `PatchWriter` port, on the user's config.json."""

    editor: JsonConfigEditor
    providers: ConfiguredProviders

    def __call__(self, patch: ProviderPatch, before_saving: Callable[[], None]) -> None:
        def plan(config: Row) -> list[JsonEdit]:
            row = config.get("providers", {}).get(patch.provider_id, {})
            # Raises if a channel that the new models need has been removed since.
            self.providers.with_row(patch.provider_id, patched(row, patch)).check()
            edits = _edits(row, patch)
            if patch.default_model and not config.get("defaultModel"):
                edits.insert(0, JsonEdit("set", ("defaultModel",), patch.default_model))
            before_saving()
            return edits

        self.editor.update(plan)


def patched(row: Row, patch: ProviderPatch) -> Row:
    missing = _missing(row, patch)
    channels = {**row.get("channels", {}), **missing.get("channels", {})}
    models = [*row.get("models", ()), *missing.get("models", ())]
    return {**row, **missing, "channels": channels, "models": models}


def _edits(row: Row, patch: ProviderPatch) -> list[JsonEdit]:
    path, missing = ("providers", patch.provider_id), _missing(row, patch)
    if not row:
        return [JsonEdit("set", path, missing)]
    channels = missing.pop("channels", {})
    return [
        *(JsonEdit("set", (*path, "channels", name), each) for name, each in channels.items()),
        *(
            JsonEdit("extend" if k == "models" else "set", (*path, k), v)
            for k, v in missing.items()
        ),
    ]


def _missing(row: Row, patch: ProviderPatch) -> dict[str, Any]:
    """The part of the patch that the row lacks, as a row."""
    if _clashes(row, patch):
        raise changed_meanwhile(patch.provider_id)
    missing: dict[str, Any] = {}
    if patch.key_reference and "apiKey" not in row:
        missing["apiKey"] = patch.key_reference
    if patch.keyless and "requiresApiKey" not in row:
        missing["requiresApiKey"] = False
    present = row.get("channels", {})
    channels = {c.name: _channel_row(c) for c in patch.channels if c.name not in present}
    if channels and not present and "baseUrl" in row:
        # Beside `channels` a provider's own address no longer counts, so it becomes the first.
        own = {"api": row.get("api", DEFAULT_API), "baseUrl": row["baseUrl"]}
        channels = {LONE_CHANNEL: own, **channels}
    if channels:
        missing["channels"] = channels
    if channels and not present and "defaultChannel" not in row:
        missing["defaultChannel"] = next(iter(channels))
    ids = {model["id"] for model in row.get("models", ())}
    if models := [
        {"id": i, **row_from(facts)} for i, facts in patch.models.items() if i not in ids
    ]:
        missing["models"] = models
    return missing


def _clashes(row: Row, patch: ProviderPatch) -> bool:
    present = row.get("channels", {})
    origins = {origin_of(e["baseUrl"]) for e in present.values() or [row] if "baseUrl" in e}
    if patch.key_origins is not None and not origins <= patch.key_origins:
        return True
    return any(
        not _channel_row(channel).items() <= present[channel.name].items()
        for channel in patch.channels
        if channel.name in present
    )


def _channel_row(channel: Channel) -> Row:
    row = {"api": channel.api, "baseUrl": channel.base_url}
    return {**row, "apiKey": channel.key} if channel.key else row
