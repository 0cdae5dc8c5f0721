"""A session on Ollama, whose own API is played by a mock transport."""

import json

import httpx
import pytest

from ama.adapters.catalog.local import local_model_ids
from ama.adapters.ollama import served_facts
from ama.adapters.wire.http import Http
from ama.application.models.resolve_model import AskServer
from ama.domain.models.model import supported_levels
from tests.support.catalog import Models

URL = "http://box.example/v1"
SHOWN = {
    "embedder:latest": {"capabilities": ["embedding"]},
    "qwen3:32b": {"capabilities": ["completion", "tools", "thinking"]},
    "big:cloud": {
        "capabilities": ["completion", "tools"],
        "remote_host": "https://ollama.example",
        "model_info": {"general.architecture": "big", "big.context_length": 200_000},
    },
}


@pytest.fixture
async def http():
    running = []

    def respond(request):
        name = json.loads(request.content or "{}").get("model")
        if request.url.path == "/v1/models":
            return httpx.Response(200, json={"data": [{"id": each} for each in SHOWN]})
        if request.url.path == "/api/generate":
            running.append({"name": name, "context_length": 65_536})
        if request.url.path != "/api/show":
            return httpx.Response(200, json={"models": running})
        return httpx.Response(200, json=SHOWN[name]) if name in SHOWN else httpx.Response(404)

    async with httpx.AsyncClient(transport=httpx.MockTransport(respond)) as client:
        yield Http({}, client)


async def asked(http, model_id, *, load=True, **override):
    row = {"baseUrl": URL, "modelOverrides": [{"id": model_id, **override}]}
    models = Models({"ollama": row})
    ask = AskServer(
        models.registry,
        models.credentials,
        lambda *args, load: served_facts(http, *args, load=load),
    )
    return await ask(models.resolve(f"ollama/{model_id}"), load=load)


async def test_the_window_is_known_once_the_model_is_loaded(http):
    before, after = await asked(http, "qwen3:32b", load=False), await asked(http, "qwen3:32b")

    assert before.context_window is None
    assert supported_levels(before) == ("off", "low", "medium", "high")
    assert (after.context_window, after.max_tokens) == (65_536, 16_384)


@pytest.mark.parametrize(("written", "used"), [(32_000, 32_000), (131_072, 65_536)])
async def test_the_config_can_only_lower_the_window(http, written, used):
    assert (await asked(http, "qwen3:32b", contextWindow=written)).context_window == used


async def test_a_cloud_model_has_its_whole_window_and_no_known_price(http):
    model = await asked(http, "big:cloud")
    assert (model.context_window, model.prices) == (200_000, None)


async def test_a_model_that_the_server_lacks_stays_as_it_was(http):
    model = await asked(http, "gone:1b")
    assert (model.context_window, model.reasoning) == (None, False)


async def test_models_without_tools_are_the_last_choice(http):
    assert await local_model_ids(http, URL) == ["qwen3:32b", "big:cloud", "embedder:latest"]
