"""Adding the models that a server lists to a provider in the config."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ama.application.models.resolve_model import ResolveModel
from ama.application.ports.config_editor import PatchWriter
from ama.application.ports.keys import AuthStore
from ama.application.ports.setup import RelayDialogue
from ama.application.relays.survey_models import ProbeScope, SurveyModels
from ama.domain.errors import AmaError, UsageError
from ama.domain.models.keys import StoredKey
from ama.domain.models.provider import Channel, Provider
from ama.domain.models.recommend import Choice, cheapest_suitable
from ama.domain.phrase import phrase
from ama.domain.relays.channels import by_preference, protocols_of, reachable_channels
from ama.domain.relays.discovery import (
    ProbeReport,
    ProviderPatch,
    brief_entry,
    changed_meanwhile,
    full_entry,
)
from ama.domain.relays.probing import ProbeLimits
from ama.domain.value import value


@value
class SavePatch:
    """Saves a patch in the config and its key in auth.json, or neither."""

    write_patch: PatchWriter
    store: AuthStore
    initialize: Callable[[], None]

    async def __call__(self, patch: ProviderPatch) -> None:
        self.initialize()
        if not patch.key:
            self.write_patch(patch, lambda: None)
            return
        name, entry, stored = patch.provider_id, StoredKey(patch.key), False

        def store_key() -> None:
            nonlocal stored
            present = self.store.entries().get(name)
            if present not in (None, entry):
                raise changed_meanwhile(name)
            self.store.save({name: entry})
            stored = present is None

        async with self.store.locked():
            try:
                self.write_patch(patch, before_saving=store_key)
            except BaseException:
                if stored:
                    self.store.save({name: None})
                raise


@value
class AddOptions:
    """The options of `providers add` and `providers refresh`."""

    probe: ProbeLimits | None = None
    prefer: Sequence[str] = ()
    include_no_tools: bool = False

    def scope(
        self, provider: Provider, channels: Sequence[Channel], usual: Sequence[str]
    ) -> ProbeScope:
        """The scope for these options. `usual` is the order of channels if the user gave none."""
        ordered = by_preference(channels, self.prefer or usual)
        fallback = ordered[0] if self.prefer else channels[0]
        return ProbeScope(
            provider,
            ordered,
            fallback,
            self.probe,
            own_protocol_first=not self.prefer,
            include_no_tools=self.include_no_tools,
        )


@value
class ProviderUpdate:
    """The outcome of adding to a provider."""

    saved: ProviderPatch | None
    """None if there was nothing to add."""
    unlisted: Sequence[str]
    """Models in the config that the server no longer lists."""


@value
class ExtendProvider:
    """Shows a report and, with the user's consent, saves what it found that is new."""

    save: SavePatch

    async def __call__(
        self,
        draft: ProviderPatch,
        scope: ProbeScope,
        report: ProbeReport,
        user: RelayDialogue,
        *,
        pick: bool,
    ) -> ProviderUpdate:
        """`draft` holds every channel that might be added. `pick`: also choose a default model."""
        user.show_report(report)
        new = [result for result in report.results if result.is_new]
        _check_usable(report, has_models=bool(new or scope.provider.models))
        used = {channel.name for result in new for channel in result.channels}
        drafted = {channel.name: channel for channel in draft.channels}
        names = [c.name for c in scope.channels if c.name in used and c.name in drafted]
        default = _default_model(report, user) if pick else None
        patch = replace(
            draft,
            channels=[drafted[name] for name in names],
            models={result.model.id: full_entry(result) for result in new},
            default_model=f"{draft.provider_id}/{default.model.id}" if default else None,
        )
        listed = {served.id for served in report.listing.models}
        unlisted = [model_id for model_id in scope.provider.models if model_id not in listed]
        if not (new or patch.key or patch.key_reference or patch.keyless):
            return ProviderUpdate(None, unlisted)
        user.allow_saving(draft.provider_id, names, len(new), default)
        await self.save(patch)
        return ProviderUpdate(patch, unlisted)


def _default_model(report: ProbeReport, user: RelayDialogue) -> Choice | None:
    results = report.with_status("not probed" if report.probing_s is None else "passed")
    suggested = cheapest_suitable([result.model for result in results])
    new = [result.model for result in report.results if result.is_new]
    return user.choose_default(suggested, new) if suggested else None


def _check_usable(report: ProbeReport, *, has_models: bool) -> None:
    if report.stopped_by and report.nothing_answered:
        message = phrase(
            "Probing stopped before any model answered. {stopped_by} Nothing was saved.",
            stopped_by=report.stopped_by,
        )
        raise AmaError(message, code="probe_stopped")
    if has_models:
        return
    if not report.results:
        advice = phrase("The server lists no model. Check that one is loaded, or open to this key.")
    elif report.with_status("failed"):
        advice = phrase("No model answered; the reasons are above.")
    elif report.with_status("no tools"):
        advice = phrase("No model can call tools; --include-no-tools adds them all the same.")
    else:
        advice = phrase("No model is served on these channels; try without --api and --channel.")
    raise AmaError(phrase("{advice} Nothing was saved.", advice=advice), code="no_models")


@value
class RefreshProvider:
    """Appends the models that a server has gained, on the channels that the config has."""

    resolve_model: ResolveModel
    survey_models: SurveyModels
    extend: ExtendProvider

    async def __call__(
        self, provider_id: str, options: AddOptions, user: RelayDialogue
    ) -> ProviderUpdate:
        provider = self.resolve_model.provider(provider_id)
        if provider.builtin:
            raise UsageError(
                phrase(
                    "{provider} is built in. `ama models discover {provider} --write` adds the "
                    "models that ama does not know yet.",
                    provider=provider_id,
                )
            )
        channels = reachable_channels(provider)
        scope = options.scope(provider, channels, ())
        listing = await self.survey_models.list_models(provider, channels)
        report = await self.survey_models(scope, listing, user)
        return await self.extend(ProviderPatch(provider_id), scope, report, user, pick=False)


@value
class Discovery:
    """The outcome of asking a server for its models."""

    report: ProbeReport
    patch: ProviderPatch
    """The models that are fit to be written: after probing, only those that passed."""


@value
class DiscoverModels:
    """Asks a provider's server which models it has, and can add the new ones to the config."""

    resolve_model: ResolveModel
    survey_models: SurveyModels
    save: SavePatch

    async def __call__(
        self, provider_id: str, probe: ProbeLimits | None, user: RelayDialogue, *, write: bool
    ) -> Discovery:
        provider = self.resolve_model.provider(provider_id)
        channels = protocols_of(provider)
        listing = await self.survey_models.list_models(provider, channels[:1])
        scope = ProbeScope(
            provider, channels, channels[0], probe, first_that_works=True, probe_known=True
        )
        report = await self.survey_models(scope, listing, user)
        user.show_report(report)
        fit = report.with_status("passed" if probe else "not probed")
        patch = ProviderPatch(
            provider_id, models={each.model.id: brief_entry(each, provider) for each in fit}
        )
        if write and fit:
            await self.save(patch)
        return Discovery(report, patch)
