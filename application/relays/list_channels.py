from collections import Counter
from typing import NamedTuple

from ama.application.models.resolve_model import ResolveModel
from ama.domain.models.model import Api
from ama.domain.relays.channels import LONE_CHANNEL
from ama.domain.value import value


class ListedChannel(NamedTuple):
    name: str
    api: Api
    shown_url: str
    key: str
    """Where the key is, never the key."""
    models: int


@value
class ListChannels:
    resolve_model: ResolveModel

    def __call__(self, provider_id: str) -> list[ListedChannel]:
        registry, keys = self.resolve_model.registry, self.resolve_model.keys
        provider = self.resolve_model.provider(provider_id)
        models = (registry.model(provider, model_id) for model_id in registry.model_ids(provider))
        mounted = Counter(name for model in models for name in model.channels or [LONE_CHANNEL])
        return [
            ListedChannel(
                name or LONE_CHANNEL,
                row["api"],
                provider.shown_url(name),
                keys.source(provider, name).description,
                mounted[name or LONE_CHANNEL],
            )
            for name, row in provider.channels.items()
        ]
