"""What models.dev, the catalog and the config say about a model, and how their facts combine."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypedDict

from ama.domain.models.model import Api, ThinkingMap
from ama.domain.usage import Prices, Rates
from ama.domain.value import value

DEFAULT_MAX_TOKENS = 8192
UNLISTED_MAX_TOKENS = 65536

Switches = Mapping[str, Any]
"""Values for some of the fields of `Compat`, by field name."""

_MERGED_BY_KEY = ("headers", "compat", "prompt_cache", "sampling_params")
_ROUTE = ("api", "base_url", "headers", "compat", "channels")
_TRACED = (
    *("name", "context_window", "input_limit", "max_tokens", "reasoning", "accepts_images"),
    *("prices", "thinking_map", "prompt_cache"),
)


class CacheFacts(TypedDict, total=False):
    """Some of the fields of `PromptCache`. None withdraws what a lower layer says."""

    short: float | None
    long: float | None
    min_tokens: int | None


@value
class PriceList:
    """Dollars per million tokens, as far as one source states them."""

    input: float | None = None
    output: float | None = None
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None
    tiers: "tuple[tuple[int, PriceList], ...] | None" = None
    """Each with the prompt size above which it applies."""

    def over(self, lower: "PriceList") -> "PriceList":
        # A full list stands alone: the cache rates and tiers of another would not fit it.
        is_full = self.input is not None and self.output is not None
        stated = _stated(self)
        return replace(lower, **stated) if stated and not is_full else self

    def completed(self, multiplier: float, *, long_write_factor: float | None) -> Prices | None:
        """Every price, or None if a main one is missing. No cache discount is assumed."""
        base_input, base_output = self.input, self.output
        if base_input is None or base_output is None:
            return None

        def rates(listed: PriceList) -> Rates:
            fresh, output = _or(listed.input, base_input), _or(listed.output, base_output)
            read, write = _or(listed.cache_read, fresh), _or(listed.cache_write, fresh)
            usual_long = long_write_factor * fresh if long_write_factor else write
            long = _or(listed.cache_write_1h, usual_long)
            return Rates(*(price * multiplier for price in (fresh, output, read, write, long)))

        tiers = sorted(self.tiers or (), key=lambda tier: tier[0])
        return Prices(rates(self), tuple((size, rates(listed)) for size, listed in tiers))


@value
class ModelFacts:
    """What one source says about a model. None means that it says nothing."""

    name: str | None = None
    context_window: int | None = None
    input_limit: int | None = None
    max_tokens: int | None = None
    reasoning: bool | None = None
    accepts_images: bool | None = None
    calls_tools: bool | None = None
    status: Literal["beta", "deprecated"] | None = None
    prices: PriceList | None = None
    prompt_cache: CacheFacts | None = None
    thinking_map: ThinkingMap | None = None
    sampling_params: Mapping[str, Any] | None = None
    # How to reach it
    api: Api | None = None
    base_url: str | None = None
    headers: Mapping[str, str] | None = None
    compat: Switches | None = None
    channels: tuple[str, ...] | None = None
    """The channels that serve it, the preferred one first."""
    without_channels: tuple[str, ...] | None = None
    by_channel: "Mapping[str, ModelFacts] | None" = None
    """Facts that hold on one channel only, by its name."""
    # Which model it is
    models_dev: str | Literal[False] | None = None
    """The models.dev entry to take facts from, as `vendor/model`, or False for none."""
    canonical: str | None = None
    """The maker's own entry for a model that models.dev lists under another vendor."""

    def over(self, lower: "ModelFacts") -> "ModelFacts":
        """These facts laid over `lower`. Tables of independent settings merge key by key."""
        stated = _stated(self)
        for name in stated.keys() & _MERGED_BY_KEY:
            stated[name] = {**(getattr(lower, name) or {}), **stated[name]}
        if self.prices and lower.prices:
            stated["prices"] = self.prices.over(lower.prices)
        return replace(lower, **stated) if stated else lower

    def inherited(self, *, with_window: bool) -> "ModelFacts":
        """The part that a newer model of the same family takes over."""
        facts = replace(self, name=None, status=None, prices=None)
        return facts if with_window else replace(facts, context_window=None, input_limit=None)

    def route(self) -> "ModelFacts":
        """The part that says how the model is reached."""
        return ModelFacts(**{name: getattr(self, name) for name in _ROUTE})

    def portable(self) -> "ModelFacts":
        """The part of a catalog entry that belongs to the model itself, whoever serves it."""
        compat = {
            name: on for name, on in (self.compat or {}).items() if name == "adaptive_thinking"
        }
        return ModelFacts(
            context_window=self.context_window,
            prompt_cache=self.prompt_cache,
            thinking_map=self.thinking_map,
            compat=compat,
        )


NO_FACTS = ModelFacts()
FREE = PriceList(input=0, output=0)

Origin = Literal["models.dev", "catalog", "server", "config"]
Layer = tuple[Origin, ModelFacts]


def merged(layers: Iterable[Layer], only: Origin | None = None) -> ModelFacts:
    """The facts of all layers, or of one origin's. Later layers win."""
    facts = NO_FACTS
    for origin, higher in layers:
        if only in (None, origin) and higher is not NO_FACTS:
            facts = higher if facts is NO_FACTS else higher.over(facts)
    return facts


def origins_of(layers: Iterable[Layer]) -> dict[str, str]:
    """Where each of the facts that users see comes from, by the name of its field."""
    origins = dict.fromkeys(_TRACED, "default")
    for origin, facts in layers:
        origins.update((name, origin) for name in _TRACED if getattr(facts, name) is not None)
    return origins


def trusted_part(entry: ModelFacts, *, listed: bool) -> ModelFacts:
    """What ama takes from a models.dev entry. Only a listed model gets its full output limit."""
    limits = (entry.max_tokens, entry.context_window, None if listed else UNLISTED_MAX_TOKENS)
    return replace(entry, max_tokens=entry.max_tokens and min(filter(None, limits)))


def _stated(facts: ModelFacts | PriceList) -> dict[str, Any]:
    return {name: fact for name, fact in vars(facts).items() if fact is not None}


def _or(price: float | None, fallback: float) -> float:
    return fallback if price is None else price
