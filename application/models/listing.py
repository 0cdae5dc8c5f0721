"""Listing the models, providers and channels that the user has."""

from collections import Counter
from collections.abc import Mapping

from ama.application.models.registry import Registry
from ama.application.models.resolve_model import ResolveModel
from ama.domain.models.keys import KeyLookup, KeyOffer
from ama.domain.models.model import Api, Model
from ama.domain.models.provider import LONE_CHANNEL, Provider
from ama.domain.value import value


@value
class ListedModel:
    """A known model, and where its key is."""

    model: Model
    """On its preferred channel."""
    key: KeyOffer
    """`source` and `description` say where the key is; no command has been run."""
    is_usable: bool
    """Whether it has a key, or needs none."""


@value
class ListModels:
    """Lists models for `ama models list`, the model picker and shell completion."""

    resolve_model: ResolveModel

    def __call__(self, provider_id: str | None = None, *, all: bool = False) -> list[ListedModel]:
        """What can be used now, or one provider's models. `all` adds the keyless and deprecated."""
        registry, keys = self.resolve_model.registry, self.resolve_model.keys
        if provider_id is not None:
            providers = [self.resolve_model.provider(provider_id)]
        else:
            visible = registry.visible_providers()
            providers = [p for p in visible if all or not p.requires_key or keys.has_key(p)]
        return [
            listed
            for provider in providers
            for listed in self._models_of(provider)
            if all or listed.model.id in provider.models or _suits_an_agent(listed.model)
        ]

    def including(self, in_use: Model | None) -> list[ListedModel]:
        """Every model, also those of a hidden provider if that is in use."""
        models = self(all=True)
        if in_use and all(each.model.provider != in_use.provider for each in models):
            models += self(in_use.provider)
        return models

    def references(self, start: str) -> list[str]:
        """Completions of a half-typed reference; channels only once its `@` is typed."""
        provider_id, slash, _ = start.partition("/")
        listings = (self(provider_id),) if slash else (self(), self(all=True))
        for listing in listings:
            names = [
                f"{each.model.provider}/{each.model.id}{suffix}"
                for each in listing
                for suffix in ["", *(f"@{name}" for name in each.model.channels if "@" in start)]
            ]
            # A shell would act on spaces and control characters in an id.
            if found := [n for n in names if n.startswith(start) and _is_one_word(n)]:
                return found
        return []

    def _models_of(self, provider: Provider) -> list[ListedModel]:
        registry, keys = self.resolve_model.registry, self.resolve_model.keys
        sources = {channel: keys.source(provider, channel) for channel in provider.channels}
        models = (registry.model(provider, model_id) for model_id in registry.model_ids(provider))
        keyed = ((model, sources[provider.channel(model.channel).name]) for model in models)
        return [ListedModel(m, key, key.present or not provider.requires_key) for m, key in keyed]


def _suits_an_agent(model: Model) -> bool:
    return model.calls_tools and model.status != "deprecated"


def _is_one_word(text: str) -> bool:
    return text.isprintable() and " " not in text


@value
class ListedProvider:
    """A provider, where its keys are, and how many models it has."""

    provider: Provider
    keys: Mapping[str, KeyOffer]
    """By channel."""
    model_count: int


@value
class ListProviders:
    """Lists the providers that are set up: in the config, with a key, or at another address."""

    registry: Registry
    keys: KeyLookup

    def __call__(self) -> list[ListedProvider]:
        return [
            ListedProvider(
                provider,
                {channel: self.keys.source(provider, channel) for channel in provider.channels},
                len(self.registry.model_ids(provider)),
            )
            for provider in self.registry.visible_providers()
            if provider.configured
            or provider.for_tests
            or provider.url_origin != "built-in"
            or self.keys.has_key(provider)
        ]


@value
class ListedChannel:
    """What may be shown of a channel."""

    name: str
    api: Api
    shown_url: str
    key: str
    """Where the key is, never the key."""
    models: int


@value
class ListChannels:
    """Lists a provider's channels, the default first."""

    resolve_model: ResolveModel

    def __call__(self, provider_id: str) -> list[ListedChannel]:
        registry, keys = self.resolve_model.registry, self.resolve_model.keys
        provider = self.resolve_model.provider(provider_id)
        models = (registry.model(provider, model_id) for model_id in registry.model_ids(provider))
        mounted = Counter(name for model in models for name in model.channels or [LONE_CHANNEL])
        return [
            ListedChannel(
                name,
                each.api,
                each.shown_url,
                keys.source(provider, name).description,
                mounted[name],
            )
            for name, each in provider.channels.items()
        ]
