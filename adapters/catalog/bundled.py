import json
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ama.adapters.catalog.entries import is_entry
from ama.application.ports.notices import Warn
from ama.domain.models.provider import Row

DATA_DIR = Path(__file__).parent / "data"
REFRESH_FILE = "models-dev.json"
REFRESH_VERSION = 2


def timestamp(epoch_s: float) -> str:
    """UTC in a fixed width, so that later is also greater as text."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch_s))


class BundledCatalog:
    """The JSON files beside this module, and the refresh file in the user's data folder."""

    def __init__(self, refresh_path: Path | None, warn: Warn, data_dir: Path = DATA_DIR) -> None:
        self._refresh_path, self._warn, self._data_dir = refresh_path, warn, data_dir
        self._files: dict[str, Any] = {}
        self._snapshots: dict[str, Mapping[str, Row]] = {}

    def providers(self) -> Mapping[str, Row]:
        return self._read("providers")

    def compat_table(self) -> Row:
        return self._read("compat")

    def overrides(self, provider_id: str) -> Row:
        return self._read(f"catalogs/{provider_id}")

    def sources(self) -> Row:
        return self._read("sources")

    def vendors(self) -> Sequence[str]:
        return list(self.sources()["vendors"])

    def resellers(self) -> Sequence[str]:
        return list(self.sources()["resellers"])

    def snapshot(self, vendor: str) -> Mapping[str, Row]:
        if vendor not in self._snapshots:
            newer = self.refreshed.get("providers", {}).get(vendor, {})
            self._snapshots[vendor] = {**self._read(f"snapshot/{vendor}"), **newer}
        return self._snapshots[vendor]

    def meta(self) -> Row:
        return self._read("snapshot/_meta")

    @cached_property
    def refreshed(self) -> Row:
        """The refresh file, if it is sound and newer than the snapshot."""
        if self._refresh_path is None or not self._refresh_path.exists():
            return {}
        try:
            saved = json.loads(self._refresh_path.read_bytes())
            if (
                saved["version"] != REFRESH_VERSION
                or saved["fetchedAt"] <= self.meta()["fetchedAt"]
            ):
                return {}
            if all(is_entry(e) for models in saved["providers"].values() for e in models.values()):
                return dict(saved)
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        self._warn(f"{self._refresh_path} is damaged and is ignored. Run `ama models refresh`.")
        return {}

    def _read(self, name: str) -> Row:
        if name not in self._files:
            path = self._data_dir / f"{name}.json"
            self._files[name] = json.loads(path.read_bytes()) if path.exists() else {}
        row: Row = self._files[name]
        return row
