"""Changing the user's config.json."""

import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ama.adapters.catalog.rows import Row, row_from
from ama.adapters.config.json_file import edited, value_of
from ama.adapters.config.paths import MINIMAL_CONFIG
from ama.adapters.config.schema import CONFIG
from ama.adapters.config.splice import JsonEdit
from ama.adapters.files import bytes_or_none, file_lock, make_private_folder, write_atomically
from ama.domain.models.facts import ModelFacts
from ama.domain.models.model import ModelRef
from ama.domain.phrase import phrase
from ama.domain.settings import PermissionMode, WarmingMode

Plan = Callable[[Mapping[str, Any]], Sequence[JsonEdit]]


def as_written(data: bytes | None, source: object) -> dict[str, Any]:
    if data is None:
        return {}
    value: dict[str, Any] = value_of(data, source)
    CONFIG.check(value, source)
    return value


def after_plan(data: bytes | None, plan: Plan, source: object) -> bytes | None:
    """The file's next content, or None if it needs no change."""
    current = data or MINIMAL_CONFIG
    result = edited(current, plan(as_written(data, source)), source)
    if result == current:
        return None
    as_written(result, phrase("The change to {source} was not saved", source=source))
    return result


class JsonConfigEditor(ABC):
    """The `ConfigEditor` port as edits to JSON. A subclass says where the JSON is kept."""

    @abstractmethod
    def read(self) -> Row:
        """The config as it is written now; empty if there is none."""

    @abstractmethod
    def update(self, plan: Plan) -> None:
        """Under a lock, read the config, apply the edits that `plan` makes of it, and save."""

    def has_provider(self, provider_id: str) -> bool:
        return provider_id in self.read().get("providers", {})

    def has_warming(self) -> bool:
        return "warming" in self.read().get("cache", {})

    def has_permission_mode(self) -> bool:
        return "mode" in self.read().get("permission", {})

    def set_permission_mode(self, mode: PermissionMode) -> None:
        self.update(lambda _: [JsonEdit("set", ("permission", "mode"), mode)])

    def set_default_model(self, model: ModelRef) -> None:
        self.update(lambda _: [JsonEdit("set", ("defaultModel",), str(model))])

    def set_warming(self, mode: WarmingMode) -> None:
        self.update(lambda _: [JsonEdit("set", ("cache", "warming"), mode)])

    def set_cache_facts(self, model: ModelRef, facts: ModelFacts) -> None:
        self.update(lambda config: _table_edits(config, model, row_from(facts)))

    def remove_provider(self, provider_id: str, *, with_default_model: bool) -> str | None:
        unset = None

        def plan(config: Row) -> list[JsonEdit]:
            nonlocal unset
            edits = [JsonEdit("remove", ("providers", provider_id))]
            if with_default_model and (config.get("defaultModel") or "").startswith(
                f"{provider_id}/"
            ):
                unset = config["defaultModel"]
                edits.append(JsonEdit("remove", ("defaultModel",)))
            return edits

        self.update(plan)
        return unset


def _table_edits(config: Row, model: ModelRef, tables: Mapping[str, Row]) -> list[JsonEdit]:
    """The edits that set single keys in a model's tables, such as `compat`."""
    path, row = ("providers", model.provider), config.get("providers", {}).get(model.provider, {})
    # Another channel of the same model may cache differently.
    scope = ("byChannel", model.channel) if model.channel else ()
    # The entry that outranks the other comes first.
    for section in ("modelOverrides", "models"):
        places = {entry["id"]: place for place, entry in enumerate(row.get(section, ()))}
        if model.id in places:
            return [
                JsonEdit("set", (*path, section, places[model.id], *scope, table, name), setting)
                for table, settings in tables.items()
                for name, setting in settings.items()
            ]
    # An entry under `models` would replace all that the catalog knows of the model.
    entry = {"byChannel": {model.channel: tables}} if model.channel else tables
    return [JsonEdit("extend", (*path, "modelOverrides"), [{"id": model.id, **entry}])]


class FileConfigEditor(JsonConfigEditor):
    """Edits the user's config.json, and keeps the previous content in a backup."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> Mapping[str, Any]:
        return as_written(bytes_or_none(self._path), self._path)

    def update(self, plan: Plan) -> None:
        path = self._path
        make_private_folder(path.parent)
        with file_lock(path):
            before = bytes_or_none(path)
            after = after_plan(before, plan, path)
            if after is None:
                return
            if before is not None:
                # It may hold keys, so the backup is as private as the original.
                mode = stat.S_IMODE(path.stat().st_mode)
                write_atomically(path.with_name(f"{path.name}.bak"), before, mode=mode)
            write_atomically(path, after)
