"""One entry of a model list, in the shapes of the servers that ama knows."""

from typing import Any

from ama.adapters.wire.payload import Json, as_amount, as_object, as_text, count_at
from ama.domain.models.model import Api
from ama.domain.relays.listing import Offer
from ama.domain.usage import MILLION

_HINTS: dict[str, Api] = {
    "openai": "openai-completions",
    "openai-response": "openai-responses",
    "anthropic": "anthropic-messages",
    "gemini": "google-generative-ai",
}
# The window that a model is loaded with comes before the one that it was trained for.
_WINDOW_FIELDS = (
    *("loaded_context_length", "max_context_length"),  # LM Studio, Mistral
    *("meta.n_ctx", "meta.n_ctx_train"),  # llama.cpp
    "max_model_len",  # vLLM
    "context_length",  # OpenRouter
    "context_window",  # ChatGPT, Groq
    "max_input_tokens",  # Anthropic
    "inputTokenLimit",  # Gemini
)
_OUTPUT_FIELDS = (
    "top_provider.max_completion_tokens",
    "max_completion_tokens",
    "max_tokens",
    "outputTokenLimit",
)
_PER_TOKEN_PRICES = {
    "input": "prompt",
    "output": "completion",
    "cacheRead": "input_cache_read",
    "cacheWrite": "input_cache_write",
}


def offer_in(entry: object) -> Offer | None:
    """None for a model that is hidden or holds no conversation."""
    if not isinstance(entry, dict):
        return Offer(as_text(entry))
    methods = _words(entry, "supportedGenerationMethods")
    hidden = "slug" in entry and entry.get("visibility", "list") != "list"
    if (
        hidden
        or entry.get("type") == "embeddings"
        or (methods and "generateContent" not in methods)
    ):
        return None
    name = as_text(entry.get("name")).removeprefix("models/")
    hints = _words(entry, "supported_endpoint_types")
    parameters = _words(entry, "supported_parameters")
    return Offer(
        as_text(entry.get("id") or entry.get("slug")) or name,
        frozenset(_HINTS[hint] for hint in hints if hint in _HINTS) if hints else None,
        _facts(entry, parameters),
        calls_tools=not parameters or "tools" in parameters,
    )


def _facts(entry: Json, parameters: list[str]) -> dict[str, Any]:
    inputs = _words(as_object(entry.get("architecture")) or entry, "input_modalities")
    sees = "image" in inputs or entry.get("type") == "vlm"
    thinks = "reasoning" in parameters or bool(entry.get("supported_reasoning_levels"))
    facts = {
        "contextWindow": _first_count(entry, _WINDOW_FIELDS),
        "maxTokens": _first_count(entry, _OUTPUT_FIELDS),
        "input": ["text", "image"] if sees else None,
        "reasoning": thinks or entry.get("thinking") is True,
        "cost": _cost(as_object(entry.get("pricing"))),
    }
    return {field: value for field, value in facts.items() if value}


def _first_count(entry: Json, paths: tuple[str, ...]) -> int | None:
    present = (path for path in paths if path.partition(".")[0] in entry)
    return next(filter(None, (count_at(entry, path) for path in present)), None)


def _cost(pricing: Json) -> dict[str, float]:
    cost = {
        ours: round(price * MILLION, 6)
        for ours, theirs in _PER_TOKEN_PRICES.items()
        if (price := as_amount(pricing.get(theirs))) is not None
    }
    return cost if {"input", "output"} <= cost.keys() else {}


def _words(entry: Json, field: str) -> list[str]:
    value = entry.get(field)
    return [word for word in value if isinstance(word, str)] if isinstance(value, list) else []
