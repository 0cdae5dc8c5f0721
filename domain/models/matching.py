"""Finding the models.dev entry that an id on somebody's relay stands for."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from ama.domain.models.facts import ModelFacts
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.domain.models.families import Families

MatchMethod = Literal["explicit", "exact", "canonical", "vendor", "majority", "unique", "sibling"]
_Key = tuple[str, str]
"""A vendor, and a model's id there."""

_DECORATIONS = (r"^.*/", r":[^:]*$", r"-latest$", r"-(\d{4}-\d\d-\d\d|\d{8}|\d{6}|\d{4})$")


@value
class Match:
    """A models.dev entry, and how it was found."""

    vendor: str
    id: str
    facts: ModelFacts
    method: MatchMethod
    normalized: bool = False
    """Found only once a prefix, tag or date was taken off the id."""
    disputed: bool = False
    """Other entries of the same name give other limits."""


class MetadataIndex:
    """The entries of models.dev, indexed so that every spelling of an id finds them."""

    def __init__(self, vendors: Mapping[str, Mapping[str, ModelFacts]], resellers: Collection[str]):
        """`vendors` is in order of trust."""
        self._vendors = vendors
        self._resellers = resellers
        self._by_spelling: dict[str, list[_Key]] = {}
        for vendor, models in vendors.items():
            own_prefix = f"{vendor}/"
            for model_id in models:
                # A router such as `openrouter/auto` is nobody else's `auto`.
                if not model_id.startswith(own_prefix):
                    self._by_spelling.setdefault(_spelling(model_id), []).append((vendor, model_id))

    def entry(self, path: str, method: MatchMethod = "explicit") -> Match | None:
        """The entry at `vendor/model`."""
        vendor, _, model_id = path.partition("/")
        if model_id not in self._vendors.get(vendor, ()):
            return None
        return self._match((vendor, model_id), method)

    def match(self, model_id: str) -> Match | None:
        if exact := self.entry(model_id, "exact"):
            return exact
        for attempt, name in enumerate(_undecorated(model_id.lower())):
            alike = self._by_spelling.get(_spelling(name), ())
            if keys := [key for key in alike if key[1].lower() == name]:
                return replace(self._best(name, keys), normalized=attempt > 0)
        # Last of all, `claude-opus-4.8` is `claude-opus-4-8`, and `gpt-oss-20b` has a prefix.
        for name in map(_spelling, _undecorated(model_id.lower())):
            if name in self._by_spelling:
                return replace(self._best(name, self._by_spelling[name]), normalized=True)
        return None

    def sibling(self, model_id: str) -> Match | None:
        """For an id that matches nothing, the entry of the nearest older model of its family."""
        siblings = map(self._families.sibling_of, _undecorated(model_id.lower()))
        older = next(filter(None, siblings), None)
        match = self.match(older) if older else None
        return replace(match, method="sibling") if match else None

    @cached_property
    def _families(self) -> "Families":
        from ama.domain.models.families import Families

        makers = (ids for vendor, ids in self._vendors.items() if vendor not in self._resellers)
        return Families(model_id.lower() for ids in makers for model_id in ids)

    def _match(self, key: _Key, method: MatchMethod, *, disputed: bool = False) -> Match:
        return Match(*key, self._facts(key), method, disputed=disputed)

    def _facts(self, key: _Key) -> ModelFacts:
        return self._vendors[key[0]][key[1]]

    def _best(self, name: str, keys: Sequence[_Key]) -> Match:
        # Entries that spell the name another way know just as well who makes the model.
        witnesses = self._by_spelling[_spelling(name)]
        votes = Counter(filter(None, (self._facts(key).canonical for key in witnesses)))
        if votes:
            namesakes = (path for path in votes if _spelling(path) == _spelling(name))
            canonical = next(namesakes, votes.most_common(1)[0][0])
            # The maker's entry under this very name comes first: a fast variant has its own price.
            maker = canonical.partition("/")[0]
            paths = [*(f"{v}/{model_id}" for v, model_id in keys if v == maker), canonical]
            if own := next(filter(None, (self.entry(path, "canonical") for path in paths)), None):
                return own
            agreeing = [k for k in keys if self._facts(k).canonical in (None, canonical)]
            keys = agreeing or keys
        first_hand = [key for key in keys if key[0] not in self._resellers]
        if len(first_hand) == 1:
            return self._match(first_hand[0], "vendor")
        keys = first_hand or keys
        if len(keys) == 1:
            return self._match(keys[0], "unique")
        shapes = [_shape(self._facts(key)) for key in keys]
        commonest = Counter(shapes).most_common(1)[0][0]
        return self._match(keys[shapes.index(commonest)], "majority", disputed=len(set(shapes)) > 1)


def _shape(entry: ModelFacts) -> tuple[object, ...]:
    return entry.context_window, entry.max_tokens, bool(entry.accepts_images)


def _spelling(model_id: str) -> str:
    return model_id.rpartition("/")[2].lower().replace(".", "-")


def _undecorated(name: str) -> Iterator[str]:
    yield name
    for decoration in _DECORATIONS:
        name, removed = re.subn(decoration, "", name)
        if removed:
            yield name
