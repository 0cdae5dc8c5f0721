from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ama.application.models.registry import Registry
from ama.application.ports.relay_dialogue import RelayDialogue
from ama.application.relays.fetch_models import FetchModels
from ama.application.relays.probe_channels import ProbeChannels
from ama.domain.errors import UsageError
from ama.domain.models.model import Model
from ama.domain.models.provider import Provider, Row
from ama.domain.relays.channels import Channel, listing_channel
from ama.domain.relays.findings import Finding, Survey, mounted, route_to, worth_trying
from ama.domain.relays.listing import Listing, Offer, facts_to_keep
from ama.domain.relays.probing import ProbeLimits, within_cap
from ama.domain.value import value


class Scope(NamedTuple):
    """What a survey looks at, and how hard."""

    provider: Provider
    channels: Sequence[Channel]
    """In order of preference."""
    fallback: Channel
    """For a model of which nothing else is known."""
    probe: ProbeLimits | None = None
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
        any_model = {"id": "*", "modelsDev": False, **route_to([listing_channel(channels)])}
        return await self.fetch_models(self._model(provider, any_model))

    async def __call__(self, scope: Scope, listing: Listing, user: RelayDialogue) -> Survey:
        known = set(self.registry.model_ids(scope.provider))
        findings = {o.id: self._unprobed(scope, o, is_known=o.id in known) for o in listing.offers}
        chosen = _chosen(scope, scope.probe, listing, findings) if scope.probe else []
        if not (scope.probe and chosen):
            return Survey(listing, list(findings.values()))

        tries = [self._tries(scope, offer) for offer in chosen]
        estimate = within_cap([list(each.values()) for each in tries], scope.probe)
        user.allow_probing(estimate)
        jobs = [
            (offer, names, [models[name] for name in names])
            for offer, models in zip(chosen[: estimate.models], tries, strict=False)
            for names in ([list(models)] if scope.first_that_works else [[n] for n in models])
        ]
        probing = await self.probe_channels(
            [job[2] for job in jobs], scope.probe, user.show_progress
        )
        for (offer, names, _), results in zip(jobs, probing.probes, strict=True):
            finding = findings[offer.id]
            probes = {**finding.probes, **dict(zip(names, results, strict=False))}
            if finding.is_new or finding.status == "failed":
                status, channels = mounted(offer, scope.channels, probes, scope.fallback)
                finding = finding._replace(status=status, channels=channels)
            findings[offer.id] = finding._replace(probes=probes)
        return Survey(listing, list(findings.values()), probing.seconds, probing.stopped_by)

    def _unprobed(self, scope: Scope, offer: Offer, *, is_known: bool) -> Finding:
        provider = scope.provider
        match = None if provider.row.get("modelsDev") is False else self.registry.match(offer.id)
        if is_known:
            model = self.registry.model(provider, offer.id)
            serving = [channel for channel in scope.channels if _serves(channel, model)]
            return Finding(model, "known", serving, match, {}, {})
        # A plan's limits are not those of the same model bought by the token.
        facts = facts_to_keep(offer) if match is None or provider.subscription else {}
        model = self._model(provider, {"id": offer.id, **facts})
        if match is None and not offer.calls_tools:
            model = replace(model, calls_tools=False)
        if not (model.calls_tools or scope.include_no_tools):
            return Finding(model, "no tools", [], match, facts, {})
        return Finding(model, *mounted(offer, scope.channels, {}, scope.fallback), match, facts, {})

    def _tries(self, scope: Scope, offer: Offer) -> dict[str, Model]:
        entry = scope.provider.models.get(offer.id, {"id": offer.id})
        return {
            channel.name: self._model(scope.provider, {**entry, **route_to([channel])})
            for channel in worth_trying(offer, scope.channels)
        }

    def _model(self, provider: Provider, entry: Row) -> Model:
        """As it would be with this entry in the config."""
        return self.registry.model(replace(provider, models={entry["id"]: entry}), entry["id"])


def _serves(channel: Channel, model: Model) -> bool:
    return channel.name in model.channels if model.channels else channel.api == model.api


def _chosen(
    scope: Scope, limits: ProbeLimits, listing: Listing, findings: dict[str, Finding]
) -> list[Offer]:
    if missing := [model_id for model_id in limits.only if model_id not in findings]:
        raise UsageError(f"--probe-models: the server does not list '{missing[0]}'. Check its id.")
    if toolless := [each for each in limits.only if findings[each].status == "no tools"]:
        raise UsageError(f"--probe-models: {toolless[0]} calls no tools. Add --include-no-tools.")
    offers = {offer.id: offer for offer in listing.offers if worth_trying(offer, scope.channels)}
    if limits.only:
        return [offers[model_id] for model_id in dict.fromkeys(limits.only) if model_id in offers]
    ids = sorted(offers, key=str.casefold)
    new = [model_id for model_id in ids if findings[model_id].is_new]
    known = [each for each in ids if scope.probe_known and findings[each].status == "known"]
    return [offers[model_id] for model_id in (*new, *known)[: limits.models]]
