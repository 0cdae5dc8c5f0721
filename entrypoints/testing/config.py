"""config.json and auth.json in memory, checked and edited as the real files are."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from ama.adapters.auth.store import entries_in, with_changes
from ama.adapters.config.editor import JsonConfigEditor, Plan, after_plan, as_written
from ama.domain.models.keys import StoredCredential


class InMemoryConfigEditor(JsonConfigEditor):
    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        self._data = None if config is None else json.dumps(config).encode()
        self.writes = 0

    def read(self) -> Mapping[str, Any]:
        return as_written(self._data, "config.json")

    def update(self, plan: Plan) -> None:
        if data := after_plan(self._data, plan, "config.json"):
            self._data = data
            self.writes += 1


class InMemoryAuthStore:
    def __init__(self, entries: Mapping[str, Any] | None = None) -> None:
        self._data = json.dumps({"providers": entries or {}}).encode()
        self._lock = asyncio.Lock()
        self.writes = 0

    def entries(self) -> Mapping[str, StoredCredential]:
        return entries_in(json.loads(self._data), "auth.json")

    def written(self) -> Mapping[str, Any]:
        """The entries as auth.json would hold them."""
        return dict(json.loads(self._data)["providers"])

    def locked(self) -> asyncio.Lock:
        return self._lock

    def save(self, changes: Mapping[str, StoredCredential | None]) -> None:
        if data := with_changes(self._data, changes, "auth.json"):
            self._data = data
            self.writes += 1
