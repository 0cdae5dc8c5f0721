"""Asking a server which models it has, in the shapes of the servers that ama knows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from ama.adapters.ollama import Ollama
from ama.adapters.wire.failures import classify, page_summary, quoted
from ama.adapters.wire.http import Http, HttpReply
from ama.adapters.wire.messages.encoder import API_VERSION
from ama.adapters.wire.payload import (
    MAX_PAYLOAD_BYTES,
    Json,
    as_amount,
    as_object,
    as_text,
    count_at,
)
from ama.adapters.wire.protocols import auth_headers
from ama.adapters.wire.routes import may_charge
from ama.application.ports.system import Clock
from ama.domain.models.facts import FREE, NO_FACTS, ModelFacts, PriceList
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Api, Model
from ama.domain.models.request import Credential
from ama.domain.phrase import phrase
from ama.domain.relays.discovery import ServedModel
from ama.domain.secrets import Secrets
from ama.domain.text import host_of, shown
from ama.domain.usage import MILLION
from ama.domain.value import value

PAGE_SIZE = "1000"
MAX_PAGES = 1000
LM_STUDIO_OWNER = "organization_owner"
_SELF_HOSTING_OWNERS = (LM_STUDIO_OWNER, "llamacpp", "vllm", "sglang")
_ADDRESS_ADVICE = phrase("Give the address of the API, which often ends in /v1.")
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
_PER_TOKEN_PRICES = ("prompt", "completion", "input_cache_read", "input_cache_write")


@value
class HttpModelLists:
    """The `ModelLists` port over HTTP."""

    http: Http
    clock: Clock
    secrets: Secrets
    codex_version: str

    async def __call__(self, endpoint: Model, credential: Credential) -> Sequence[ServedModel]:
        url, query = self._address(endpoint)
        *earlier, last = _header_choices(endpoint, credential)
        for headers in earlier:
            try:
                return await self._models(url, query, headers)
            except CallFailed as failure:
                if failure.status not in (401, 403):
                    raise
        return await self._models(url, query, last)

    def _address(self, endpoint: Model) -> tuple[str, dict[str, str]]:
        if endpoint.api == "anthropic-messages":
            return f"{endpoint.base_url.removesuffix('/v1')}/v1/models", {"limit": PAGE_SIZE}
        url = f"{endpoint.base_url}/models"
        if endpoint.api == "google-generative-ai":
            return url, {"pageSize": PAGE_SIZE}
        is_codex = endpoint.subscription and endpoint.channel == "codex"
        return url, {"client_version": self.codex_version} if is_codex else {}

    async def _models(self, url: str, query: Json, headers: dict[str, str]) -> list[ServedModel]:
        entries = await self._entries(url, query, headers)
        owners = [as_object(entry).get("owned_by") for entry in entries]
        if owners[:1] == [LM_STUDIO_OWNER]:
            # LM Studio tells a model's window and kind only in a list of its own.
            own_url = f"{url.removesuffix('/v1/models')}/api/v0/models"
            with suppress(CallFailed):
                entries = await self._entries(own_url, {}, headers)
        models = [served for served in map(model_in, entries) if served is not None]
        # A proxy may pass on one upstream's label, but has other models beside it.
        if all(owner in _SELF_HOSTING_OWNERS for owner in owners):
            usual = NO_FACTS if may_charge(host_of(url), headers) else ModelFacts(prices=FREE)
            return [
                replace(each, facts=each.facts.over(usual), self_hosted=True) for each in models
            ]
        return await Ollama(self.http, url.removesuffix("/models"), headers).describe_all(models)

    async def _entries(self, url: str, query: Json, headers: dict[str, str]) -> list[Any]:
        entries: list[Any] = []
        cursor: dict[str, str] = {}
        received_bytes = 0
        for _ in range(MAX_PAGES):
            asked = urlencode(query | cursor)
            reply = await self.http.request(
                "GET", f"{url}?{asked}" if asked else url, headers=headers
            )
            received_bytes += len(reply.body)
            if received_bytes > MAX_PAYLOAD_BYTES:
                break
            page, found = self._page(url, reply)
            entries += found
            previous, cursor = cursor, _next_cursor(page)
            # A server that ignores the cursor would give the same page for ever.
            if not cursor or cursor == previous:
                return entries
        message = phrase(
            "The list at {url} is past the limit of {megabytes} MB or {pages} pages. "
            "Check the address.",
            url=shown(url),
            megabytes=MAX_PAYLOAD_BYTES >> 20,
            pages=MAX_PAGES,
        )
        raise CallFailed("bad_reply", message)

    def _page(self, url: str, reply: HttpReply) -> tuple[Json, list[Any]]:
        mask = self.secrets.mask
        try:
            payload = reply.json()
        except ValueError:
            payload = None
        page = {"data": payload} if isinstance(payload, list) else as_object(payload)
        if reply.status in (404, 405):
            raise CallFailed(
                "bad_request",
                phrase(
                    "{url} has no model list ({status}). {advice} "
                    "If the server lists no models, write them in with `ama config edit`.",
                    url=shown(url),
                    status=reply.status,
                    advice=_ADDRESS_ADVICE,
                ),
                status=reply.status,
            )
        if reply.status >= 300 or page.get("error"):
            raise classify(
                url, reply.status, reply.headers, reply.body, now=self.clock.now(), mask=mask
            )
        for field in ("data", "models"):
            if isinstance(page.get(field), list):
                return page, page[field]
        # Ollama's way to say that it has no model.
        if page.get("object") == "list" and page.get("data") is None:
            return page, []
        raise CallFailed(
            "bad_reply",
            phrase(
                "{url} sent no model list but {page}. {advice}",
                url=shown(url),
                page=quoted(page_summary(reply.body), mask),
                advice=_ADDRESS_ADVICE,
            ),
        )


def _header_choices(endpoint: Model, credential: Credential) -> list[dict[str, str]]:
    own = {name.lower(): value for name, value in endpoint.headers.items()}
    usual = auth_headers(endpoint.api, credential, endpoint.auth_header)
    if endpoint.api != "anthropic-messages":
        return [own | usual]
    own = {"anthropic-version": API_VERSION} | own
    if endpoint.auth_header or not credential.secret:
        return [own | usual]
    # Relays take only a bearer token on this path, and Anthropic only its own header.
    return [own | auth_headers("openai-completions", credential), own | usual]


def _next_cursor(page: Json) -> dict[str, str]:
    if token := as_text(page.get("nextPageToken")):
        return {"pageToken": token}
    last_id = as_text(page.get("last_id"))
    return {"after_id": last_id} if last_id and page.get("has_more") else {}


def model_in(entry: object) -> ServedModel | None:
    """The model in one entry of a list. None if it is hidden or cannot hold a conversation."""
    if not isinstance(entry, dict):
        return ServedModel(as_text(entry))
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
    return ServedModel(
        as_text(entry.get("id") or entry.get("slug")) or name,
        frozenset(_HINTS[hint] for hint in hints if hint in _HINTS) if hints else None,
        _facts(entry, parameters),
        calls_tools=not parameters or "tools" in parameters,
    )


def _facts(entry: Json, parameters: list[str]) -> ModelFacts:
    inputs = _words(as_object(entry.get("architecture")) or entry, "input_modalities")
    sees = "image" in inputs or entry.get("type") == "vlm"
    thinks = "reasoning" in parameters or bool(entry.get("supported_reasoning_levels"))
    return ModelFacts(
        context_window=_first_count(entry, _WINDOW_FIELDS),
        max_tokens=_first_count(entry, _OUTPUT_FIELDS),
        accepts_images=sees or None,
        reasoning=thinks or entry.get("thinking") is True or None,
        prices=_prices(as_object(entry.get("pricing"))),
    )


def _first_count(entry: Json, paths: tuple[str, ...]) -> int | None:
    present = (path for path in paths if path.partition(".")[0] in entry)
    return next(filter(None, (count_at(entry, path) for path in present)), None)


def _prices(pricing: Json) -> PriceList | None:
    per_token = (as_amount(pricing.get(name)) for name in _PER_TOKEN_PRICES)
    fresh, output, read, write = (price and round(price * MILLION, 6) for price in per_token)
    return None if fresh is None or output is None else PriceList(fresh, output, read, write)


def _words(entry: Json, field: str) -> list[str]:
    value = entry.get(field)
    return [word for word in value if isinstance(word, str)] if isinstance(value, list) else []
