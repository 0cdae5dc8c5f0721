"""What a request cost or may cost, also when the server does not say."""

from dataclasses import astuple, replace
from math import inf

from ama.domain.conversation.draft import ReplyDraft
from ama.domain.conversation.size import text_tokens
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.usage import MILLION, Cost, EstimatedTokens, Prices, Rates, Usage, cost_of

_HOUR_MS = 3_600_000
_PROMPT_MARGIN = 2
"""How many times its estimate a prompt may turn out to be."""


def unreported_tokens(
    request: ModelRequest, draft: ReplyDraft, last: Usage | None
) -> EstimatedTokens | None:
    """What the server left out of a billed request. `last` is the endpoint's last report."""
    reported = draft.usage
    if reported.cost and reported.total_tokens:
        return None
    prompt = 0 if reported.prompt_tokens else request.estimated_prompt_tokens()
    read = round(prompt * last.cache_read / last.prompt_tokens) if last and last.cache_read else 0
    output = 0
    if not (draft.stop_reason and reported.output):
        arrived = sum(text_tokens(part.text or part.whole_arguments) for part in draft.parts)
        output = max(0, arrived - reported.output)
    return EstimatedTokens(prompt - read, output, read) if prompt or output else None


def with_lifetime(usage: Usage, request: ModelRequest) -> Usage:
    """A server that does not split its writes by lifetime is taken to bill what was asked for."""
    if request.uses_long_retention and usage.cache_write and usage.cache_write_1h is None:
        return replace(usage, cache_write_1h=usage.cache_write)
    return usage


def priced(usage: Usage, model: Model, last: Usage | None, sent_at_ms: int) -> Usage:
    """The usage with its cost. An estimate follows what the endpoint last charged."""
    if model.subscription:
        return replace(usage, cost=Cost(), billing="subscription")
    counted = usage.with_estimate()
    cost = cost_of(counted, model.prices)
    if usage.estimated and usage.cost is None and last and last.cost:
        if cost and model.prices:
            cost = cost.rescaled_to(cost.total * markup(last, model.prices))
        else:
            cost = Cost(total=last.cost.total * counted.total_tokens / last.total_tokens)
    elif usage.service_tier == "flex":
        cost = cost_of(counted, at_flex(model).prices)
    elif cost and usage.cost is None and _is_off_peak(model, sent_at_ms):
        cost = cost.rescaled_to(cost.total / 2)
    return replace(usage, cost=cost)


def _is_off_peak(model: Model, at_ms: int) -> bool:
    day, hour = divmod(at_ms // _HOUR_MS, 24)
    is_weekend = day % 7 in (2, 3)  # Day 0 was a Thursday.
    return bool(model.peak_hours) and (is_weekend or hour not in model.peak_hours)


def at_flex(model: Model) -> Model:
    """The model with the prices of its flex tier, if it has one."""
    if not (model.prices and model.compat.supports_flex_tier):
        return model

    def halved(rates: Rates) -> Rates:
        half = Rates(*(rate / 2 for rate in astuple(rates)))
        whole_reads = not model.compat.flex_discounts_cache_reads
        return replace(half, cache_read=rates.cache_read) if whole_reads else half

    tiers = tuple((size, halved(rates)) for size, rates in model.prices.tiers)
    return replace(model, prices=Prices(halved(model.prices.base), tiers))


def most_it_may_cost(request: ModelRequest, last: Usage | None) -> float:
    """US dollars, with a cold cache and the longest reply that the model can give."""
    model = request.model
    if model.subscription:
        return 0.0
    if model.prices is None or last is None:  # A relay may charge any markup until it has replied.
        return inf
    prompt = _PROMPT_MARGIN * request.estimated_prompt_tokens()
    rates = model.prices.at(prompt)
    prompt_rate = max(rates.input, rates.cache_write, rates.cache_write_1h)
    listed = (prompt * prompt_rate + model.max_tokens * rates.output) / MILLION
    return listed * max(1.0, markup(last, model.prices))


def markup(usage: Usage, prices: Prices) -> float:
    """What a request was billed, over its listed price."""
    listed = prices.at(usage.prompt_tokens).cost(usage.with_estimate()).total
    return usage.cost.total / listed if usage.cost and listed else 1.0
