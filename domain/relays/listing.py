"""What a server says about its models."""

from collections.abc import Iterable, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from ama.domain.models.facts import DEFAULT_MAX_TOKENS, UNLISTED_MAX_TOKENS
from ama.domain.models.model import Api
from ama.domain.models.provider import Row

MAX_ID_CHARS = 300
NOTHING: Row = MappingProxyType({})


class Offer(NamedTuple):
    id: str
    apis: frozenset[Api] | None = None
    """The protocols that the server names for it. None: it does not say."""
    facts: Row = NOTHING
    """Limits, abilities and prices, in the spelling of config.json."""
    calls_tools: bool = True


class Listing(NamedTuple):
    offers: Sequence[Offer]
    repeats: int = 0
    unusable: Sequence[str] = ()
    """Ids that nobody could type or show."""


def tidied(offers: Iterable[Offer]) -> Listing:
    """Each usable id once, in the server's order."""
    kept: dict[str, Offer] = {}
    repeats, unusable = 0, []
    for offer in offers:
        if not _is_usable(offer.id):
            unusable.append(offer.id[:MAX_ID_CHARS])
        elif first := kept.get(offer.id):
            repeats += 1
            # A relay lists a model once for each upstream, with that upstream's protocols.
            if offer.apis is not None:
                kept[offer.id] = first._replace(apis=offer.apis.union(first.apis or ()))
        else:
            kept[offer.id] = offer
    return Listing(list(kept.values()), repeats, unusable)


def facts_to_keep(offer: Offer) -> dict[str, Any]:
    """The server's facts, with an output limit that leaves room for a prompt."""
    facts = dict(offer.facts)
    stated = facts.pop("maxTokens", DEFAULT_MAX_TOKENS)
    limit = min(stated, UNLISTED_MAX_TOKENS, facts.get("contextWindow", 2 * stated) // 2)
    if limit not in (0, DEFAULT_MAX_TOKENS):
        facts["maxTokens"] = limit
    return facts


def _is_usable(model_id: str) -> bool:
    fits = 0 < len(model_id) <= MAX_ID_CHARS
    return fits and model_id.isprintable() and model_id == model_id.strip()
