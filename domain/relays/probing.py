"""Finding out, with the smallest of requests, whether a model answers on a channel."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from ama.domain.conversation.messages import Text, UserMessage
from ama.domain.errors import UsageError
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.models.thinking import nearest_level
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


@value
class ProbeLimits:
    only: tuple[str, ...] = ()
    """Ids to probe, in place of the first `models` in alphabetical order."""
    models: int = 30
    requests: int = 60
    concurrency: int = 6
    timeout_ms: int = 15_000


class Probe(NamedTuple):
    model: Model
    verdict: Verdict
    reason: str = ""


class Estimate(NamedTuple):
    """The most that probing will take."""

    models: int
    requests: int
    seconds: float
    usd: float | None
    cut_models: int
    """Left out to stay within the request cap."""


def minimal_request(
    model: Model, max_tokens: int = MIN_OUTPUT_TOKENS, prompt: str = PROMPT
) -> ModelRequest:
    return ModelRequest(
        model,
        (UserMessage((Text(prompt),)),),
        thinking=nearest_level(model, "off"),
        max_tokens=min(max_tokens, max(model.max_tokens, MIN_OUTPUT_TOKENS)),
        retention="none",
        purpose="probe",
    )


def price_of(requests: Iterable[tuple[Model, Usage]]) -> float | None:
    """None if any of the models has no known price."""
    costs = [cost_of(usage, model.prices) for model, usage in requests if not model.subscription]
    return sum(cost.total for cost in costs if cost) if all(costs) else None


def within_cap(tries: Sequence[Sequence[Model]], limits: ProbeLimits) -> Estimate:
    """`tries` holds each model on each of its channels. Only whole models are cut."""
    kept: list[Model] = []
    models = 0
    for channels in tries:
        if len(kept) + len(channels) > limits.requests:
            break
        kept += channels
        models += 1
    if tries and not models:
        raise UsageError(f"One model takes {len(tries[0])} requests. Raise --max-requests.")
    seconds = math.ceil(len(kept) / limits.concurrency) * USUAL_ANSWER_S
    usd = price_of((model, MINIMAL_USAGE) for model in kept)
    return Estimate(models, len(kept), seconds, usd, len(tries) - models)


def ends_probing(failure: CallFailed) -> bool:
    return failure.kind in ("auth", "out_of_credit") or failure.status in (401, 403)


def is_rate_limit(failure: CallFailed) -> bool:
    return not ends_probing(failure) and (failure.status == 429 or failure.kind == "rate_limit")
