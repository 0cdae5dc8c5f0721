"""The small requests that show whether a model answers, and whether its cache is reported."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Literal

from ama.domain.conversation.messages import Text, UserMessage
from ama.domain.errors import UsageError
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model, nearest_level
from ama.domain.models.request import ModelRequest
from ama.domain.phrase import phrase
from ama.domain.usage import Usage, cost_of
from ama.domain.value import value

PROMPT = "Reply with: ok"
MIN_OUTPUT_TOKENS = 16
"""Responses refuses less."""
MINIMAL_USAGE = Usage(input=16, output=MIN_OUTPUT_TOKENS)
GRACE_S = 1.0
RATE_LIMIT_WAIT_S = 2.0
USUAL_ANSWER_S = 2.0

Verdict = Literal["passed", "failed", "not probed"]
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


@value
class ProbeLimits:
    """How much probing the user allows."""

    only: tuple[str, ...] = ()
    """Ids to probe, in place of the first `models` in alphabetical order."""
    models: int = 30
    requests: int = 60
    concurrency: int = 6
    timeout_ms: int = 15_000


@value
class Probe:
    """The result of trying one model on one channel."""

    model: Model
    verdict: Verdict
    reason: str = ""


@value
class Estimate:
    """The most that probing will take."""

    models: int
    requests: int
    seconds: float
    usd: float | None
    cut_models: int
    """Left out to stay within the request cap."""


def minimal_request(model: Model, max_tokens: int = MIN_OUTPUT_TOKENS) -> ModelRequest:
    return ModelRequest(
        model,
        (UserMessage((Text(PROMPT),)),),
        thinking=nearest_level(model, "off"),
        max_tokens=min(max_tokens, max(model.max_tokens, MIN_OUTPUT_TOKENS)),
        retention="none",
        purpose="probe",
    )


def price_of(requests: Iterable[tuple[Model, Usage]]) -> float | None:
    """The cost of these requests in dollars, or None if a model has no known price."""
    costs = [cost_of(usage, model.prices) for model, usage in requests if not model.subscription]
    return sum(cost.total for cost in costs if cost) if all(costs) else None


def within_cap(tries: Sequence[Sequence[Model]], limits: ProbeLimits) -> Estimate:
    """Estimate probing each model on each of its channels, leaving out models past the cap."""
    kept: list[Model] = []
    models = 0
    for channels in tries:
        if len(kept) + len(channels) > limits.requests:
            break
        kept += channels
        models += 1
    if tries and not models:
        raise UsageError(
            phrase("One model takes {count} requests. Raise --max-requests.", count=len(tries[0]))
        )
    seconds = math.ceil(len(kept) / limits.concurrency) * USUAL_ANSWER_S
    usd = price_of((model, MINIMAL_USAGE) for model in kept)
    return Estimate(models, len(kept), seconds, usd, len(tries) - models)


def ends_probing(failure: CallFailed) -> bool:
    return failure.kind in ("auth", "out_of_credit") or failure.status in (401, 403)


def is_rate_limit(failure: CallFailed) -> bool:
    return not ends_probing(failure) and (failure.status == 429 or failure.kind == "rate_limit")


@value
class CacheTrial:
    """The usage of two equal requests, which shows whether an endpoint reports its cache."""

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
        """Whether the cache fields are there but stay 0, as they do until a write has landed."""
        return self.verdict == "silent" and bool(self.second.cache_reported)


def prefix_tokens(model: Model, wanted: int, *, unknown_min: int = UNKNOWN_MIN_TOKENS) -> int:
    """A prefix size above the smallest that the model caches, as far as its window allows."""
    least = model.prompt_cache.min_tokens
    size = max(wanted, round((unknown_min if least is None else least) * _MARGIN))
    return min(size, int(model.context_window * _WINDOW_SHARE)) if model.context_window else size


def cache_request(model: Model, tokens: int) -> ModelRequest:
    """A request with a filler prefix of that size, the same bytes every time."""
    words = islice(cycle(" ".join(_SENTENCES).split()), tokens)
    system = "Ignore this filler text: " + " ".join(words)
    return replace(minimal_request(model), system=system, retention="short", cache_key="ama-probe")


def worst_usage(tokens: int) -> list[Usage]:
    """The usage of both requests if nothing is read from the cache."""
    return [Usage(cache_write=tokens, output=MIN_OUTPUT_TOKENS)] * 2
