"""Every provider and model that ama knows: the built-in ones under the user's own."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from ama.application.ports.catalog import Catalog
from ama.domain.models.assemble import assemble_model
from ama.domain.models.facts import Layer, catalog_facts, portable_facts, snapshot_facts
from ama.domain.models.model import Model
from ama.domain.models.provider import Provider, Row, merge_provider
from ama.domain.settings import ProviderRows

if TYPE_CHECKING:
    from ama.domain.models.matching import Match, MetadataIndex


class Registry:
    def __init__(
        self,
        catalog: Catalog,
        rows: ProviderRows,
        stored: Mapping[str, Row],
        environ: Mapping[str, str],
    ) -> None:
        """`rows` is the config's `providers`, `stored` auth.json. Raises ConfigError."""
        self._catalog, self._rows, self._stored, self._environ = catalog, rows, stored, environ
        self._providers: dict[str, Provider] = {}
        self.provider_ids = tuple({**catalog.providers(), **rows})
        for provider_id in rows:
            self.provider(provider_id)

    def with_rows(self, rows: ProviderRows) -> "Registry":
        """As if these rows were in the config, in place of any with the same id."""
        return Registry(self._catalog, {**self._rows, **rows}, self._stored, self._environ)

    def provider(self, provider_id: str) -> Provider:
        """One of `provider_ids`."""
        if provider_id not in self._providers:
            self._providers[provider_id] = merge_provider(
                provider_id,
                self._catalog.providers().get(provider_id, {}),
                self._rows.get(provider_id, {}),
                self._stored.get(provider_id, {}),
                self._environ,
            )
        return self._providers[provider_id]

    def visible_providers(self) -> list[Provider]:
        """Built-in ones first. One that is for tests comes last, and only if a variable asks."""
        everyone = [self.provider(provider_id) for provider_id in self.provider_ids]
        asked_for = {name for name, value in self._environ.items() if value not in ("", "0")}
        return [
            *(provider for provider in everyone if not provider.for_tests),
            *(provider for provider in everyone if asked_for & {*provider.row.get("shownBy", ())}),
        ]

    def listed_ids(self, provider: Provider) -> list[str]:
        """The catalog's models, best first, then the config's."""
        return list(dict.fromkeys([*self._catalog_entries(provider), *provider.models]))

    def model_ids(self, provider: Provider) -> list[str]:
        """The listed models, then whatever else models.dev knows the vendor to serve."""
        return list(dict.fromkeys([*self.listed_ids(provider), *self._own_snapshot(provider)]))

    def accepts(self, provider: Provider, model_id: str) -> bool:
        known = self.model_ids(provider)
        without_catalog = provider.builtin and not self._catalog_entries(provider)
        return model_id in known or not known or provider.relay or without_catalog

    def model(self, provider: Provider, model_id: str, channel: str | None = None) -> Model:
        """Raises ModelError if the channel does not serve it."""
        written = provider.models.get(model_id)
        override = provider.overrides.get(model_id, {})
        entry = self._catalog_entries(provider).get(model_id) if written is None else None
        own = self._own_snapshot(provider).get(model_id)
        in_catalog = written is None and (entry is not None or own is not None)
        pointer = {**provider.row, **(entry or written or {}), **override}.get("modelsDev")

        layers: list[Layer] = []
        if own is not None and pointer is None:
            layers = [("models.dev", snapshot_facts(own, listed=entry is not None))]
        elif entry is None or pointer:
            layers = self._matched_layers(model_id, pointer)
        if provider.builtin and (own is not None or entry is not None or provider.subscription):
            facts = catalog_facts(self._catalog.overrides(provider.id), model_id)
            # A plan's limits are its backend's, also for a model that the config lists.
            all_apply = written is None or provider.subscription
            layers.append(("catalog", facts if all_apply else portable_facts(facts)))
        layers += [("config", written or {}), ("config", override)]
        table = self._catalog.compat_table()
        return assemble_model(provider, model_id, channel, layers, table, in_catalog=in_catalog)

    def match(self, model_id: str, pointer: str | None = None) -> "Match | None":
        """The models.dev entry that a relay's id stands for. `pointer` is its `modelsDev`."""
        if pointer is None:
            return self._index.match(model_id)
        # A pointer to a reseller that the snapshot leaves out still names the model.
        return self._index.entry(pointer) or self._index.match(pointer)

    def _matched_layers(self, model_id: str, pointer: str | bool | None) -> list[Layer]:
        if pointer is False:
            return []
        match = self.match(model_id, pointer if isinstance(pointer, str) else None)
        if match is None:
            return []
        layers: list[Layer] = [("models.dev", snapshot_facts(match.entry, listed=False))]
        for maker, row in self._catalog.providers().items():
            if match.vendor in row.get("vendors", ()):
                facts = catalog_facts(self._catalog.overrides(maker), match.id)
                layers.append(("catalog", portable_facts(facts)))
        return layers

    def _catalog_entries(self, provider: Provider) -> Mapping[str, Row]:
        catalog = self._catalog.overrides(provider.id) if provider.builtin else {}
        return {entry["id"]: entry for entry in catalog.get("models", ())}

    def _own_snapshot(self, provider: Provider) -> Mapping[str, Row]:
        vendors = provider.row.get("vendors")
        return self._catalog.snapshot(vendors[0]) if vendors else {}

    @cached_property
    def _index(self) -> "MetadataIndex":
        # Imported here: a vendor's own models never need matching.
        from ama.domain.models.matching import MetadataIndex

        vendors = {vendor: self._catalog.snapshot(vendor) for vendor in self._catalog.vendors()}
        return MetadataIndex(vendors, self._catalog.resellers())
