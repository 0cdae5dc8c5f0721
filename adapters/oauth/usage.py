"""Asking ChatGPT how much of a plan is used."""

from ama.adapters.wire.failures import classify
from ama.adapters.wire.http import Http
from ama.adapters.wire.payload import as_object
from ama.adapters.wire.protocols import auth_headers
from ama.adapters.wire.responses.chatgpt import quota_in_usage
from ama.application.ports.system import Clock
from ama.domain.login.flavor import PROVIDER, Flavor
from ama.domain.models.failure import CallFailed
from ama.domain.models.request import Credential
from ama.domain.phrase import phrase
from ama.domain.secrets import Secrets
from ama.domain.text import shown
from ama.domain.usage import Quota
from ama.domain.value import value

TIMEOUT_S = 10


@value
class HttpQuotaSource:
    """The `QuotaSource` port over HTTP."""

    http: Http
    clock: Clock
    secrets: Secrets

    async def __call__(self, flavor: Flavor, credential: Credential) -> Quota:
        url = flavor.backend_url.removesuffix("/codex") + "/wham/usage"
        headers = auth_headers("openai-responses", credential)
        reply = await self.http.request("GET", url, headers=headers, timeout_s=TIMEOUT_S)
        if reply.status != 200:
            raise classify(
                url,
                reply.status,
                reply.headers,
                reply.body,
                now=self.clock.now(),
                mask=self.secrets.mask,
            )
        try:
            return quota_in_usage(PROVIDER, as_object(reply.json()))
        except ValueError:
            raise CallFailed(
                "bad_reply", phrase("{url} sent no JSON. Try again.", url=shown(url))
            ) from None
