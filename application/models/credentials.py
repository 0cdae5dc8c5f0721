"""Finding the credential for a model call, and masking every key that ama holds."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

from ama.application.models.registry import Registry
from ama.application.ports.keys import Credentials, KeyCommands
from ama.application.ports.models import Providers
from ama.domain.config import is_header_value
from ama.domain.errors import AmaError, ModelError
from ama.domain.models.keys import KeyLookup, KeyOffer, how_to_give_key
from ama.domain.models.model import Model
from ama.domain.models.request import Credential
from ama.domain.phrase import joined, phrase
from ama.domain.secrets import Secrets
from ama.domain.value import component


class FindKey:
    """The `Credentials` port for every provider that takes an API key."""

    def __init__(
        self,
        registry: Registry,
        read_keys: Callable[[], KeyLookup],
        run: KeyCommands,
        secrets: Secrets,
        given: Mapping[str, str],
    ) -> None:
        """`given` holds keys by provider id that outrank all others, as `--api-key` does."""
        self._registry, self._read_keys, self._run = registry, read_keys, run
        self._secrets, self._given = secrets, given
        self._found: dict[tuple[str, str | None, str], Credential] = {}
        self._outputs: dict[tuple[str, str], str] = {}
        self._lock = asyncio.Lock()

    async def for_model(self, model: Model) -> Credential:
        endpoint = (model.provider, model.channel, model.base_url)
        async with self._lock:
            if endpoint not in self._found:
                self._found[endpoint] = await self._find(model)
            return self._found[endpoint]

    def require(self, model: Model) -> None:
        provider = self._registry.provider(model.provider)
        if provider.requires_key and not self._given.get(provider.id):
            channel = provider.channel(model.channel)
            offers = self._read_keys().offers(provider, channel, model.base_url)
            if not any(offer.present for offer in offers):
                raise _missing(model, how_to_give_key(provider, channel, offers))

    async def renew(self, model: Model, refused: Credential) -> Credential | None:
        """Look again: the user may have stored another key, or a command may print a newer one."""
        endpoint = (model.provider, model.channel, model.base_url)
        if self._found.get(endpoint) == refused:  # else a parallel call has looked already
            del self._found[endpoint]
            self._outputs = {
                job: out for job, out in self._outputs.items() if out != refused.secret
            }
        try:
            latest = await self.for_model(model)
        except AmaError:
            return None
        return None if latest.secret == refused.secret else latest

    async def _find(self, model: Model) -> Credential:
        provider = self._registry.provider(model.provider)
        channel = provider.channel(model.channel)
        offers = self._read_keys().offers(provider, channel, model.base_url)
        given = KeyOffer("cli", "--api-key", self._given.get(provider.id, "").strip())
        failures = []
        for offer in (given, *offers):
            key = await self._output(provider.id, offer) if offer.command else offer.secret
            if isinstance(key, AmaError):
                failures.append(key.message)
            elif key:
                self._secrets.add(key)
                _check_fits_a_header(key, provider.id, offer)
                return Credential(key, offer.source, is_bearer=offer.is_bearer)
        if not provider.requires_key:
            return Credential()
        raise _missing(model, joined((*failures, how_to_give_key(provider, channel, offers))))

    async def _output(self, provider_id: str, offer: KeyOffer) -> str | AmaError:
        """What a key command prints. A failure is not kept: the user may unlock their vault."""
        job = (provider_id, offer.command)
        if not self._outputs.get(job):
            try:
                self._outputs[job] = (await self._run(offer.command, offer.environ)).strip()
            except AmaError as failure:
                return failure
        return self._outputs[job] or AmaError(phrase("The key command printed nothing."))


def _missing(model: Model, advice: str) -> ModelError:
    return ModelError(
        phrase("There is no key for {model}. {advice}", model=model.ref, advice=advice),
        code="key_missing",
    )


def _check_fits_a_header(key: str, provider_id: str, offer: KeyOffer) -> None:
    if not is_header_value(key):
        raise ModelError(
            phrase(
                "The key for {provider} ({description}) holds a line break or a character outside "
                "ASCII, so it cannot be sent. Copy it again, with nothing around it.",
                provider=provider_id,
                description=offer.description,
            ),
            code="key_invalid",
        )


class RouteCredentials:
    """Uses the login for a subscription and a key otherwise. The login loads on first use."""

    def __init__(self, keys: Credentials, logins: Callable[[], Credentials]) -> None:
        self._keys = keys
        self._logins = logins

    async def for_model(self, model: Model) -> Credential:
        return await self._source(model).for_model(model)

    def require(self, model: Model) -> None:
        self._source(model).require(model)

    async def renew(self, model: Model, refused: Credential) -> Credential | None:
        return await self._source(model).renew(model, refused)

    def _source(self, model: Model) -> Credentials:
        return self._logins() if model.subscription else self._keys


@component
class MaskHeldKeys:
    """Masks every key that ama could use. A tool may print any of them, not just the one in use."""

    secrets: Secrets
    providers: Providers
    read_keys: Callable[[], KeyLookup]
    written_keys: Sequence[str]
    """From flags and from every config layer, also those that a higher layer replaces."""

    def __call__(self) -> None:
        for key in self.held():
            self.secrets.add(key)

    def held(self) -> list[str]:
        found = self.read_keys().secrets(self.providers.key_settings())
        return [key for key in (*found, *map(str.strip, self.written_keys)) if key]
