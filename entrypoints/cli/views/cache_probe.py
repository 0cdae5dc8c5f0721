"""The result of `cache-probe`."""

from typing import Any

from ama.cli.output import say, say_table
from ama.domain.phrase import phrase, translatable, with_commas
from ama.domain.relays.probing import CacheTrial
from ama.domain.units import dollars
from ama.domain.usage import Usage

_USAGE_FIELDS = {
    "openai-completions": (
        "prompt_tokens_details.cached_tokens",
        "prompt_tokens_details.cache_write_tokens",
        "prompt_cache_hit_tokens",
        "prompt_cache_miss_tokens",
        "cached_tokens",
    ),
    "openai-responses": (
        "input_tokens_details.cached_tokens",
        "input_tokens_details.cache_write_tokens",
    ),
    "anthropic-messages": ("cache_read_input_tokens", "cache_creation_input_tokens"),
    "google-generative-ai": ("cachedContentTokenCount",),
}


def usage_json(usage: Usage) -> dict[str, Any]:
    return {
        "input": usage.input,
        "cacheRead": usage.cache_read,
        "cacheWrite": usage.cache_write,
        "output": usage.output,
        "cacheReported": bool(usage.cache_reported),
        "costUsd": usage.usd,
    }


def trial_json(trial: CacheTrial) -> dict[str, Any]:
    return {
        "model": str(trial.model.ref),
        "api": trial.model.api,
        "verdict": trial.verdict,
        "prefixTokens": trial.second.prompt_tokens,
        "requests": [usage_json(trial.first), usage_json(trial.second)],
        "usageFields": _USAGE_FIELDS.get(trial.model.api, ()),
        "advice": _advice(trial),
    }


def say_trial(trial: CacheTrial) -> None:
    rows = (
        (number, usage.input, usage.cache_read, usage.cache_write, dollars(usage.usd))
        for number, usage in enumerate((trial.first, trial.second), start=1)
    )
    say_table(translatable(("REQUEST", "INPUT", "CACHE READ", "CACHE WRITE", "COST")), rows)
    fields = with_commas(_USAGE_FIELDS.get(trial.model.api, ())) or phrase("none")
    say(phrase("Usage fields read: {fields}", fields=fields))
    read, prefix = trial.second.cache_read, trial.second.prompt_tokens
    say(
        phrase(
            "{verdict}: the second request read {read} of {prefix} tokens from the cache.",
            verdict=trial.verdict,
            read=read,
            prefix=prefix,
        )
    )
    for line in _advice(trial):
        say(line)


def _advice(trial: CacheTrial) -> list[str]:
    if trial.verdict == "inconclusive":
        return [
            phrase(
                "The cache may work in large blocks or expire early. Try a larger --tokens or "
                "another --gap-ms."
            )
        ]
    if trial.verdict == "reported":
        unknown_ttl = trial.model.prompt_cache.short is None
        warming = phrase(
            "Warming needs promptCache.short, the lifetime: --write --ttl SECONDS sets it."
        )
        return [warming] if unknown_ttl else []
    late = phrase(
        "The cache fields are there but stay 0. Writes may land late: try --gap-ms 8000 first."
    )
    silent = phrase('Set compat.cacheReporting to "silent" (--write does), so that no 0% is shown.')
    return [late, silent] if trial.may_write_late else [silent]
