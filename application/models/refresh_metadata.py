from collections.abc import Sequence

from ama.application.ports.catalog import Catalog
from ama.application.ports.clock import Clock
from ama.application.ports.metadata_source import MetadataSource
from ama.domain.errors import UsageError
from ama.domain.models.changes import Changes, changes_between
from ama.domain.value import value


@value
class RefreshMetadata:
    catalog: Catalog
    source: MetadataSource
    clock: Clock

    async def __call__(self, names: Sequence[str] = ()) -> Changes:
        """`names` are ids of ama's providers or of models.dev's; none means all."""
        vendors = [vendor for name in names for vendor in self._vendors_of(name)]
        latest = await self.source.fetch(vendors or self.catalog.vendors())
        before = {vendor: self.catalog.snapshot(vendor) for vendor in latest}
        self.source.keep(latest, self.clock.now())
        return changes_between(before, latest)

    def _vendors_of(self, name: str) -> Sequence[str]:
        covered = self.catalog.vendors()
        own: Sequence[str] = self.catalog.providers().get(name, {}).get("vendors", ())
        if not own and name not in covered:
            raise UsageError(
                f"ama keeps no models.dev data for '{name}'. Use one of: {', '.join(covered)}."
            )
        return own or [name]
