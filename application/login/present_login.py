from ama.application.login.keep_fresh import KeepLoginFresh
from ama.domain.errors import ModelError
from ama.domain.login.flavor import Flavors
from ama.domain.login.login import Login, same_origin
from ama.domain.models.credential import Credential
from ama.domain.models.model import Model
from ama.domain.urls import host_of
from ama.domain.value import value


@value
class PresentLogin:
    """The `Credentials` of a subscription. It never starts an interactive login."""

    keep_fresh: KeepLoginFresh
    flavors: Flavors

    async def for_model(self, model: Model) -> Credential:
        return self._credential(await self.keep_fresh(), model)

    def require(self, model: Model) -> None:
        self._credential(self.keep_fresh.stored(), model)

    async def renew(self, model: Model, refused: Credential) -> Credential | None:
        return self._credential(await self.keep_fresh(refused.secret), model)

    def _credential(self, login: Login, model: Model) -> Credential:
        flavor = self.flavors[login.flavor]
        if model.channel in self.flavors and model.channel != flavor.name:
            raise ModelError(
                f"You are signed in with {flavor.name}, which cannot use {model.ref}. Use "
                f"{model.provider}/{model.id}@{flavor.name}, or run "
                f"`ama auth login chatgpt --flavor {model.channel}`.",
                code="chatgpt_flavor_mismatch",
            )
        if not same_origin(model.base_url, flavor.backend_url):
            raise ModelError(
                f"A ChatGPT token goes only to {host_of(flavor.backend_url)}, and the "
                f"config sends {model.ref} elsewhere. Remove that baseUrl from "
                f"providers.{model.provider}; give a relay a provider of its own.",
                code="chatgpt_host_refused",
            )
        return login.credential(flavor)
