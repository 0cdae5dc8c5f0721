from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ama.application.ports.relay_dialogue import RelayDialogue
from ama.application.relays.save_addition import SaveAddition
from ama.application.relays.survey_models import Scope
from ama.domain.errors import AmaError
from ama.domain.models.provider import Provider
from ama.domain.models.recommend import Choice, cheapest_suitable
from ama.domain.relays.addition import Addition
from ama.domain.relays.channels import Channel, by_preference
from ama.domain.relays.findings import Survey, full_entry
from ama.domain.relays.probing import ProbeLimits
from ama.domain.value import value


class Wishes(NamedTuple):
    probe: ProbeLimits | None = None
    prefer: Sequence[str] = ()
    include_no_tools: bool = False

    def scope(self, provider: Provider, channels: Sequence[Channel], usual: Sequence[str]) -> Scope:
        """`usual` is the order of channels where the user named none."""
        ordered = by_preference(channels, self.prefer or usual)
        fallback = ordered[0] if self.prefer else channels[0]
        return Scope(
            provider, ordered, fallback, self.probe, include_no_tools=self.include_no_tools
        )


class Extension(NamedTuple):
    saved: Addition | None
    """None if there was nothing to add."""
    unlisted: Sequence[str]
    """Models in the config that the server no longer lists."""


@value
class ExtendProvider:
    """Shows a survey and, with the user's consent, saves what it found that is new."""

    save: SaveAddition

    async def __call__(
        self, draft: Addition, scope: Scope, survey: Survey, user: RelayDialogue, *, pick: bool
    ) -> Extension:
        """`draft` holds every channel that might be added. `pick`: also choose a default model."""
        user.show_survey(survey)
        new = [finding for finding in survey.findings if finding.is_new]
        _check_usable(survey, has_models=bool(new or scope.provider.models))
        used = {channel.name for finding in new for channel in finding.channels}
        names = [c.name for c in scope.channels if c.name in used and c.name in draft.channels]
        default = _default_model(survey) if pick else None
        addition = replace(
            draft,
            channels={name: draft.channels[name] for name in names},
            models=[full_entry(finding) for finding in new],
            default_model=f"{draft.provider_id}/{default.model.id}" if default else None,
        )
        listed = {offer.id for offer in survey.listing.offers}
        unlisted = [model_id for model_id in scope.provider.models if model_id not in listed]
        if not (new or addition.key or addition.fields):
            return Extension(None, unlisted)
        user.allow_saving(draft.provider_id, names, len(new), default)
        await self.save(addition)
        return Extension(addition, unlisted)


def _default_model(survey: Survey) -> Choice | None:
    findings = survey.with_status("not probed" if survey.probing_s is None else "passed")
    return cheapest_suitable([finding.model for finding in findings])


def _check_usable(survey: Survey, *, has_models: bool) -> None:
    if survey.stopped_by and survey.nothing_answered:
        message = f"Probing stopped before any model answered. {survey.stopped_by}"
        raise AmaError(f"{message} Nothing was saved.", code="probe_stopped")
    if has_models:
        return
    if not survey.findings:
        advice = "The server lists no model. Check that one is loaded, or open to this key."
    elif survey.with_status("failed"):
        advice = "No model answered; the reasons are above."
    elif survey.with_status("no tools"):
        advice = "No model can call tools; --include-no-tools adds them all the same."
    else:
        advice = "No model is served on these channels; try without --api and --channel."
    raise AmaError(f"{advice} Nothing was saved.", code="no_models")
