import json
from collections.abc import Sequence
from pathlib import Path

from ama.adapters.catalog.bundled import REFRESH_VERSION, BundledCatalog, timestamp
from ama.adapters.catalog.trim import UnusableMetadata, trim
from ama.adapters.files import file_lock, make_private_folder, write_atomically
from ama.adapters.wire.http import Http
from ama.domain.errors import AmaError
from ama.domain.models.changes import Vendors
from ama.domain.urls import shown

TIMEOUT_S = 120


class ModelsDev:
    """models.dev's api.json, and the file in the data folder that keeps a trimmed copy."""

    def __init__(self, http: Http, url: str | None, path: Path) -> None:
        self._http, self._url, self._path = http, url, path

    async def fetch(self, vendors: Sequence[str]) -> Vendors:
        sources = self._saved().sources()
        url = self._url or sources["url"]
        try:
            reply = await self._http.request("GET", url, timeout_s=TIMEOUT_S)
        except AmaError as failure:
            raise UnusableMetadata(failure.message) from None
        if reply.status != 200:
            raise UnusableMetadata(f"{shown(url)} answered with status {reply.status}.")
        return trim(reply.body, vendors, sources["prefixes"])

    def keep(self, vendors: Vendors, fetched_at_s: float) -> None:
        make_private_folder(self._path.parent)
        with file_lock(self._path):
            earlier = self._saved().refreshed.get("providers", {})
            content = {
                "version": REFRESH_VERSION,
                "fetchedAt": timestamp(fetched_at_s),
                "providers": {**earlier, **vendors},
            }
            write_atomically(self._path, json.dumps(content, separators=(",", ":")).encode())

    def _saved(self) -> BundledCatalog:
        # No warning about a damaged file: it is about to be replaced.
        return BundledCatalog(self._path, lambda message: None)
