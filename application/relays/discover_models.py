from typing import NamedTuple

from ama.application.models.resolve_model import ResolveModel
from ama.application.ports.relay_dialogue import RelayDialogue
from ama.application.relays.save_addition import SaveAddition
from ama.application.relays.survey_models import Scope, SurveyModels
from ama.domain.relays.addition import Addition
from ama.domain.relays.channels import protocols_of
from ama.domain.relays.findings import Survey, brief_entry
from ama.domain.relays.probing import ProbeLimits
from ama.domain.value import value


class Discovery(NamedTuple):
    survey: Survey
    addition: Addition
    """The models that are fit to be written: after probing, only those that passed."""


@value
class DiscoverModels:
    resolve_model: ResolveModel
    survey_models: SurveyModels
    save: SaveAddition

    async def __call__(
        self, provider_id: str, probe: ProbeLimits | None, user: RelayDialogue, *, write: bool
    ) -> Discovery:
        provider = self.resolve_model.provider(provider_id)
        channels = protocols_of(provider)
        listing = await self.survey_models.list_models(provider, channels[:1])
        scope = Scope(
            provider, channels, channels[0], probe, first_that_works=True, probe_known=True
        )
        survey = await self.survey_models(scope, listing, user)
        user.show_survey(survey)
        fit = survey.with_status("passed" if probe else "not probed")
        addition = Addition(provider_id, models=[brief_entry(each, provider) for each in fit])
        if write and fit:
            await self.save(addition)
        return Discovery(survey, addition)
