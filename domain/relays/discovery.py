"""What a server lists, what ama finds out about each model, and what it then adds to the config."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from typing import Literal

from ama.domain.errors import AmaError
from ama.domain.models.facts import DEFAULT_MAX_TOKENS, NO_FACTS, UNLISTED_MAX_TOKENS, ModelFacts
from ama.domain.models.matching import Match
from ama.domain.models.model import Api, Model
from ama.domain.models.provider import Channel, Provider
from ama.domain.phrase import phrase
from ama.domain.relays.probing import Probe, Verdict
from ama.domain.value import value

MAX_ID_CHARS = 300


@value
class ServedModel:
    """A model in a server's list."""

    id: str
    apis: frozenset[Api] | None = None
    """The protocols that the server names for it. None: it does not say."""
    facts: ModelFacts = NO_FACTS
    """Its limits, abilities and prices, as far as the server states them."""
    calls_tools: bool = True
    self_hosted: bool = False
    """The server runs the model itself, so no vendor's window, price or dialect applies."""

    @property
    def output_limit(self) -> int:
        """The most output to ask for, leaving room for a prompt."""
        window = self.facts.context_window or 0
        # A server that runs the model has no limit but the window, and thinking needs room.
        usual = max(DEFAULT_MAX_TOKENS, window // 4 if self.self_hosted else 0)
        stated = self.facts.max_tokens or usual
        return min(stated, UNLISTED_MAX_TOKENS, window // 2 or stated)


@value
class Listing:
    """A server's list of models, tidied."""

    models: Sequence[ServedModel]
    repeats: int = 0
    unusable: Sequence[str] = ()
    """Ids that nobody could type or show."""


def tidied(models: Iterable[ServedModel]) -> Listing:
    """Each usable id once, in the server's order."""
    kept: dict[str, ServedModel] = {}
    repeats, unusable = 0, []
    for served in models:
        if not _is_usable(served.id):
            unusable.append(served.id[:MAX_ID_CHARS])
        elif first := kept.get(served.id):
            repeats += 1
            # A relay lists a model once for each upstream, with that upstream's protocols.
            if served.apis is not None:
                kept[served.id] = replace(first, apis=served.apis.union(first.apis or ()))
        else:
            kept[served.id] = served
    return Listing(list(kept.values()), repeats, unusable)


def facts_to_keep(served: ServedModel) -> ModelFacts:
    """The server's facts, with an output limit that leaves room for a prompt."""
    limit = served.output_limit
    return replace(served.facts, max_tokens=None if limit == DEFAULT_MAX_TOKENS else limit)


def self_hosted_facts(served: ServedModel, match: Match | None) -> ModelFacts:
    """The server's facts. The match adds only abilities, and never a price."""
    known = match.facts if match else NO_FACTS
    usual = ModelFacts(
        reasoning=known.reasoning, accepts_images=known.accepts_images, models_dev=False
    )
    return facts_to_keep(served).over(usual)


def lasting(facts: ModelFacts) -> ModelFacts:
    """The facts to save. Ollama is asked for the window each time, as a restart may change it."""
    if (facts.compat or {}).get("supports_ollama_api"):
        return replace(facts, context_window=None, max_tokens=None)
    return facts


def _is_usable(model_id: str) -> bool:
    fits = 0 < len(model_id) <= MAX_ID_CHARS
    return fits and model_id.isprintable() and model_id == model_id.strip()


Status = Literal[Verdict, "known", "no tools", "no channel"]


@value
class ModelResult:
    """What ama found out about one listed model."""

    model: Model
    status: Status
    """`known`: ama has the model already, and it stays as it is."""
    channels: Sequence[Channel]
    """The preferred one first."""
    match: Match | None
    server_facts: ModelFacts
    """What to save about a model that the server runs itself, or that models.dev does not know."""
    probes: Mapping[str, Probe]
    """By channel."""

    @property
    def described_by_server(self) -> bool:
        return self.server_facts != NO_FACTS

    @property
    def is_new(self) -> bool:
        return self.status in ("passed", "not probed")


@value
class ProbeReport:
    """What ama found out about each of a server's models, with or without probing them."""

    listing: Listing
    results: Sequence[ModelResult]
    probing_s: float | None = None
    """None if nothing was probed."""
    stopped_by: str = ""
    """The server's words, if they ended probing early."""

    def with_status(self, *statuses: Status) -> list[ModelResult]:
        return [result for result in self.results if result.status in statuses]

    @property
    def nothing_answered(self) -> bool:
        probes = (probe for result in self.results for probe in result.probes.values())
        return self.probing_s is not None and all(probe.verdict != "passed" for probe in probes)


def worth_trying(served: ServedModel, channels: Sequence[Channel]) -> list[Channel]:
    return [channel for channel in channels if served.apis is None or channel.api in served.apis]


def mounted(
    served: ServedModel, channels: Sequence[Channel], probes: Mapping[str, Probe], fallback: Channel
) -> tuple[Status, list[Channel]]:
    """A model's status and channels: those that passed, else those listed, else `fallback`."""
    possible = worth_trying(served, channels)
    if not possible:
        return "no channel", []
    verdicts = {name: probe.verdict for name, probe in probes.items()}
    if passed := [channel for channel in possible if verdicts.get(channel.name) == "passed"]:
        return "passed", passed
    untried = [channel for channel in possible if verdicts.get(channel.name) != "failed"]
    if not untried:
        return "failed", []
    if served.apis is None:
        untried = [fallback if fallback in untried else untried[0]]
    return "not probed", untried


def on_channels(facts: ModelFacts, channels: Sequence[Channel]) -> ModelFacts:
    """The facts, with what puts their model on these channels."""
    if channels[0].declared:
        return replace(facts, channels=tuple(channel.name for channel in channels))
    return replace(facts, api=channels[0].api)


def full_entry(result: ModelResult) -> ModelFacts:
    """The config entry that puts the model on all its channels."""
    return on_channels(result.server_facts, result.channels)


def brief_entry(result: ModelResult, provider: Provider) -> ModelFacts:
    """The config entry for the preferred channel alone, less what the model inherits anyway."""
    channel, usual = result.channels[0], provider.default_channel
    inherited = channel.name == usual.name if usual.declared else channel.api == usual.api
    return result.server_facts if inherited else on_channels(result.server_facts, [channel])


@value
class ProviderPatch:
    """What to add to a provider. Nothing that it already has is changed."""

    provider_id: str
    channels: Sequence[Channel] = ()
    """The preferred one first."""
    models: Mapping[str, ModelFacts] = field(default_factory=dict)
    key: str = field(default="", repr=False)
    """A key to store in auth.json."""
    key_reference: str = ""
    """A `$VARIABLE` to write into the config as the provider's key."""
    keyless: bool = False
    """Mark the provider as one that needs no key."""
    default_model: str | None = None
    """Becomes the default, unless the config names one."""
    key_origins: frozenset[str] | None = None
    """The hosts that may get the provider's key. If it has gained another, nothing is saved."""


def changed_meanwhile(provider_id: str) -> AmaError:
    message = phrase(
        "{provider} was changed while this command ran. Nothing was saved; run it again.",
        provider=provider_id,
    )
    return AmaError(message, code="conflict")
