"""Refreshing the models.dev data, and telling when that is due."""

from collections.abc import Sequence

from ama.application.ports.models import Catalog
from ama.application.ports.setup import Changes, MetadataSource
from ama.application.ports.system import Clock
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase, with_commas
from ama.domain.value import value

FRESH_DAYS = 30
_DAY_S = 86400


@value
class PriceAge:
    """Tells whether the prices are too old to trust."""

    catalog: Catalog
    clock: Clock

    def stale_days(self) -> int | None:
        """Their age, or None while they are fresh."""
        days = int((self.clock.now() - self.catalog.fetched_at_s()) // _DAY_S)
        return days if days > FRESH_DAYS else None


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
