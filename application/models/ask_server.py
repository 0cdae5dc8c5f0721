"""Completing a model with what its local server says about it."""

from dataclasses import replace

from ama.application.models.registry import Registry
from ama.application.ports.keys import Credentials
from ama.application.ports.models import ServedFacts
from ama.domain.errors import AmaError
from ama.domain.models.facts import NO_FACTS
from ama.domain.models.model import Model
from ama.domain.value import value


@value
class AskServer:
    """Gives a model the window and abilities that its server has for it now."""

    registry: Registry
    credentials: Credentials
    served_facts: ServedFacts

    async def __call__(self, model: Model, *, load: bool) -> Model:
        try:
            key = await self.credentials.for_model(model)
        except AmaError:
            return model  # The model call reports it.
        facts = await self.served_facts(model, key, load=load)
        if facts == NO_FACTS:
            return model
        provider = self.registry.provider(model.provider)
        served = self.registry.model(provider, model.id, model.channel, served=facts)
        # The config may narrow the window. Past the server's, the prompt would be cut unnoticed.
        windows = filter(None, (served.context_window, facts.context_window))
        return replace(served, context_window=min(windows, default=None))
