"""Every provider and model that ama knows: the built-in ones under the user's own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from ama.application.ports.models import Catalog, Providers
from ama.domain.models.assemble import Maker, assemble_model
from ama.domain.models.facts import FREE, NO_FACTS, Layer, ModelFacts, merged, trusted_part
from ama.domain.models.model import Model
from ama.domain.models.provider import Provider

if TYPE_CHECKING:
    from ama.domain.models.matching import Match
    from ama.domain.relays.discovery import ProviderPatch


class Registry:
    """Lists the providers and their models, and gathers each model's facts from its sources."""

    def __init__(self, providers: Providers, catalog: Catalog) -> None:
        providers.check()
        self._providers, self._catalog = providers, catalog
        self.provider_ids = providers.ids

    def with_patch(self, patch: "ProviderPatch") -> "Registry":
        """The registry as it would be once the patch is saved."""
        return Registry(self._providers.with_patch(patch), self._catalog)

    def provider(self, provider_id: str) -> Provider:
        """The provider with one of `provider_ids`."""
        return self._providers.get(provider_id)

    def visible_providers(self) -> list[Provider]:
        """The providers that are not hidden: built-in, then the user's, then any for tests."""
        visible = (each for each in map(self.provider, self.provider_ids) if not each.hidden)
        return sorted(visible, key=lambda provider: provider.for_tests)

    def listed_ids(self, provider: Provider) -> list[str]:
        """The catalog's models, best first, then the config's."""
        return list(dict.fromkeys([*self._catalog_ids(provider), *provider.models]))

    def model_ids(self, provider: Provider) -> list[str]:
        """The listed models, then whatever else models.dev knows the vendor to serve."""
        return list(dict.fromkeys([*self.listed_ids(provider), *self._own_snapshot(provider)]))

    def accepts(self, provider: Provider, model_id: str) -> bool:
        """Whether the id is worth sending: it is known, or ama cannot know the server's models."""
        catalog_ids = self._catalog_ids(provider)
        return (
            provider.relay
            or not (catalog_ids if provider.builtin else provider.models)
            or model_id in provider.models
            or self._is_own(provider, model_id)
            or self.sibling_id(provider, model_id) is not None
        )

    def sibling_id(self, provider: Provider, model_id: str) -> str | None:
        """The nearest older model of the same family among those that the provider has."""
        from ama.domain.models.families import Families

        return Families(self.model_ids(provider)).sibling_of(model_id)

    def model(
        self,
        provider: Provider,
        model_id: str,
        channel: str | None = None,
        served: ModelFacts = NO_FACTS,
    ) -> Model:
        """The model on a channel, or on its preferred one. Raises ModelError if it is not there.

        `served` is what its server says about it.
        """
        written = provider.models.get(model_id)
        override = provider.overrides.get(model_id, NO_FACTS)
        pointer = override.over(written or NO_FACTS).models_dev
        like = model_id if pointer is not None else self._known_as(provider, model_id)
        layers, match = self._known_layers(provider, like, channel, pointer)
        older = match.id if match and match.method == "sibling" else like
        sibling = None
        if older != model_id:
            sibling = older, merged(layers).prices
            # A server that takes no key is local, and loads a model with a window of its own.
            with_window = provider.requires_key
            layers = [(origin, each.inherited(with_window=with_window)) for origin, each in layers]
        if model_id.endswith(":free"):
            layers.append(("catalog", ModelFacts(prices=FREE)))
        if written is None and provider.models and not provider.builtin:
            listed = provider.models.get(self.sibling_id(provider, model_id) or "", NO_FACTS)
            written = listed.route()
        return assemble_model(
            provider,
            model_id,
            channel,
            [*layers, ("server", served), ("config", written or NO_FACTS), ("config", override)],
            self._catalog.compat_table,
            in_catalog=written is None and self._is_own(provider, like),
            maker=self.maker(provider, match),
            sibling=sibling,
        )

    def maker(self, provider: Provider, match: "Match | None") -> Maker | None:
        """The maker of a matched model, if `provider` is a relay and the maker is built in."""
        if match is None or provider.is_vendor or provider.subscription:
            return None
        makers = self._catalog.providers_of(match.vendor)
        if not makers or match.vendor in self._catalog.resellers():
            return None
        own = self._catalog.builtin(makers[0])
        # A cloud that makes one line of models also hosts others, in its own dialect.
        if _brand(match.id) not in map(_brand, self._catalog_ids(own)):
            return None
        switches = self._catalog.facts(own.id, match.id).compat or {}
        return Maker(own.id, own.relay_api or own.default_channel.api, switches)

    def match(self, model_id: str, pointer: str | None = None) -> "Match | None":
        """The models.dev entry that a relay's id stands for. `pointer` names one outright."""
        if pointer is None:
            return self._catalog.index.match(model_id) or self._catalog.index.sibling(model_id)
        # A pointer to a reseller that the snapshot leaves out still names the model.
        return self._catalog.index.entry(pointer) or self._catalog.index.match(pointer)

    def _known_as(self, provider: Provider, model_id: str) -> str:
        """The id under which a built-in provider's data has the model: its own or a sibling's."""
        if not provider.vendors or model_id in provider.models or self._is_own(provider, model_id):
            return model_id
        if provider.relay and self._catalog.index.match(model_id):
            return model_id
        sibling = self.sibling_id(provider, model_id)
        return sibling if sibling and self._is_own(provider, sibling) else model_id

    def _known_layers(
        self,
        provider: Provider,
        model_id: str,
        channel: str | None,
        pointer: str | Literal[False] | None,
    ) -> "tuple[list[Layer], Match | None]":
        """What models.dev and the catalogs say, and the match if they had to be searched."""
        is_written = model_id in provider.models
        listed = not is_written and model_id in self._catalog_ids(provider)
        own = self._own_entry(provider, model_id, channel)
        # What the catalog says of a plan or a local server holds for any model there.
        holds_for_all = provider.subscription or not provider.uses_models_dev
        has_entry = provider.builtin and (own or listed or holds_for_all or provider.is_vendor)
        known = self._catalog.facts(provider.id, model_id) if has_entry else NO_FACTS
        if is_written and not holds_for_all:
            known = replace(known.portable(), compat=known.compat)
        if pointer is None and not provider.uses_models_dev:
            pointer = False

        layers: list[Layer] = []
        match = None
        if own is not None and pointer is None:
            layers = [("models.dev", trusted_part(own, listed=listed))]
        elif pointer is not False and (pointer or not listed):
            match = self.match(model_id, pointer)
            layers = self._matched_layers(match) if match else []
        return [*layers, ("catalog", known)], match

    def _matched_layers(self, match: "Match") -> list[Layer]:
        layers: list[Layer] = [("models.dev", trusted_part(match.facts, listed=False))]
        for maker in self._catalog.providers_of(match.vendor):
            layers.append(("catalog", self._catalog.facts(maker, match.id).portable()))
        return layers

    def _catalog_ids(self, provider: Provider) -> Sequence[str]:
        return self._catalog.listed_ids(provider.id) if provider.builtin else ()

    def _is_own(self, provider: Provider, model_id: str) -> bool:
        listed = model_id in self._catalog_ids(provider)
        return listed or self._own_entry(provider, model_id) is not None

    def _own_snapshot(self, provider: Provider) -> Mapping[str, ModelFacts]:
        return next(self._own_snapshots(provider), {})

    def _own_entry(
        self, provider: Provider, model_id: str, channel: str | None = None
    ) -> ModelFacts | None:
        snapshots = self._own_snapshots(provider, channel)
        return next((models[model_id] for models in snapshots if model_id in models), None)

    def _own_snapshots(
        self, provider: Provider, channel: str | None = None
    ) -> Iterator[Mapping[str, ModelFacts]]:
        """The entries of each of the vendor's sites, those of the channel's site first."""
        is_intl = provider.channels.get(channel or "", provider.default_channel).is_intl
        vendors = reversed(provider.vendors) if is_intl else provider.vendors
        return map(self._catalog.snapshot, vendors)


def _brand(model_id: str) -> str:
    """The letters that an id starts with, such as `qwen` or `claude`."""
    return re.split("[^a-z]", model_id.lower(), maxsplit=1)[0]
