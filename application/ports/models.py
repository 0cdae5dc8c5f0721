"""Ports for finding a model and calling it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

from ama.domain.conversation.draft import ReplyDraft
from ama.domain.models.compat import CompatTable
from ama.domain.models.facts import ModelFacts
from ama.domain.models.failure import CallFailed, Correction
from ama.domain.models.keys import KeySettings
from ama.domain.models.model import Model, ModelRef
from ama.domain.models.provider import Provider
from ama.domain.models.request import Credential, ModelRequest
from ama.domain.settings import RetrySettings


class ModelResolver(Protocol):
    def __call__(self, reference: str | ModelRef) -> Model:
        """Raises ModelError, naming the nearest choices."""


if TYPE_CHECKING:
    from ama.domain.models.matching import MetadataIndex
    from ama.domain.relays.discovery import ProviderPatch


class Providers(Protocol):
    """The built-in providers and the user's own, with the config applied."""

    @property
    def ids(self) -> Sequence[str]:
        """The built-in ones first, in order of preference."""

    def check(self) -> None:
        """Raise ConfigError if a provider in the config is unsound."""

    def get(self, provider_id: str) -> Provider:
        """The provider with one of `ids`. Raises ConfigError if its settings are unsound."""

    def key_settings(self) -> Iterable[KeySettings]:
        """Where any provider may find a key, including built-in places that the config replaces."""

    def with_patch(self, patch: "ProviderPatch") -> "Providers":
        """The providers as they would be once the patch is saved."""


class Catalog(Protocol):
    """What ships with ama. Nothing here touches the network, and each part loads when asked for."""

    @property
    def compat_table(self) -> CompatTable: ...

    def builtin_ids(self) -> Sequence[str]: ...

    def builtin(self, provider_id: str) -> Provider:
        """A built-in provider as it ships, whatever the config says."""

    def providers_of(self, vendor: str) -> Sequence[str]:
        """The built-in providers that models.dev knows by this name."""

    def listed_ids(self, provider_id: str) -> Sequence[str]:
        """A built-in provider's recommended models, best first."""

    def facts(self, provider_id: str, model_id: str) -> ModelFacts:
        """What a built-in provider's catalog says about a model and its families."""

    def vendors(self) -> Sequence[str]:
        """The models.dev providers that are covered, the most trusted first."""

    def resellers(self) -> Sequence[str]:
        """Those of the vendors that only serve other makers' models."""

    def snapshot(self, vendor: str) -> Mapping[str, ModelFacts]:
        """A vendor's models.dev entries by id, with the user's last refresh laid over them."""

    @property
    def index(self) -> "MetadataIndex":
        """Every vendor's entries, for matching a relay's ids."""

    def fetched_at_s(self) -> float:
        """When the prices were last fetched, by ama's maintainers or by a refresh."""

    def reload(self) -> None:
        """Read the user's refresh again."""


class ModelGateway(Protocol):
    async def send(self, request: ModelRequest, credential: Credential, reply: ReplyDraft) -> None:
        """Make one attempt, writing into `reply` as the answer arrives.

        Returns only for a complete reply; anything else raises CallFailed. A cancel
        disconnects at once.
        """


class Corrections(Protocol):
    """The remedies that have worked, shared with later runs."""

    def current(self) -> Sequence[Correction]:
        """Those that have not expired."""

    def add(self, correction: Correction) -> None:
        """Keep it, instead of any that it replaces. A fault in saving it is only a warning."""


T = TypeVar("T")


class Retrier(Protocol):
    async def __call__(
        self,
        attempt: Callable[[], Awaitable[T]],
        settings: RetrySettings,
        *,
        wants_retry: Callable[[CallFailed], bool],
        before_sleep: Callable[[int, CallFailed, float], None],
        sleep: Callable[[float], Awaitable[None]],
    ) -> T:
        """Run `attempt` until it returns, or raise its last failure.

        A passing fault is retried after the wait that the server asks for, or else after one
        that doubles each time. `before_sleep` gets the number of failures, the last one and
        that wait in seconds.
        """


class LocalModels(Protocol):
    async def __call__(self, base_url: str) -> Sequence[str]:
        """The ids that a keyless server offers; none, and soon, if it does not answer."""


class ServedFacts(Protocol):
    async def __call__(self, model: Model, key: Credential, *, load: bool) -> ModelFacts:
        """What the model's local server says about it, or no facts if it does not answer.

        With `load`, the server loads the model if that is the only way to learn its window.
        """


class ModelCompleter(Protocol):
    async def __call__(self, model: Model, *, load: bool) -> Model:
        """The model with the window and abilities that its local server gives it."""
