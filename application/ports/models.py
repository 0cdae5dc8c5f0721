from typing import Protocol

from ama.domain.models.model import Model, ModelRef


class ModelResolver(Protocol):
    def __call__(self, reference: str | ModelRef) -> Model:
        """Raises ModelError, naming the nearest choices."""
