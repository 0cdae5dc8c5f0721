from ama.application.ports.credentials import Credentials
from ama.application.ports.model_lists import ModelLists
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.relays.listing import Listing, tidied
from ama.domain.value import value


@value
class FetchModels:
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
