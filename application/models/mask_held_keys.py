from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ama.application.ports.catalog import Catalog
from ama.domain.models.keys import KeyLookup
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings


@dataclass(eq=False, repr=False)
class MaskHeldKeys:
    """Masks every key that ama could use. A tool may print any of them, not just the one in use."""

    secrets: Secrets
    catalog: Catalog
    settings: Settings
    read_keys: Callable[[], KeyLookup]
    written_keys: Sequence[str]
    """From flags and from every config layer, also those that a higher layer replaces."""

    def __call__(self) -> None:
        keys = self.read_keys()
        for providers in (self.catalog.providers(), self.settings.providers):
            for key in keys.secrets(providers):
                self.secrets.add(key)
        for key in self.written_keys:
            self.secrets.add(key.strip())
