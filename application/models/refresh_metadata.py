"""Refreshing the models.dev data."""

from collections.abc import Sequence

from ama.application.ports.models import Catalog
from ama.application.ports.setup import Changes, MetadataSource
from ama.application.ports.system import Clock
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase, with_commas
from ama.domain.value import value


@value
class RefreshMetadata:
    """Fetches the latest limits and prices from models.dev."""

    catalog: Catalog
    source: MetadataSource
    clock: Clock

    async def __call__(self, names: Sequence[str] = ()) -> Changes:
        """`names` are ids of ama's providers or of models.dev's; none means all."""
        vendors = [vendor for name in names for vendor in self._vendors_of(name)]
        changes = await self.source.refresh(vendors or self.catalog.vendors(), self.clock.now())
        self.catalog.reload()
        return changes

    def _vendors_of(self, name: str) -> Sequence[str]:
        covered = self.catalog.vendors()
        own = self.catalog.builtin(name).vendors if name in self.catalog.builtin_ids() else ()
        if not own and name not in covered:
            raise UsageError(
                phrase(
                    "ama keeps no models.dev data for '{name}'. Use one of: {covered}.",
                    name=name,
                    covered=with_commas(covered),
                )
            )
        return own or [name]
