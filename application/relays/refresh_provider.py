from ama.application.models.resolve_model import ResolveModel
from ama.application.ports.relay_dialogue import RelayDialogue
from ama.application.relays.extend_provider import ExtendProvider, Extension, Wishes
from ama.application.relays.survey_models import SurveyModels
from ama.domain.errors import UsageError
from ama.domain.relays.addition import Addition
from ama.domain.relays.channels import reachable_channels
from ama.domain.value import value


@value
class RefreshProvider:
    """Appends the models that a server has gained, on the channels that the config has."""

    resolve_model: ResolveModel
    survey_models: SurveyModels
    extend: ExtendProvider

    async def __call__(self, provider_id: str, wishes: Wishes, user: RelayDialogue) -> Extension:
        provider = self.resolve_model.provider(provider_id)
        if provider.builtin:
            raise UsageError(
                f"{provider_id} is built in. `ama models discover {provider_id} --write` "
                "adds the models that ama does not know yet."
            )
        channels = reachable_channels(provider)
        scope = wishes.scope(provider, channels, ())
        listing = await self.survey_models.list_models(provider, channels)
        survey = await self.survey_models(scope, listing, user)
        return await self.extend(Addition(provider_id), scope, survey, user, pick=False)
