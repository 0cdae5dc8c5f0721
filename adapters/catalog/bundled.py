"""The data that ships with ama, and the user's refreshed copy of the models.dev part."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from ama.adapters.catalog.providers import ConfiguredProviders
from ama.adapters.catalog.rows import FactsById, Row, facts_from, overlay, switches_from
from ama.application.ports.system import Warn
from ama.domain.models.compat import CompatRule, CompatTable
from ama.domain.models.facts import ModelFacts
from ama.domain.models.provider import Provider
from ama.domain.phrase import phrase

if TYPE_CHECKING:
    from ama.domain.models.matching import MetadataIndex

DATA_DIR = Path(__file__).parent / "data"
REFRESH_FILE = "models-dev.json"
REFRESH_VERSION = 2
_TEXTS = ("name", "family", "knowledge", "releaseDate", "status", "canonical", "efforts")
_TYPES: Mapping[str, type] = {
    **dict.fromkeys(_TEXTS, str),
    **dict.fromkeys(("contextWindow", "inputLimit", "maxTokens"), int),
    **dict.fromkeys(("reasoning", "toolCall"), bool),
    "input": list,
    "cost": dict,
}


def timestamp(epoch_s: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch_s))


def _epoch_s(stamp: str) -> float:
    from datetime import datetime

    return datetime.fromisoformat(stamp).timestamp()


def catalog_row(catalog: Row, model_id: str) -> dict[str, Any]:
    """A model's entry in a catalog, laid over those of every family that its id belongs to."""
    families = (f for f in catalog.get("families", ()) if re.search(f["match"], model_id))
    return overlay(*families, *(m for m in catalog.get("models", ()) if m["id"] == model_id))


class BundledCatalog:
    """The `Catalog` port, on the JSON files in `data/` and the refresh file in the data folder."""

    def __init__(self, refresh_path: Path | None, warn: Warn, data_dir: Path = DATA_DIR) -> None:
        self._refresh_path, self._warn, self._data_dir = refresh_path, warn, data_dir
        self._files: dict[str, Any] = {}
        self._snapshots: dict[str, FactsById] = {}

    def builtin_ids(self) -> Sequence[str]:
        return list(self.provider_rows())

    def builtin(self, provider_id: str) -> Provider:
        return self._as_shipped.get(provider_id)

    @cached_property
    def _as_shipped(self) -> ConfiguredProviders:
        return ConfiguredProviders(self.provider_rows(), {}, {}, {})

    def providers_of(self, vendor: str) -> Sequence[str]:
        return [
            name for name, row in self.provider_rows().items() if vendor in row.get("vendors", ())
        ]

    def listed_ids(self, provider_id: str) -> Sequence[str]:
        return [entry["id"] for entry in self.catalog_rows(provider_id).get("models", ())]

    def facts(self, provider_id: str, model_id: str) -> ModelFacts:
        return facts_from(catalog_row(self.catalog_rows(provider_id), model_id))

    @cached_property
    def compat_table(self) -> CompatTable:
        table = self._read("compat")
        rules = [
            CompatRule(
                switches_from(rule),
                api=rule.get("api"),
                dialect=rule.get("dialect"),
                hosts=rule.get("hosts", ()),
                host_parts=rule.get("hostParts", ()),
                model=rule.get("model", ""),
                relayed=rule.get("relayed", False),
            )
            for rule in table["rules"]
        ]
        return CompatTable(table["dialects"], rules)

    def vendors(self) -> Sequence[str]:
        return list(self.sources()["vendors"])

    def resellers(self) -> Sequence[str]:
        return list(self.sources()["resellers"])

    def snapshot(self, vendor: str) -> Mapping[str, ModelFacts]:
        if vendor not in self._snapshots:
            self._snapshots[vendor] = FactsById(self.snapshot_rows(vendor))
        return self._snapshots[vendor]

    @cached_property
    def index(self) -> "MetadataIndex":
        # Imported here: a vendor's own models never need matching.
        from ama.domain.models.matching import MetadataIndex

        vendors = {vendor: self.snapshot(vendor) for vendor in self.vendors()}
        return MetadataIndex(vendors, self.resellers())

    def fetched_at_s(self) -> float:
        return _epoch_s((self.refreshed or self.meta())["fetchedAt"])

    def reload(self) -> None:
        self._snapshots.clear()
        for cached in ("refreshed", "index"):
            vars(self).pop(cached, None)

    # The files as they are written, for other adapters.

    def provider_rows(self) -> Mapping[str, Row]:
        return self._read("providers")

    def catalog_rows(self, provider_id: str) -> Row:
        return self._read(f"catalogs/{provider_id}")

    def snapshot_rows(self, vendor: str) -> Mapping[str, Row]:
        newer = self.refreshed.get("providers", {}).get(vendor, {})
        return {**self._read(f"snapshot/{vendor}"), **newer}

    def sources(self) -> Row:
        return self._read("sources")

    def meta(self) -> Row:
        return self._read("snapshot/_meta")

    @cached_property
    def refreshed(self) -> Row:
        """The refresh file, if it is sound and newer than the snapshot."""
        if self._refresh_path is None or not self._refresh_path.exists():
            return {}
        try:
            saved = json.loads(self._refresh_path.read_bytes())
            shipped_at_s = _epoch_s(self.meta()["fetchedAt"])
            if saved["version"] != REFRESH_VERSION or _epoch_s(saved["fetchedAt"]) <= shipped_at_s:
                return {}
            if all(is_entry(e) for models in saved["providers"].values() for e in models.values()):
                return dict(saved)
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        self._warn(
            phrase(
                "{path} is damaged and is ignored. Run `ama models refresh`.",
                path=self._refresh_path,
            )
        )
        return {}

    def _read(self, name: str) -> Row:
        if name not in self._files:
            path = self._data_dir / f"{name}.json"
            self._files[name] = from_json(path.read_bytes()) if path.exists() else {}
        row: Row = self._files[name]
        return row


def is_entry(entry: object) -> bool:
    """Whether a value has the shape of a model in the snapshot."""
    # By hand, since this runs at start-up: building a pydantic schema would take longer.
    return (
        isinstance(entry, dict)
        and all(type(value) is _TYPES.get(key) for key, value in entry.items())
        and entry.get("contextWindow", 0) > 0
        and _is_cost(entry.get("cost", {}))
    )


def _is_cost(cost: dict[str, object]) -> bool:
    tiers = cost.get("tiers", [])
    return (
        all(_is_amount(value) for key, value in cost.items() if key != "tiers")
        and isinstance(tiers, list)
        and all(isinstance(t, dict) and "inputTokensAbove" in t and _is_cost(t) for t in tiers)
    )


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < float("inf")
