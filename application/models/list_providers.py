from collections.abc import Mapping

from ama.application.models.registry import Registry
from ama.domain.models.keys import KeyLookup, KeyOffer
from ama.domain.models.provider import Provider
from ama.domain.value import value


@value
class ListedProvider:
    provider: Provider
    keys: Mapping[str | None, KeyOffer]
    """By channel."""
    model_count: int


@value
class ListProviders:
    registry: Registry
    keys: KeyLookup

    def __call__(self) -> list[ListedProvider]:
        """Those that the user has set up: in the config, with a key, or at another address."""
        return [
            ListedProvider(
                provider,
                {channel: self.keys.source(provider, channel) for channel in provider.channels},
                len(self.registry.model_ids(provider)),
            )
            for provider in self.registry.visible_providers()
            if provider.written
            or provider.for_tests
            or provider.url_origin != "built-in"
            or self.keys.has_key(provider)
        ]
