"""Finding the model that a reference names, and completing it from its local server."""

from collections.abc import Iterable
from dataclasses import replace

from ama.application.models.registry import Registry
from ama.application.ports.keys import Credentials
from ama.application.ports.models import ServedFacts
from ama.domain.errors import AmaError, ModelError
from ama.domain.models.facts import NO_FACTS
from ama.domain.models.keys import KeyLookup
from ama.domain.models.model import Model, ModelRef
from ama.domain.models.provider import Provider
from ama.domain.phrase import either, joined, phrase
from ama.domain.value import value

MAX_REFERENCE_CHARS = 500


class ResolveModel:
    """Turns `provider/model@channel`, where provider and channel are optional, into a Model."""

    def __init__(self, registry: Registry, keys: KeyLookup) -> None:
        self.registry, self.keys = registry, keys

    def __call__(self, reference: str | ModelRef) -> Model:
        if isinstance(reference, ModelRef):
            provider = self.provider(reference.provider)
            return self._model(provider, reference.id, reference.channel)
        text = reference.strip()
        if not text or len(text) > MAX_REFERENCE_CHARS or not text.isprintable():
            raise ModelError(
                phrase(
                    "A model is named as provider/model, in one line of up to {limit} characters. "
                    "`ama models list` shows the choices.",
                    limit=MAX_REFERENCE_CHARS,
                )
            )
        prefix, slash, rest = text.partition("/")
        if slash and prefix in self.registry.provider_ids:
            provider = self.registry.provider(prefix)
            return self._model(provider, *_split_channel(provider, rest))
        provider = self._only_provider_of(text)
        return self._model(provider, *_split_channel(provider, text))

    def provider(self, provider_id: str) -> Provider:
        """The provider with that id. Raises ModelError, naming the nearest ids."""
        if provider_id not in self.registry.provider_ids:
            known = [provider.id for provider in self.registry.visible_providers()]
            raise ModelError(
                joined(
                    (
                        phrase("There is no provider '{provider}'.", provider=provider_id),
                        _did_you_mean(provider_id, known),
                        phrase("`ama providers add` connects a new one."),
                    )
                ),
                code="provider_not_found",
            )
        return self.registry.provider(provider_id)

    def nearest_names(self, model: Model) -> str:
        """A question that names the provider's known models most like this one, if any are."""
        provider = self.registry.provider(model.provider)
        others = [ref for ref in self._references([provider]) if ref != f"{provider.id}/{model.id}"]
        siblings = [f"{provider.id}/{model.sibling.id}"] if model.sibling else []
        return _did_you_mean(model.id, others, siblings)

    def _model(self, provider: Provider, model_id: str, channel: str | None) -> Model:
        if model_id and self.registry.accepts(provider, model_id):
            return self.registry.model(provider, model_id, channel)
        stem, at, asked = model_id.rpartition("@")
        if at and stem in self.registry.model_ids(provider):
            # Fails, naming the channels that there are.
            return self.registry.model(provider, stem, asked or "@")
        own = self._references([provider])
        elsewhere = self._references(self.registry.visible_providers())
        wanted = f"{provider.id}/{model_id}"
        served = [ref for ref in elsewhere if ref.partition("/")[2] in (model_id, wanted)]
        refresh = (
            "ama models refresh" if provider.vendors else f"ama providers refresh {provider.id}"
        )
        missing = phrase("{provider} has no model '{model}'.", provider=provider.id, model=model_id)
        advice = phrase(
            "`ama models list {provider}` shows its models. If this one is new, run "
            "`{refresh}`, or add it under providers.{provider}.models.",
            provider=provider.id,
            refresh=refresh,
        )
        raise ModelError(joined((missing, _did_you_mean(model_id, own, served), advice)))

    def _only_provider_of(self, text: str) -> Provider:
        registry = self.registry
        everyone = registry.visible_providers()
        serving = [p for p in everyone if _split_channel(p, text)[0] in registry.model_ids(p)]
        if not serving:
            serving = [p for p in everyone if registry.sibling_id(p, _split_channel(p, text)[0])]
        if not serving:
            prefix, slash, _ = text.partition("/")
            hint = _did_you_mean(text, self._references(everyone))
            missing = phrase(
                "There is no provider '{provider}' and no model '{text}'."
                if slash
                else "There is no model '{text}'.",
                provider=prefix,
                text=text,
            )
            advice = phrase(
                "`ama models list --all` shows the choices, and `ama models refresh` fetches "
                "the newest."
            )
            raise ModelError(joined((missing, hint, advice)))
        if len(serving) > 1:
            serving = [p for p in serving if self.keys.has_key(p)] or serving
            listing = [p for p in serving if _split_channel(p, text)[0] in registry.listed_ids(p)]
            serving = listing or serving
        if len(serving) > 1:
            choices = either(f"{provider.id}/{text}" for provider in serving)
            raise ModelError(
                phrase(
                    "Several providers serve '{text}'. Use {choices}.", text=text, choices=choices
                ),
                code="model_ambiguous",
            )
        return serving[0]

    def _references(self, providers: Iterable[Provider]) -> list[str]:
        return [f"{p.id}/{model_id}" for p in providers for model_id in self.registry.model_ids(p)]


def _split_channel(provider: Provider, text: str) -> tuple[str, str | None]:
    """Split off the channel. An id may hold `@` too, so only a real channel's name counts."""
    stem, at, channel = text.rpartition("@")
    named = channel in provider.channels
    return (stem, channel) if at and named and text not in provider.models else (text, None)


def _did_you_mean(wanted: str, names: Iterable[str], sure: Iterable[str] = ()) -> str:
    from difflib import get_close_matches

    by_spelling: dict[str, str] = {}
    for name in names:
        by_spelling.setdefault(name.lower(), name)
        by_spelling.setdefault(name.partition("/")[2].lower(), name)
    close = get_close_matches(wanted.lower(), by_spelling, n=6, cutoff=0.5)
    nearest = list(dict.fromkeys([*list(sure)[:2], *(by_spelling[name] for name in close)]))[:3]
    return phrase("Did you mean {names}?", names=either(nearest)) if nearest else ""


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
