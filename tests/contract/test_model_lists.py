"""The shapes of real servers' model lists, served by a mock transport."""

from dataclasses import replace

import httpx
import pytest

from ama.adapters.catalog.rows import facts_from
from ama.adapters.model_lists import HttpModelLists
from ama.adapters.wire.http import Http
from ama.domain.models.facts import FREE
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.models.request import Credential
from ama.domain.relays.discovery import ServedModel
from ama.domain.secrets import Secrets
from ama.testing.clock import FakeClock

KEY = "sk-list-0123456789"
ENDPOINT = Model("hub", "*", "openai-completions", "https://hub.example/v1")


async def fetch(answer, endpoint=ENDPOINT, key=KEY, **credential):
    """The offers, and the requests that fetched them."""
    requests, secrets = [], Secrets()
    secrets.add(KEY)

    def respond(request):
        requests.append(request)
        body = answer(request) if callable(answer) else answer
        return body if isinstance(body, httpx.Response) else httpx.Response(200, json=body)

    async with httpx.AsyncClient(transport=httpx.MockTransport(respond)) as client:
        lists = HttpModelLists(Http({}, client), FakeClock(), secrets, "0.172.0")
        return await lists(endpoint, Credential(key, **credential)), requests


OPENROUTER = {
    "name": "Maker: Model",
    "context_length": 200_000,
    "top_provider": {"max_completion_tokens": 32_000},
    "architecture": {"input_modalities": ["text", "image"]},
    "supported_parameters": ["tools", "reasoning"],
    "pricing": {"prompt": "0.0000003", "completion": "0.000015", "input_cache_read": "0.00000003"},
}


@pytest.mark.parametrize(
    ("entry", "facts"),
    [
        (
            OPENROUTER,
            {
                "contextWindow": 200_000,
                "maxTokens": 32_000,
                "input": ["text", "image"],
                "reasoning": True,
                "cost": {"input": 0.3, "output": 15, "cacheRead": 0.03},
            },
        ),
        ({"pricing": {"prompt": "-1", "completion": "-1"}}, {}),
        ({"max_model_len": 32_768}, {"contextWindow": 32_768}),
        ({"meta": {"n_ctx": 4096, "n_ctx_train": 8192}}, {"contextWindow": 4096}),
        ({"max_input_tokens": 1000, "max_tokens": 10}, {"contextWindow": 1000, "maxTokens": 10}),
        ({"context_length": "many", "pricing": [], "supported_endpoint_types": [{}]}, {}),
    ],
)
async def test_limits_and_prices_are_read(entry, facts):
    listed, _ = await fetch({"data": [{"id": "m", **entry}]})
    assert listed == [ServedModel("m", None, facts_from(facts))]


async def test_lm_studio_is_asked_for_its_own_list():
    own = [
        {"id": "m", "type": "llm", "max_context_length": 131_072, "loaded_context_length": 4096},
        {"id": "e", "type": "embeddings"},
    ]
    lists = {"/v1/models": [{"id": "m", "owned_by": "organization_owner"}], "/api/v0/models": own}
    listed, _ = await fetch(lambda request: {"data": lists[request.url.path]})
    assert listed == [ServedModel("m", None, facts_from({"contextWindow": 4096}), self_hosted=True)]


@pytest.mark.parametrize(("flavor", "query"), [("siwc", b""), ("codex", b"client_version=0.172.0")])
async def test_a_plans_list_keeps_the_visible_models(flavor, query):
    models = [
        {"slug": "shown", "visibility": "list", "context_window": 272_000},
        {"slug": "hidden", "visibility": "hide"},
    ]
    plan = replace(ENDPOINT, api="openai-responses", channel=flavor, subscription=True)
    listed, (sent,) = await fetch({"models": models}, plan, headers={"ChatGPT-Account-ID": "a1"})
    assert listed == [ServedModel("shown", None, facts_from({"contextWindow": 272_000}))]
    assert (sent.url.query, sent.headers["chatgpt-account-id"]) == (query, "a1")


async def test_a_server_that_ignores_the_cursor_is_not_asked_for_ever():
    _, requests = await fetch({"data": [{"id": "m"}], "has_more": True, "last_id": "m"})
    assert len(requests) == 2


async def test_ollama_without_models_gives_an_empty_list():
    assert (await fetch({"object": "list", "data": None}))[0] == []


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (httpx.Response(200, text="<html><title>Sign in</title>"), 'web page titled "Sign in"'),
        ({"success": False, "message": f"{KEY} expired"}, "expired"),
        ({"error": {"message": f"{KEY} expired"}}, "expired"),
        (httpx.Response(307, headers={"location": "https://other.example"}), "never follows"),
    ],
)
async def test_what_is_no_list_is_described_without_the_key(answer, words):
    with pytest.raises(CallFailed, match=words) as failure:
        await fetch(answer)
    assert KEY not in failure.value.message


@pytest.mark.parametrize(
    ("owners", "self_hosted"),
    [(["llamacpp"], True), (["vllm", "vllm"], True), (["vllm", "openai"], False)],
)
async def test_a_server_that_runs_its_models_is_told_from_a_proxy(owners, self_hosted):
    listed, _ = await fetch({"data": [{"id": "m", "owned_by": owner} for owner in owners]})
    assert {served.self_hosted for served in listed} == {self_hosted}


@pytest.mark.parametrize("owner", ["vllm", "library"])
@pytest.mark.parametrize(
    ("host", "key", "prices"),
    [("localhost:8000", KEY, FREE), ("gpu.example", None, FREE), ("hub.example", KEY, None)],
)
async def test_a_remote_server_that_takes_a_key_is_not_assumed_to_be_free(owner, host, key, prices):
    answer = {"data": [{"id": "m:8b", "owned_by": owner}], "capabilities": ["tools"]}
    endpoint = Model("hub", "*", "openai-completions", f"http://{host}/v1")
    (served,), _ = await fetch(answer, endpoint, key)
    assert (served.self_hosted, served.facts.prices) == (True, prices)
