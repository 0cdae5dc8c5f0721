"""Fetching a server's models, and working out what each is and where it answers."""

from collections.abc import Sequence
from dataclasses import replace

from ama.application.models.registry import Registry
from ama.application.ports.keys import Credentials
from ama.application.ports.setup import ModelLists, RelayDialogue
from ama.application.relays.probe_channels import ProbeChannels
from ama.domain.errors import UsageError
from ama.domain.models.facts import NO_FACTS, ModelFacts
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.models.provider import Channel, Provider
from ama.domain.phrase import phrase
from ama.domain.relays.channels import listing_channel
from ama.domain.relays.discovery import (
    Listing,
    ModelResult,
    ProbeReport,
    ServedModel,
    facts_to_keep,
    lasting,
    mounted,
    on_channels,
    self_hosted_facts,
    tidied,
    worth_trying,
)
from ama.domain.relays.probing import ProbeLimits, within_cap
from ama.domain.value import value


@value
class FetchModels:
    """Fetches a server's list of models, once more with a renewed credential after a 401."""

    lists: ModelLists
    credentials: Credentials

    async def __call__(self, endpoint: Model) -> Listing:
        credential = await self.credentials.for_model(endpoint)
        try:
            return tidied(await self.lists(endpoint, credential))
        except CallFailed as failure:
            refused = failure.status == 401
            fresh = await self.credentials.renew(endpoint, credential) if refused else None
            if fresh is None:
                raise
        return tidied(await self.lists(endpoint, fresh))


@value
class ProbeScope:
    """Which provider and channels to examine, and how thoroughly."""

    provider: Provider
    channels: Sequence[Channel]
    """In order of preference."""
    fallback: Channel
    """For a model of which nothing else is known."""
    probe: ProbeLimits | None = None
    own_protocol_first: bool = True
    """Put the protocol of a model's maker before the order of `channels`."""
    first_that_works: bool = False
    """Try a model's channels in turn, not all of them."""
    probe_known: bool = False
    """After the new models, probe those that ama has already."""
    include_no_tools: bool = False


@value
class SurveyModels:
    """Works out, for each model that a server lists, what it is and where it answers."""

    registry: Registry
    fetch_models: FetchModels
    probe_channels: ProbeChannels

    async def list_models(self, provider: Provider, channels: Sequence[Channel]) -> Listing:
        any_model = on_channels(ModelFacts(models_dev=False), [listing_channel(channels)])
        return await self.fetch_models(self._model(provider, "*", any_model))

    async def __call__(
        self, scope: ProbeScope, listing: Listing, user: RelayDialogue
    ) -> ProbeReport:
        known = set(self.registry.model_ids(scope.provider))
        results = {m.id: self._unprobed(scope, m, is_known=m.id in known) for m in listing.models}
        chosen = _chosen(scope, scope.probe, listing, results) if scope.probe else []
        unprobed = ProbeReport(listing, list(results.values()))
        if not (scope.probe and chosen):
            return unprobed

        tries = [self._tries(scope, served, results[served.id]) for served in chosen]
        estimate = within_cap([list(each.values()) for each in tries], scope.probe)
        if not user.allow_probing(estimate):
            return unprobed
        jobs = [
            (served, names, [models[name] for name in names])
            for served, models in zip(chosen[: estimate.models], tries, strict=False)
            for names in ([list(models)] if scope.first_that_works else [[n] for n in models])
        ]
        probing = await self.probe_channels(
            [job[2] for job in jobs], scope.probe, user.show_progress
        )
        for (served, names, _), tried in zip(jobs, probing.probes, strict=True):
            result = results[served.id]
            probes = {**result.probes, **dict(zip(names, tried, strict=False))}
            if result.is_new or result.status == "failed":
                result = self._mounted(scope, served, replace(result, probes=probes))
            results[served.id] = replace(result, probes=probes)
        return ProbeReport(listing, list(results.values()), probing.seconds, probing.stopped_by)

    def _unprobed(self, scope: ProbeScope, served: ServedModel, *, is_known: bool) -> ModelResult:
        provider = scope.provider
        match = self.registry.match(served.id) if provider.uses_models_dev else None
        if is_known:
            model = self.registry.model(provider, served.id)
            serving = [channel for channel in scope.channels if _serves(channel, model)]
            serving.sort(key=lambda channel: channel.name != model.channel)
            return ModelResult(model, "known", serving, match, NO_FACTS, {})
        facts = NO_FACTS
        if served.self_hosted:
            facts = self_hosted_facts(served, match)
        elif match is None or provider.subscription:
            # A plan's limits are not those of the same model bought by the token.
            facts = facts_to_keep(served)
        model = self._model(provider, served.id, facts)
        if facts != NO_FACTS or match is None:
            model = replace(model, calls_tools=model.calls_tools and served.calls_tools)
        result = ModelResult(model, "no tools", [], match, lasting(facts), {})
        if model.calls_tools or scope.include_no_tools:
            return self._mounted(scope, served, result)
        return result

    def _mounted(self, scope: ProbeScope, served: ServedModel, result: ModelResult) -> ModelResult:
        """The result with the status and channels that its probes, if any, give it."""
        ordered = self._in_order(scope, served, result)
        status, channels = mounted(served, ordered, result.probes, scope.fallback)
        return replace(result, status=status, channels=channels)

    def _in_order(
        self, scope: ProbeScope, served: ServedModel, result: ModelResult
    ) -> Sequence[Channel]:
        maker = self.registry.maker(scope.provider, result.match)
        if maker is None or served.self_hosted or not scope.own_protocol_first:
            return scope.channels
        return sorted(scope.channels, key=lambda channel: channel.api != maker.api)

    def _tries(
        self, scope: ProbeScope, served: ServedModel, result: ModelResult
    ) -> dict[str, Model]:
        entry = scope.provider.models.get(served.id, result.server_facts)
        return {
            channel.name: self._model(scope.provider, served.id, on_channels(entry, [channel]))
            for channel in worth_trying(served, self._in_order(scope, served, result))
        }

    def _model(self, provider: Provider, model_id: str, entry: ModelFacts) -> Model:
        """The model as it would be with this entry in the config."""
        return self.registry.model(replace(provider, models={model_id: entry}), model_id)


def _serves(channel: Channel, model: Model) -> bool:
    return channel.name in model.channels if model.channels else channel.api == model.api


def _chosen(
    scope: ProbeScope, limits: ProbeLimits, listing: Listing, results: dict[str, ModelResult]
) -> list[ServedModel]:
    if missing := [model_id for model_id in limits.only if model_id not in results]:
        raise UsageError(
            phrase(
                "--probe-models: the server does not list '{model}'. Check its id.",
                model=missing[0],
            )
        )
    if toolless := [each for each in limits.only if results[each].status == "no tools"]:
        raise UsageError(
            phrase(
                "--probe-models: {model} calls no tools. Add --include-no-tools.", model=toolless[0]
            )
        )
    models = {
        served.id: served for served in listing.models if worth_trying(served, scope.channels)
    }
    if limits.only:
        return [models[model_id] for model_id in dict.fromkeys(limits.only) if model_id in models]
    ids = sorted(models, key=str.casefold)
    new = [model_id for model_id in ids if results[model_id].is_new]
    known = [each for each in ids if scope.probe_known and results[each].status == "known"]
    return [models[model_id] for model_id in (*new, *known)[: limits.models]]
