"""Adding what only the registry knows to a server's refusal: other names, and other regions."""

from dataclasses import replace

from ama.application.models.resolve_model import ResolveModel
from ama.application.ports.models import ModelGateway
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.models.request import Credential, ModelRequest
from ama.domain.phrase import joined, phrase


class AdvisingGateway:
    """The `ModelGateway` port, around another one whose failures it completes."""

    def __init__(self, gateway: ModelGateway, resolve_model: ResolveModel) -> None:
        self._gateway, self._resolve_model = gateway, resolve_model

    async def send(self, request: ModelRequest, credential: Credential, reply: ReplyDraft) -> None:
        try:
            await self._gateway.send(request, credential, reply)
        except CallFailed as failure:
            if advice := self._advice(request.model, failure):
                failure.message = joined((failure.message, advice))
                failure.args = (failure.message,)
            raise

    def _advice(self, model: Model, failure: CallFailed) -> str:
        if model.provider not in self._resolve_model.registry.provider_ids:
            return ""  # It is being set up, and is not saved yet.
        if failure.status == 401:
            return self._other_region(model)
        if failure.reason == "unknown_model" or (failure.status == 404 and model.sibling):
            return self._resolve_model.nearest_names(model)
        return ""

    def _other_region(self, model: Model) -> str:
        provider = self._resolve_model.provider(model.provider)
        channel = provider.channels.get(model.channel or "")
        other = provider.other_region(channel) if channel and provider.is_vendor else None
        if other is None:
            return ""
        return phrase(
            "A key works in one region only. If yours is for {url}, use {model}, or set "
            'providers.{provider}.defaultChannel to "{other}".',
            url=other.shown_url,
            model=replace(model.ref, channel=other.name),
            provider=provider.id,
            other=other.name,
        )
