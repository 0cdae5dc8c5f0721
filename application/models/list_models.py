from ama.application.models.resolve_model import ResolveModel
from ama.domain.models.keys import KeyOffer
from ama.domain.models.model import Model
from ama.domain.models.provider import Provider
from ama.domain.value import value


@value
class ListedModel:
    provider: str
    id: str
    model: Model
    """On its preferred channel."""
    key: KeyOffer
    """`source` and `description` say where the key is; no command has been run."""


@value
class ListModels:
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
            if all or listed.id in provider.models or _suits_an_agent(listed.model)
        ]

    def references(self, start: str) -> list[str]:
        """Completions of a half-typed reference; channels only once its `@` is typed."""
        provider_id, slash, _ = start.partition("/")
        listings = (self(provider_id),) if slash else (self(), self(all=True))
        for listing in listings:
            names = [
                f"{each.provider}/{each.id}{suffix}"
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
        return [ListedModel(m.provider, m.id, m, sources[m.channel]) for m in models]


def _suits_an_agent(model: Model) -> bool:
    return model.calls_tools and model.status != "deprecated"


def _is_one_word(text: str) -> bool:
    return text.isprintable() and " " not in text
