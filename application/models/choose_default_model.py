"""Choosing a model when the user names none."""

from ama.application.models.registry import Registry
from ama.application.ports.models import LocalModels, ModelResolver
from ama.domain.errors import ModelError
from ama.domain.models.keys import KeyLookup
from ama.domain.models.model import Model
from ama.domain.models.provider import Provider
from ama.domain.models.recommend import Choice, cheapest_suitable
from ama.domain.notice import Notice
from ama.domain.phrase import phrase, with_commas
from ama.domain.value import value


@value
class ChooseDefaultModel:
    """Picks the configured default, or else the best model of the first usable provider."""

    configured: str | None
    resolve_model: ModelResolver
    registry: Registry
    keys: KeyLookup
    local_models: LocalModels

    async def __call__(self) -> Choice:
        if self.configured:
            return Choice(self.resolve_model(self.configured), Notice("model_configured"))
        providers = self.registry.visible_providers()
        faults = []
        for provider in providers:
            try:
                if choice := await self._choice_of(provider):
                    return choice
            except ModelError as fault:  # A provider that is half set up must not block the rest.
                faults.append(fault)
        keyed = [provider.id for provider in providers if self.keys.has_key(provider)]
        raise faults[0] if faults else _no_model(providers, keyed)

    async def _choice_of(self, provider: Provider) -> Choice | None:
        keyed = self.keys.has_key(provider)
        if provider.requires_key and not keyed:
            return None
        ids = self.registry.listed_ids(provider)
        if provider.suggested_model:
            ids.append(provider.suggested_model)
        if not (provider.requires_key or provider.for_tests or (keyed and ids)):
            served = await self.local_models(provider.default_channel.base_url)
            ids = (
                (ids or [name for name in served if "embed" not in name.lower()]) if served else []
            )
        models = filter(None, (self._usable(provider, model_id) for model_id in ids))
        if provider.builtin:
            best = next((model for model in models if model.status != "deprecated"), None)
            choice = Choice(best, Notice("first_model")) if best else None
        else:
            choice = cheapest_suitable(list(models))
        if choice is None:
            return None
        key = self.keys.source(provider, choice.model.channel)
        fields = {"provider": provider.id, "key": key.description, "reason": choice.reason}
        if key.present:
            return Choice(choice.model, Notice("provider_has_key", fields))
        return Choice(choice.model, Notice("provider_answers", fields))

    def _usable(self, provider: Provider, model_id: str) -> Model | None:
        """The model on its first channel that has a key."""
        model = self.registry.model(provider, model_id)
        if not provider.requires_key or self.keys.source(provider, model.channel).present:
            return model
        keyed = (name for name in model.channels if self.keys.source(provider, name).present)
        channel = next(keyed, None)
        return self.registry.model(provider, model_id, channel) if channel else None


def _no_model(providers: list[Provider], keyed: list[str]) -> ModelError:
    if keyed:
        return ModelError(
            phrase(
                "{provider} has a key but lists no current model. Name one with `--model "
                "{provider}/MODEL`, or run `ama models discover {provider} --write`.",
                provider=keyed[0],
            ),
            code="no_model",
        )
    variables = [p.key_variables[0] for p in providers if p.requires_key and p.key_variables]
    return ModelError(
        phrase(
            "No provider has a key, and no local server answers. Do one of these:\n"
            "  set one of {variables}\n"
            "  ama auth set PROVIDER                   store a vendor's key\n"
            "  ama providers add NAME --base-url URL   connect a relay\n"
            "  ama auth login chatgpt                  use a ChatGPT plan\n"
            "  start Ollama or LM Studio",
            variables=with_commas(variables),
        ),
        code="no_model",
    )
