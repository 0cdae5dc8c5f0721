"""Learning from two equal requests whether an endpoint reports its cache."""

from dataclasses import replace
from itertools import cycle, islice
from typing import Literal, NamedTuple

from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.relays.probing import MIN_OUTPUT_TOKENS, minimal_request
from ama.domain.usage import Usage

UNKNOWN_MIN_TOKENS = 4096
"""The largest minimum that any vendor has."""
_MARGIN = 1.15
_WINDOW_SHARE = 0.75
# Each word is one token to any tokenizer, and four characters to whoever estimates.
_SENTENCES = (
    "the old man fed his dog and the cat sat out all day for the sun was hot",
    "one boy ran far and saw the red fox dig its den",
    "she had tea and jam but did not eat the egg",
)

CacheVerdict = Literal["reported", "silent", "inconclusive"]


class CacheTrial(NamedTuple):
    model: Model
    first: Usage
    second: Usage

    @property
    def verdict(self) -> CacheVerdict:
        if self.second.cache_read and 2 * self.second.cache_read >= self.second.prompt_tokens:
            return "reported"
        if any(usage.cache_read or usage.cache_write for usage in (self.first, self.second)):
            return "inconclusive"
        return "silent"

    @property
    def may_write_late(self) -> bool:
        """The fields are there and stay 0, as they do while a write has not landed."""
        return self.verdict == "silent" and bool(self.second.cache_reported)


def prefix_tokens(model: Model, wanted: int, *, unknown_min: int = UNKNOWN_MIN_TOKENS) -> int:
    """Past the smallest prompt that the model caches, as far as its window has room."""
    least = model.prompt_cache.min_tokens
    size = max(wanted, round((unknown_min if least is None else least) * _MARGIN))
    return min(size, int(model.context_window * _WINDOW_SHARE)) if model.context_window else size


def cache_request(model: Model, tokens: int) -> ModelRequest:
    """The same bytes every time."""
    words = islice(cycle(" ".join(_SENTENCES).split()), tokens)
    system = "Ignore this filler text: " + " ".join(words)
    return replace(minimal_request(model), system=system, retention="short", cache_key="ama-probe")


def worst_usage(tokens: int) -> list[Usage]:
    """Of both requests, if nothing is read."""
    return [Usage(cache_write=tokens, output=MIN_OUTPUT_TOKENS)] * 2
